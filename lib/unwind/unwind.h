/* SPDX-License-Identifier: MIT */
#ifndef PFA_UNWIND_UNWIND_H
#define PFA_UNWIND_UNWIND_H

#include "stack/stack_table.h"
#include "unwind/architecture.h"

#include <perfanalysis/unwinder.h>

/*
 * Appends the frames of a stopped thread to `raw`, which may already hold kernel frames, and sets raw->end.
 * raw->limit applies, not input->max_stack.
 */
void unwind_stack(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
		  struct raw_stack *raw);

/* What tells a frame apart from other frames at the same instruction. */
struct frame_trace {
	uint64_t cfa;	    /* Where it is on the stack. 0 if that is unknown. */
	uint32_t registers; /* A hash of its callee-saved registers. */
};

/* A stack with a trace for each frame. A zeroed one is empty. */
struct traced_stack {
	struct raw_stack raw;
	ARRAY(struct frame_trace) traces;
};

/* The same as unwind_stack(), but it replaces the frames that `stack` had. */
void unwind_traced_stack(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
			 struct traced_stack *stack);

/*
 * True if a function's return address is still in the link register, so that a chain of frame pointers
 * lacks its caller. The input needs the program counter and that register, and no stack bytes.
 */
bool unwind_leaf_caller(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
			uint64_t *return_address);

#endif
