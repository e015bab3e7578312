/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_CALL_FRAMES_H
#define PFA_OBJECT_CALL_FRAMES_H

#include "cfi/unwind_rule.h"
#include "object/place.h"

struct call_frames;

/* The `find_unwind_rule` of programs and libraries. Opens the object's call frame information on first use. */
const struct unwind_rule *call_frames_find_rule(struct place *place);
/* The `find_unwind_rule` of memory that holds no code. */
const struct unwind_rule *call_frames_not_code(struct place *place);

/* Works out the rule of a place and leaves it there. */
const struct unwind_rule *call_frames_lookup(struct place *place);
/* Hints that this will follow. */
void call_frames_lookup_soon(const struct place *place);
/* Accepts NULL. */
void call_frames_free(struct call_frames *frames);

/* Lends a rule for the life of the object. Never NULL. */
ALWAYS_INLINE const struct unwind_rule *place_unwind_rule(struct place *place)
{
	return LIKELY(place->unwind_rule) ? place->unwind_rule : call_frames_lookup(place);
}

#endif
