/* SPDX-License-Identifier: MIT */
#include "counts/open_stack.h"

ALWAYS_INLINE void close_frames(struct open_stack *stack, size_t kept)
{
	struct open_frame *const first = stack->frames.items;
	struct weight weight = {0};

	for (size_t i = stack->frames.count; i > kept; i--) {
		struct row *row = first[i - 1].row;

		weight_add(&weight, first[i - 1].weight);
		if (row) {
			weight_add(&row->children, weight);
			row->is_open = false;
		}
	}
	if (kept > 0)
		weight_add(&first[kept - 1].weight, weight);
	stack->frames.count = kept;
}

ALWAYS_INLINE struct open_frame open_frame(struct row_set *rows, struct group *group, struct place *place)
{
	struct row *row = rows_own(rows, group, place);

	if (UNLIKELY(!row))
		return (struct open_frame){.place = place};

	const bool was_open = row->is_open;

	row->is_open = true;
	return (struct open_frame){.place = place, .row = was_open ? NULL : row};
}

void open_stacks_add(struct open_stacks *stacks, struct row_set *rows, struct group *group,
		     const struct raw_frame *stack, size_t count, struct stack_change change, struct row *own,
		     struct weight weight)
{
	struct open_stack *open = open_stack_of(stacks, group);

	count += change.kept;
	if (!array_reserve(rows->context, &open->frames, count))
		return;

	struct open_frame *const frames = open->frames.items;
	const size_t comparable = open->group == group ? MIN(open->frames.count, count) : 0;
	size_t depth = change.kept;

#pragma GCC unroll 4
	for (; depth < comparable; depth++) {
		if (frames[depth].place != stack[count - 1 - depth].place)
			break;
	}
	close_frames(open, depth);
	for (; depth < count; depth++)
		frames[depth] = open_frame(rows, group, stack[count - 1 - depth].place);
	weight_add(&frames[count - 1].weight, weight);
	open->frames.count = count;
	open->group = group;
	open->number = change.number;
	if (UNLIKELY(own) && !own->is_open)
		weight_add(&own->children, weight);
}

void open_stacks_close(struct open_stacks *stacks)
{
	for (size_t i = 0; i < OPEN_STACKS; i++) {
		close_frames(&stacks->slots[i], 0);
		stacks->slots[i].number = 0;
	}
}

void open_stacks_exit(struct open_stacks *stacks)
{
	for (size_t i = 0; i < OPEN_STACKS; i++)
		free(stacks->slots[i].frames.items);
}
