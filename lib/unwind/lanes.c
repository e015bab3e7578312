/* SPDX-License-Identifier: MIT */
/*
 * Unwinds several stacks at once. A step reads the stack, then the resolver's cache, then a place, and each read tells
 * where the next is. So several walks take turns, and between its turns each has those three fetched, one at a time.
 * Those fetches are hints, and change no result.
 */
#include "unwind/lanes.h"

#include "object/call_frames.h"

ALWAYS_INLINE void fetch_saved_registers(struct lane *lane)
{
	const struct unwind_state *state = &lane->walk.state;
	const struct unwind_rule *rule = lane->walk.frame.place ? place_unwind_rule(lane->walk.frame.place) : NULL;

	lane->return_slot = NULL;
	if (UNLIKELY(!rule || rule->popped_bytes == 0))
		return;

	const uint64_t top = state->values[rule->cfa.source] + (uint64_t)rule->cfa.offset - state->stack_address;

	if (UNLIKELY(top > state->stack_size || top < rule->popped_bytes))
		return;
	lane->return_slot = state->stack + top - sizeof(uint64_t);
	prefetch(lane->return_slot);
	prefetch(state->stack + top - rule->popped_bytes);
}

ALWAYS_INLINE void fetch_cache_entry(struct lane *lane)
{
	if (!lane->return_slot)
		return;
	lane->call = load_u64(lane->return_slot, HOST_IS_BIG_ENDIAN) - 1;
	resolve_cached_soon(&lane->walk.table->places, lane->walk.maps, lane->call, BY_ADDRESS);
}

ALWAYS_INLINE void fetch_place(struct lane *lane)
{
	if (lane->return_slot)
		resolve_cached_next(&lane->walk.table->places, lane->walk.maps, lane->call, BY_ADDRESS);
}

/* Most sampled addresses are new, so their places and rules are worked out together. */
static void prepare_first_frames(struct stack_table *table, const struct unwind_task *tasks, size_t count)
{
	struct timed_address addresses[MOST_UNWIND_TASKS] = {0};
	struct place *places[MOST_UNWIND_TASKS];
	size_t wanted = 0;

	for (const struct unwind_task *task = tasks; task < tasks + count; task++) {
		if (task->maps)
			addresses[wanted++] = (struct timed_address){task->maps, task->pc, task->time};
	}
	resolve_cached_batch(&table->places, addresses, wanted, BY_ADDRESS, places);
	for (size_t i = 0; i < wanted; i++) {
		if (places[i] && !places[i]->unwind_rule)
			call_frames_lookup_soon(places[i]);
	}
}

ALWAYS_INLINE size_t lane_after(size_t lane, size_t turns, size_t lane_count)
{
	return lane + turns - (lane + turns >= lane_count ? lane_count : 0);
}

/* False if the task has no walk to make. */
static bool start_task(struct lane *lane, struct stack_table *table, struct unwind_task *task)
{
	lane->raw = &task->stack;
	lane->call = 0;
	task->stack.count = 0;
	return task->maps && walk_start(&lane->walk, table, task->maps, &task->input, task->time, &task->stack);
}

void unwind_stacks(struct stack_table *table, struct unwind_task *tasks, size_t count, struct lane lanes[LANES])
{
	struct unwind_task *task = tasks, *const end = tasks + count;
	struct lane *busy[LANES];
	size_t busy_count = 0;

	prepare_first_frames(table, tasks, count);
	for (; task < end && busy_count < LANES; task++) {
		if (start_task(busy[busy_count] = &lanes[busy_count], table, task))
			fetch_saved_registers(busy[busy_count++]);
	}
	while (busy_count > 0) {
		for (size_t turn = 0; turn < busy_count; turn++) {
			struct lane *lane = busy[turn];
			bool goes_on = walk_take_frame(&lane->walk, lane->raw);

			while (UNLIKELY(!goes_on) && task < end)
				goes_on = start_task(lane, table, task++);
			if (UNLIKELY(!goes_on)) {
				busy[turn] = busy[--busy_count];
				continue;
			}
			fetch_saved_registers(lane);
			fetch_cache_entry(busy[lane_after(turn, 2 * (busy_count / 3), busy_count)]);
			fetch_place(busy[lane_after(turn, busy_count / 3, busy_count)]);
		}
	}
}
