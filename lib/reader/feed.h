/* SPDX-License-Identifier: MIT */
#ifndef PFA_READER_FEED_H
#define PFA_READER_FEED_H

#include "base/workers.h"
#include "reader/stream.h"

/* Waking a worker can take as long as copying a chunk, so a job has many. */
enum { MOST_CHUNKS_PER_JOB = 8 };

/* The pieces of one stream, in order. With workers it keeps some ready, and gives the same ones as without. */
struct feed {
	/* A worker has these while `submitted` is set. */
	struct job job;
	struct stream stream;
	struct pieces cut;
	pfa_status status; /* Of the stream's last step. */
	pfa_error error;

	struct stream before_job; /* A copy, for a forked child in which the job was cut off. */
	struct chunk *spare_chunks[MOST_CHUNKS_PER_JOB];
	struct chunk_pool *pool;
	uint64_t first_offset;
	struct pieces ready;
	size_t taken;				  /* Of `ready`. */
	size_t chunks_ahead;			  /* The chunks that end among the pieces not yet taken. */
	size_t chunks_per_job, most_chunks_ahead; /* 0 unless it runs ahead. */
	bool submitted, awaits_barrier;
};

/* `stream_count` is that of the source, whose feeds share the memory for reading ahead. */
void feed_init(struct feed *feed, struct stream stream, struct chunk_pool *pool, size_t stream_count);
/* May be called twice. The stream's `offset` stays. */
void feed_exit(struct feed *feed);

/*
 * Gives the next piece. The one before must have taken effect. Also returns PFA_AGAIN, and PFA_END or a failure with
 * `feed->error` as stream_step() leaves it.
 */
pfa_status feed_next(struct feed *feed, struct piece *piece);

/* Gives the workers more to read, if they are not far enough ahead. It is cheap, and never waits. */
void feed_run_ahead(struct feed *feed);

/* Waits until no worker reads the environment for this feed. */
void feed_pause(struct feed *feed);

#endif
