/* SPDX-License-Identifier: MIT */
#ifndef PFA_READER_QUEUE_H
#define PFA_READER_QUEUE_H

#include "reader/store.h"

enum { BATCH_RECORDS = 256, SMALL_RECORD = 256, LARGE_RECORD = 1536, START_OF_LARGE_RECORD = 512 };
#define BATCH_BYTES (16 * KIB)

/* Records that are handed out together. */
struct record_batch {
	struct record records[BATCH_RECORDS];
	const struct chunk *chunks[2 * BATCH_RECORDS]; /* Each record lies in one of these. */
	struct chunk *finished_chunks[BATCH_RECORDS];  /* The batch is a user of these. */
	size_t count, chunk_count, finished_count;
};

/* Adjacent records whose times do not fall. A ring's contents are a few of these, so nothing is kept per record. */
struct run {
	uint64_t time;	     /* Of the next record. */
	uint64_t sequence;   /* Equal times keep the order of the input. */
	struct chunk *chunk; /* The run is a user of it. NULL while the run is stored. */
	union {
		struct {
			const uint8_t *next, *end;
		};
		struct stored_run stored;
	};
};

/* Merges runs by time. A zeroed one is empty. */
struct queue {
	ARRAY(struct run) heap;
	uint64_t runs_added;
};

/* False if memory ran out. */
bool queue_add(pfa_context *context, struct queue *queue, struct run run);
void queue_exit(struct queue *queue, struct chunk_pool *pool);

/* The run with the oldest record, or NULL. */
static inline struct run *queue_first(const struct queue *queue)
{
	return queue->heap.count > 0 ? queue->heap.items : NULL;
}

struct run queue_remove_first(struct queue *queue);

/*
 * Fills an empty batch from a queue whose first run is in memory. It stops before a record that is later than `until`
 * or is stored.
 */
void queue_take(struct queue *queue, const pfa_environment *environment, uint64_t until, struct record_batch *batch);

#endif
