/* SPDX-License-Identifier: MIT */
#ifndef PFA_READER_CHUNK_H
#define PFA_READER_CHUNK_H

#include "base/memory.h"

enum { PREFETCH_DISTANCE = 384 };

/*
 * A buffer of records. The stream that fills it and every queued run in it are users, and the last gives it back to
 * the pool. Only the session's own thread counts users.
 */
struct chunk {
	struct chunk *next_unused;
	size_t users, capacity;
	size_t *account; /* The total that its capacity counts towards until it is given back, or NULL. */
	const char *stream_name;
	uint64_t offset; /* Of its first byte in the stream, or of the compressed record that this byte came from. */
	bool decompressed;
	_Alignas(sizeof(uint64_t)) uint8_t bytes[];
};

struct chunk_pool {
	pfa_context *context;
	size_t capacity; /* Of a chunk, unless a smaller one is asked for. */
	struct chunk *unused;
	size_t unused_count;
};

/* Has one user, and room for `size` bytes, which is at most the pool's capacity. NULL if memory ran out. */
struct chunk *chunk_take(struct chunk_pool *pool, size_t size);
/* Accepts NULL. */
void chunk_release(struct chunk_pool *pool, struct chunk *chunk);
void chunk_pool_exit(struct chunk_pool *pool);

static inline void chunk_charge(struct chunk *chunk, size_t *account)
{
	chunk->account = account;
	*account += chunk->capacity;
}

/* Prefetches what lies at a distance from a record, which can be past the end of its chunk. */
ALWAYS_INLINE void prefetch_beyond(const uint8_t *bytes, size_t distance)
{
	prefetch((const void *)((uintptr_t)bytes + distance)); /* NOLINT(performance-no-int-to-ptr) */
}

/* The offset in the stream that a message gives for the record at `bytes`. */
static inline uint64_t chunk_offset_of(const struct chunk *chunk, const uint8_t *bytes)
{
	return chunk->offset + (chunk->decompressed ? 0 : (uint64_t)(bytes - chunk->bytes));
}

/* Writes "NAME: offset N: cause" about the record at `bytes`. */
pfa_status chunk_fail(const struct chunk *chunk, const uint8_t *bytes, pfa_status code, const char *cause,
		      pfa_error *error);

#endif
