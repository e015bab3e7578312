/* SPDX-License-Identifier: MIT */
#ifndef PFA_READER_READER_H
#define PFA_READER_READER_H

#include "reader/queue.h"

/* A source's records in time order. It hands them out in batches, so that its user can look ahead. */
struct reader {
	const struct record *next, *end; /* The records of the batch that are still to come. */
	struct record_batch batch;
	pfa_environment *environment;
	struct ordered_stream *streams, *current;
	size_t stream_count;
	bool streams_are_rings;
	struct chunk_pool pool;
	struct queue queue;
	struct run_store store;
	struct run immediate; /* Records that go out before all others. Its chunk is NULL without any. */
	uint64_t due_until;   /* Queued records up to this time go out before more is read; 0 for none. */
	size_t memory_limit;
	size_t held_memory;   /* In chunks that only the queue still uses. */
	size_t loaded_memory; /* In runs that have come back from the store. */
	size_t decoder_memory;
	uint64_t bytes_read, record_count;
	pfa_status ending; /* What follows the queue, once the input is over. */
	pfa_error failure;
};

/* False if memory ran out; reader_exit() is due either way. */
bool reader_init(struct reader *reader, pfa_source *source, pfa_environment *environment, size_t memory_limit);
void reader_exit(struct reader *reader);

/* Replaces a batch that is used up. After PFA_OK the new one has a record or more. */
pfa_status reader_next_batch(struct reader *reader, pfa_error *error);

/*
 * Lends a record. Also returns PFA_END, PFA_AGAIN or a failure. The bytes of all records of a batch stay valid until
 * the call that follows the batch's last record.
 */
ALWAYS_INLINE pfa_status reader_next(struct reader *reader, struct record *record, pfa_error *error)
{
	if (UNLIKELY(reader->next == reader->end)) {
		pfa_status status = reader_next_batch(reader, error);

		if (status != PFA_OK)
			return status;
	}
	*record = *reader->next++;
	return PFA_OK;
}

/*
 * Lends the records of the batch that reader_next() has yet to give. A record that can change how later ones are
 * parsed is always the last of its batch.
 */
ALWAYS_INLINE const struct record *reader_ahead(const struct reader *reader, size_t *count)
{
	*count = (size_t)(reader->end - reader->next);
	return reader->next;
}

/* Passes over the first of those records, which the caller has dealt with. */
ALWAYS_INLINE void reader_skip(struct reader *reader, size_t count)
{
	reader->next += count;
}

/*
 * Records wait a round to be ordered, and so have left the processor's cache. Call this for each that is worked on. It
 * fetches as many bytes of the next batch, a little at a time, so that nothing has to wait for them.
 */
ALWAYS_INLINE void reader_prefetch_beyond(const struct record *record)
{
	for (size_t offset = 0; offset < record->size && record->size < LARGE_RECORD; offset += CACHE_LINE)
		prefetch_beyond(record->bytes, BATCH_BYTES + LARGE_RECORD + offset);
}

/* Call it before changing the environment for any cause but a tool record. It lasts until the next batch. */
void reader_pause_workers(struct reader *reader);

/* Writes "NAME: offset N: cause" about a record of the current batch, and returns `code`. */
pfa_status reader_fail(const struct reader *reader, const struct record *record, pfa_status code, const char *cause,
		       pfa_error *error);

/* How many bytes of records have come from the source. */
uint64_t reader_bytes_read(const struct reader *reader);
/* The offset at which the first stream ended, once the reader has returned PFA_END. */
uint64_t reader_end_offset(const struct reader *reader);

#endif
