/* SPDX-License-Identifier: MIT */
#ifndef PFA_UNWIND_WALK_H
#define PFA_UNWIND_WALK_H

#include "unwind/unwind.h"
#include "unwind/unwind_state.h"

/* The state of unwinding one stack. `frame` is the frame whose registers `state` has. */
struct walk {
	struct unwind_state state;
	const struct architecture *architecture;
	struct stack_table *table;
	pfa_maps *maps;
	uint64_t time;
	struct raw_frame frame;
	bool sp_is_lower_bound; /* See architecture.frame_record_floats. */
	unsigned stack_switches;
};

/* Both are false, with raw->end set, if there is no frame to go on with. */
bool walk_start(struct walk *walk, struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input,
		uint64_t time, struct raw_stack *raw);
/* Appends walk->frame, and moves on to its caller. */
bool walk_take_frame(struct walk *walk, struct raw_stack *raw);

#endif
