/* SPDX-License-Identifier: MIT */
#include "reader/queue.h"

#include "reader/piece.h"

ALWAYS_INLINE bool run_precedes(const struct run *left, const struct run *right)
{
	return LIKELY(left->time != right->time) ? left->time < right->time : left->sequence < right->sequence;
}

bool queue_add(pfa_context *context, struct queue *queue, struct run run)
{
	if (!array_reserve(context, &queue->heap, queue->heap.count + 1))
		return false;

	struct run *runs = queue->heap.items;
	size_t hole = queue->heap.count++;

	run.sequence = queue->runs_added++;
	if (run.chunk)
		run.chunk->users++;
	for (; hole > 0 && run_precedes(&run, &runs[(hole - 1) / 2]); hole = (hole - 1) / 2)
		runs[hole] = runs[(hole - 1) / 2];
	runs[hole] = run;
	return true;
}

void queue_exit(struct queue *queue, struct chunk_pool *pool)
{
	for (size_t i = 0; i < queue->heap.count; i++)
		chunk_release(pool, queue->heap.items[i].chunk);
	free(queue->heap.items);
	*queue = (struct queue){0};
}

/* The child of `parent` with the oldest record, or 0 if it has none. */
ALWAYS_INLINE size_t oldest_child(const struct run *runs, size_t count, size_t parent)
{
	const size_t child = 2 * parent + 1;

	if (child + 1 < count)
		return child + run_precedes(&runs[child + 1], &runs[child]);
	return child < count ? child : 0;
}

/* Puts a run into the hole, or as far below it as it belongs. */
ALWAYS_INLINE void sift_down(struct run *runs, size_t count, size_t hole, const struct run run)
{
	for (size_t child; (child = oldest_child(runs, count, hole)) != 0 && run_precedes(&runs[child], &run);
	     hole = child)
		runs[hole] = runs[child];
	runs[hole] = run;
}

struct run queue_remove_first(struct queue *queue)
{
	struct run *runs = queue->heap.items;
	const struct run first = runs[0];

	queue->heap.count--;
	sift_down(runs, queue->heap.count, 0, runs[queue->heap.count]);
	return first;
}

/* A sample with stack bytes is decoded from its start and its very end. The next ones mostly have the same size. */
static void prefetch_large_record(const uint8_t *bytes, size_t size)
{
	for (size_t offset = CACHE_LINE; offset < START_OF_LARGE_RECORD; offset += CACHE_LINE)
		prefetch(bytes + offset);
	prefetch(bytes + size - 1);
	prefetch_beyond(bytes, 2 * size);
	prefetch_beyond(bytes, 3 * size);
}

/* The part of a batch that is still empty. */
struct room {
	struct record *next, *end;
	size_t bytes; /* Those that will be read of the records that are not small. */
};

/* Moves a run's next record to the batch. False if that was its last. */
ALWAYS_INLINE bool take_record(struct run *run, const struct time_layout layout, struct room *room)
{
	const struct record header = record_at(run->next, layout.swapped);

	*room->next++ = (struct record){run->next, run->time, header.type, header.misc, header.size};
	if (UNLIKELY(header.size > SMALL_RECORD)) {
		if (header.size >= LARGE_RECORD)
			prefetch_large_record(run->next, header.size);
		if ((room->bytes += header.size >= LARGE_RECORD ? START_OF_LARGE_RECORD : header.size) >= BATCH_BYTES)
			room->end = room->next;
	}
	run->next += header.size;
	/* A round is larger than the cache, and merging defeats the processor's own guesses. */
	prefetch_passing(run->next + PREFETCH_DISTANCE);
	prefetch_passing(run->next + PREFETCH_DISTANCE + CACHE_LINE);
	if (UNLIKELY(run->next == run->end))
		return false;
	run->time = time_at(layout, run->next);
	return true;
}

/*
 * Takes the next record of `first`, and then those of both runs up to `until`. No other run has one so old, so this
 * needs no heap. It leaves equal times, and the end of a run, to its caller.
 */
ALWAYS_INLINE void merge_pair(struct run *first, struct run *second, uint64_t until, const struct time_layout layout,
			      struct room *room)
{
	while (take_record(first, layout, room) && room->next < room->end) {
		while (second->time < first->time) {
			if (second->time > until || !take_record(second, layout, room) || room->next == room->end)
				return;
		}
		if (first->time > until || first->time == second->time)
			return;
	}
}

/* Lowers `until` to before the next record of a run, if there is such a run. */
ALWAYS_INLINE uint64_t stop_before(const struct queue *queue, size_t index, uint64_t until)
{
	return index < queue->heap.count ? MIN(until, queue->heap.items[index].time - 1) : until;
}

/* Puts a run back at a place of the heap that is at most one below the top, or drops it if it is used up. */
ALWAYS_INLINE void put_back(struct queue *queue, size_t index, struct run run, struct record_batch *batch)
{
	batch->chunks[batch->chunk_count++] = run.chunk;
	if (UNLIKELY(run.next == run.end)) {
		batch->finished_chunks[batch->finished_count++] = run.chunk;
		run = queue->heap.items[--queue->heap.count];
	}
	sift_down(queue->heap.items, queue->heap.count, index, run);
}

ALWAYS_INLINE void merge(struct queue *queue, const struct time_layout layout, uint64_t until,
			 struct record_batch *batch)
{
	struct run *const runs = queue->heap.items;
	struct room room = {batch->records, batch->records + BATCH_RECORDS, 0};

	do {
		const size_t rival = oldest_child(runs, queue->heap.count, 0);
		const bool is_pair = rival != 0 && runs[rival].chunk;
		struct run first = runs[0], second = is_pair ? runs[rival] : (struct run){.time = UINT64_MAX};
		uint64_t pair_until = rival == 0 ? until : stop_before(queue, is_pair ? 3 - rival : rival, until);

		if (is_pair)
			pair_until = stop_before(queue, 2 * rival + 1, stop_before(queue, 2 * rival + 2, pair_until));
		merge_pair(&first, &second, pair_until, layout, &room);
		if (is_pair)
			put_back(queue, rival, second, batch);
		put_back(queue, 0, first, batch);
	} while (room.next < room.end && queue->heap.count > 0 && runs[0].time <= until && runs[0].chunk);
	batch->count = (size_t)(room.next - batch->records);
}

void queue_take(struct queue *queue, const pfa_environment *environment, uint64_t until, struct record_batch *batch)
{
	if (environment->swapped)
		merge(queue, time_layout_of(environment, true), until, batch);
	else
		merge(queue, time_layout_of(environment, false), until, batch);
}
