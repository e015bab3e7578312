/* SPDX-License-Identifier: MIT */
#include "object/frame.h"

const char *pfa_reason_text(uint32_t reason)
{
	static const char *const texts[] = {
		[PFA_REASON_NONE] = "named",
		[PFA_REASON_NO_MAP] = "nothing is known to be mapped there",
		[PFA_REASON_FILE_NOT_FOUND] = "file not found",
		[PFA_REASON_OTHER_BUILD] = "the file is another build than the one that ran",
		[PFA_REASON_UNREADABLE] = "the file cannot be read",
		[PFA_REASON_DAMAGED] = "the file is damaged",
		[PFA_REASON_STRIPPED] = "the file is stripped and no debug file was found",
		[PFA_REASON_NO_SYMBOL] = "no symbol covers the address",
		[PFA_REASON_RESTRICTED] = "the kernel hides its addresses",
		[PFA_REASON_UNSUPPORTED] = "this build cannot read the file",
		[PFA_REASON_NOT_ASKED] = "no name was asked for",
	};

	return reason < LENGTH_OF(texts) ? texts[reason] : "unknown reason";
}

enum pfa_reason place_reason_for_no_name(const struct place *place)
{
	const pfa_dso *dso = place->dso;

	/* Only a debug file was found, which cannot place an offset. */
	if (dso->reason == PFA_REASON_NO_SYMBOL && dso_has_file_offsets(dso) && !dso->layout.known &&
	    !place->by_address)
		return PFA_REASON_FILE_NOT_FOUND;
	return dso->reason == PFA_REASON_NONE ? PFA_REASON_NO_SYMBOL : dso->reason;
}

void frame_set_line(pfa_frame *frame, const struct source_level *level)
{
	frame->file = text_chars(level->file);
	frame->line = level->line;
	frame->column = level->column;
	frame->discriminator = level->discriminator;
	frame->start_line = level->start_line;
}

void frame_list_append(pfa_context *context, struct frame_list *list, struct place *place, uint64_t address,
		       uint32_t frame_flags, uint32_t resolve_flags, uint32_t position)
{
	pfa_frame frame;

	if (LIKELY(!(resolve_flags & PFA_RESOLVE_INLINES) && list->count < list->capacity)) {
		frame_describe(&list->items[list->count], place, address, frame_flags, resolve_flags);
		list->items[list->count++].position = position;
		return;
	}
	frame_describe(&frame, place, address, frame_flags, resolve_flags);
	frame.position = position;
	if (place && (resolve_flags & PFA_RESOLVE_INLINES)) {
		for (const struct source_level *level = place_levels(place); level->inlined; level++) {
			pfa_frame inlined = frame;

			inlined.symbol = level->inlined;
			inlined.flags |= PFA_FRAME_INLINED;
			inlined.reason = PFA_REASON_NONE;
			(void)array_append(context, list, inlined);
			if (resolve_flags & PFA_RESOLVE_LINES)
				frame_set_line(&frame, level + 1);
		}
	}
	(void)array_append(context, list, frame);
}
