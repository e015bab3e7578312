/* SPDX-License-Identifier: MIT */
#include "export/gzip.h"

#if PFA_HAVE_ZLIB

#include "base/workers.h"

#define ZLIB_CONST
#include <zlib.h>

/* The caller's thread makes bytes about as fast as 12 threads compress them. */
enum { BLOCKS_FOR_A_THREAD = 4, MOST_BLOCKS = 32 };

enum { DEFAULT_MEMORY_LEVEL = 8, SYNC_MARKER_SIZE = 6 };

/*
 * What one flush of the plain output gave. It is compressed without regard to the others, and ends on a whole byte.
 * Such blocks in a row are one deflate stream, which does not depend on the number of workers. Several gzip members
 * would be simpler, but some readers stop after the first.
 */
struct block {
	struct job job;
	struct buffer plain, compressed;
	uLong checksum;
	bool is_last, is_pending, is_out_of_memory;
};

struct compression {
	struct output *destination;
	struct block blocks[MOST_BLOCKS]; /* A ring, in which the block after the one being filled is the oldest. */
	size_t block_count, filling;
	uLong checksum;
	uint32_t size; /* Modulo 2^32, as gzip has it. */
};

static void compress_block(struct job *job)
{
	struct block *block = (struct block *)job;
	struct buffer *out = &block->compressed;
	z_stream zlib = {.next_in = block->plain.items, .avail_in = (uInt)block->plain.count};

	/* Even at the fastest level, compression is the largest part of an export. */
	block->is_out_of_memory = deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, DEFAULT_MEMORY_LEVEL,
					       Z_DEFAULT_STRATEGY) != Z_OK ||
				  !array_reserve(NULL, out, deflateBound(&zlib, zlib.avail_in) + SYNC_MARKER_SIZE);
	if (!block->is_out_of_memory) {
		zlib.next_out = out->items;
		zlib.avail_out = (uInt)out->capacity;
		deflate(&zlib, block->is_last ? Z_FINISH : Z_SYNC_FLUSH);
		out->count = zlib.total_out;
		block->checksum = crc32(0, block->plain.items, (uInt)block->plain.count);
	}
	deflateEnd(&zlib);
}

static void finish_block(pfa_context *context, struct block *block)
{
	/* The caller's writer may have forked. The child gives up what a worker was writing, and starts over. */
	if (block->is_pending && !job_finish(context, &block->job)) {
		block->job.state = JOB_IDLE;
		block->compressed = (struct buffer){0};
		compress_block(&block->job);
	}
	block->is_pending = false;
}

/* Passes on the oldest block, which is then the one to fill. False once the export should stop. */
static bool collect(struct compression *compression)
{
	struct output *destination = compression->destination;
	pfa_context *context = destination->buffer.context;
	const size_t count = compression->block_count, oldest = (compression->filling + 1) % count;
	struct block *block = &compression->blocks[oldest];

	/* Instead of waiting for a worker, compress what none has started on. */
	for (size_t age = 1; age < count && block->job.state == JOB_RUNNING; age++) {
		struct block *later = &compression->blocks[(oldest + age) % count];

		if (later->job.state == JOB_QUEUED)
			finish_block(context, later);
	}
	finish_block(context, block);
	context->exhausted |= block->is_out_of_memory;
	compression->checksum = crc32_combine(compression->checksum, block->checksum, (z_off_t)block->plain.count);
	compression->size += (uint32_t)block->plain.count;
	buffer_add(&destination->buffer, block->compressed.items, block->compressed.count);
	block->plain.count = block->compressed.count = block->checksum = 0;
	compression->filling = oldest;
	return output_flush_if_full(destination);
}

static void submit(struct compression *compression, bool is_last)
{
	struct block *block = &compression->blocks[compression->filling];

	block->is_last = is_last;
	block->is_pending = true;
	job_submit(compression->destination->buffer.context, &block->job);
}

/* The destination keeps the reason for a failure. */
static pfa_status compress_bytes(void *user, const uint8_t *bytes, size_t size, pfa_error *error UNUSED)
{
	struct compression *compression = user;

	buffer_add(&compression->blocks[compression->filling].plain, bytes, size);
	submit(compression, false);
	return collect(compression) ? PFA_OK : PFA_ERROR_IO;
}

static void add_little_endian(struct buffer *buffer, uint32_t number)
{
	const uint8_t bytes[] = {(uint8_t)number, (uint8_t)(number >> 8), (uint8_t)(number >> 16),
				 (uint8_t)(number >> 24)};

	buffer_add(buffer, bytes, sizeof bytes);
}

static void end_stream(struct compression *compression)
{
	submit(compression, true);
	for (size_t i = 0; i < compression->block_count; i++) {
		if (!collect(compression))
			return;
	}
	add_little_endian(&compression->destination->buffer, (uint32_t)compression->checksum);
	add_little_endian(&compression->destination->buffer, compression->size);
}

void gzip_through(struct output *destination, void (*produce)(struct output *plain, void *user), void *user)
{
	/* RFC 1952: the magic, deflate, no flags and no time, the fastest level, Unix. */
	static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3};
	pfa_context *context = destination->buffer.context;
	const size_t workers = workers_count(context);
	struct compression compression = {
		.destination = destination,
		.block_count = workers > 0 ? MIN(BLOCKS_FOR_A_THREAD * (workers + 1), MOST_BLOCKS) : 1};
	struct output plain = {{.context = context}, compress_bytes, &compression, LOCAL_ERROR};
	struct block *const end = compression.blocks + compression.block_count;

	for (struct block *block = compression.blocks; block < end; block++)
		*block = (struct block){.job.run = compress_block, .plain.context = context};
	buffer_add(&destination->buffer, header, sizeof header);
	produce(&plain, user);
	if (output_flush(&plain))
		end_stream(&compression);
	for (struct block *block = compression.blocks; block < end; block++) {
		if (job_withdraw(context, &block->job))
			free(block->compressed.items);
		free(block->plain.items);
	}
	free(plain.buffer.items);
}

#else

void gzip_through(struct output *destination, void (*produce)(struct output *plain, void *user), void *user)
{
	(void)produce, (void)user;
	error_write(&destination->failure, PFA_ERROR_UNSUPPORTED, 0,
		    "pprof profiles need zlib, which this build lacks");
}

#endif
