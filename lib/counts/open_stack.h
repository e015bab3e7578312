/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_OPEN_STACK_H
#define PFA_COUNTS_OPEN_STACK_H

#include "counts/rows.h"

/*
 * Sums children totals without keeping stacks. A sample mostly shares its outer frames with the one before, so the last
 * stack stays open: a sample's weight goes to its innermost frame alone, and moves to that frame's row and to its
 * caller when a later stack no longer has the frame. The work then grows with the frames that change, not with the
 * depth.
 */
struct open_frame {
	const struct place *place;
	struct row *row; /* NULL if an outer frame has the same row, so that recursion counts once. */
	struct weight weight;
};

enum { OPEN_STACKS = 16 };

/* Each group has its stack in one of the slots, so that threads that take turns do not close each other's. */
struct open_stacks {
	struct open_stack {
		struct group *group;
		uint64_t number;		 /* The stitcher's number for this stack, or 0. */
		ARRAY(struct open_frame) frames; /* Outermost first. */
	} slots[OPEN_STACKS];
};

ALWAYS_INLINE struct open_stack *open_stack_of(struct open_stacks *stacks, const struct group *group)
{
	return &stacks->slots[group->number % OPEN_STACKS];
}

/* The number of the stack that is open for a group, or 0. */
ALWAYS_INLINE uint64_t open_stack_number(struct open_stacks *stacks, const struct group *group)
{
	const struct open_stack *open = open_stack_of(stacks, group);

	return open->group == group ? open->number : 0;
}

/*
 * Counts a stack of `group`, which has at least one frame. `own` is the sample's row if that may not be the first
 * frame's, else NULL. Inlined calls must not be frames of their own. `stack` lacks the frames that `change` keeps from
 * the open one.
 */
void open_stacks_add(struct open_stacks *stacks, struct row_set *rows, struct group *group,
		     const struct raw_frame *stack, size_t count, struct stack_change change, struct row *own,
		     struct weight weight);

/* Moves all weight to the rows. It is due before their children totals are read, and before any row can go. */
void open_stacks_close(struct open_stacks *stacks);

void open_stacks_exit(struct open_stacks *stacks);

#endif
