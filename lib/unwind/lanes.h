/* SPDX-License-Identifier: MIT */
#ifndef PFA_UNWIND_LANES_H
#define PFA_UNWIND_LANES_H

#include "unwind/walk.h"

enum { MOST_UNWIND_TASKS = 32 };

struct unwind_task {
	pfa_maps *maps; /* NULL for a task to pass over. */
	pfa_unwind_input input;
	uint64_t pc, time;
	struct raw_stack stack; /* The result. Its `limit` is the caller's to set. */
};

enum { LANES = 15 };

struct lane {
	struct walk walk;
	struct raw_stack *raw;
	const uint8_t *return_slot; /* NULL unless the next step takes the fast path. */
	uint64_t call;
};

/*
 * unwind_stack() for several at once, so that their misses in the processor's cache overlap. `lanes` is room to work
 * in, which is too large for the stack.
 */
void unwind_stacks(struct stack_table *table, struct unwind_task *tasks, size_t count, struct lane lanes[LANES]);

#endif
