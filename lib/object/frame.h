/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_FRAME_H
#define PFA_OBJECT_FRAME_H

#include "object/place.h"

struct frame_list {
	pfa_frame *items;
	size_t count, capacity;
};

enum pfa_reason place_reason_for_no_name(const struct place *place);
void frame_set_line(pfa_frame *frame, const struct source_level *level);

/*
 * Describes `address`, which was looked up at `place` (one byte earlier for a return address), without inlined
 * frames. `frame_flags` are pfa_frame_flag bits and `resolve_flags` pfa_resolve_flag bits.
 */
ALWAYS_INLINE void frame_describe(pfa_frame *frame, struct place *place, uint64_t address, uint32_t frame_flags,
				  uint32_t resolve_flags)
{
	*frame = (pfa_frame){.address = address, .flags = frame_flags, .reason = PFA_REASON_NO_MAP};
	if (!place) {
		frame->offset = frame->elf_address = address;
		return;
	}

	uint64_t adjustment = frame_flags & PFA_FRAME_RETURN_ADDRESS ? 1 : 0;

	frame->dso = place->dso;
	frame->offset = place->offset + adjustment;
	if (UNLIKELY(resolve_flags & PFA_RESOLVE_NO_NAMES)) {
		frame->elf_address = frame->offset;
		frame->reason = PFA_REASON_NOT_ASKED;
		return;
	}
	frame->symbol = place_symbol(place);
	frame->elf_address =
		(place->by_address ? place->offset : dso_elf_address(place->dso, place->offset)) + adjustment;
	frame->reason = frame->symbol ? PFA_REASON_NONE : place_reason_for_no_name(place);
	if (resolve_flags & PFA_RESOLVE_LINES)
		frame_set_line(frame, place_levels(place));
}

/* Appends that frame, after those inlined there if they are asked for. */
void frame_list_append(pfa_context *context, struct frame_list *list, struct place *place, uint64_t address,
		       uint32_t frame_flags, uint32_t resolve_flags, uint32_t position);

#endif
