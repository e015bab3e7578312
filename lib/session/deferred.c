/* SPDX-License-Identifier: MIT */
#include "session/deferred.h"

#define HOLDING_AREA (32 * MIB)

static uint64_t hash_thread(int32_t tid)
{
	return hash_number((uint32_t)tid);
}

void deferred_hold(struct deferred *deferred, pfa_thread *thread, struct event *event, const struct record *record,
		   const struct counted_value *values, size_t value_count)
{
	size_t size = sizeof(struct held_sample) + value_count * sizeof *values + record->size;
	struct held_sample *held = allocate_uninitialised(thread->context, size);
	struct held_sample *first = table_find(&deferred->by_thread, hash_thread(thread->tid), NULL, NULL);

	if (!held || (!first && !table_insert(thread->context, &deferred->by_thread, hash_thread(thread->tid), held))) {
		free(held);
		return;
	}
	*held = (struct held_sample){.older = deferred->newest,
				     .last_of_thread = held,
				     .thread = pfa_thread_get(thread),
				     .comm = text_get(thread->comm),
				     .event = event,
				     .record = *record,
				     .size = size,
				     .value_count = value_count};
	for (size_t i = 0; i < value_count; i++)
		held->values[i] = values[i];
	held->record.bytes = memcpy(held->values + value_count, record->bytes, record->size);
	if (first) {
		first->last_of_thread->next_of_thread = held;
		first->last_of_thread = held;
	}
	*(deferred->newest ? &deferred->newest->newer : &deferred->oldest) = held;
	deferred->newest = held;
	deferred->bytes += size;
	while (deferred->oldest && deferred->bytes > HOLDING_AREA)
		deferred_release_thread(deferred, deferred->oldest->thread->tid);
}

void deferred_release_thread(struct deferred *deferred, int32_t tid)
{
	struct held_sample *first = table_find(&deferred->by_thread, hash_thread(tid), NULL, NULL);

	if (!first)
		return;
	table_remove(&deferred->by_thread, hash_thread(tid), first);
	for (const struct held_sample *held = first; held; held = held->next_of_thread) {
		*(held->older ? &held->older->newer : &deferred->oldest) = held->newer;
		*(held->newer ? &held->newer->older : &deferred->newest) = held->older;
		deferred->bytes -= held->size;
	}
	*(deferred->first_released ? &deferred->last_released->next_of_thread : &deferred->first_released) = first;
	deferred->last_released = first->last_of_thread;
}

void deferred_release_all(struct deferred *deferred)
{
	while (deferred->oldest)
		deferred_release_thread(deferred, deferred->oldest->thread->tid);
}

struct held_sample *deferred_take(struct deferred *deferred)
{
	struct held_sample *held = deferred->first_released;

	if (held)
		deferred->first_released = held->next_of_thread;
	return held;
}

void held_sample_free(struct held_sample *held)
{
	if (!held)
		return;
	text_put(held->comm);
	pfa_thread_put(held->thread);
	free(held);
}

void deferred_exit(struct deferred *deferred)
{
	deferred_release_all(deferred);
	while (deferred->first_released)
		held_sample_free(deferred_take(deferred));
	table_exit(&deferred->by_thread);
}
