/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_OUTPUT_H
#define PFA_EXPORT_OUTPUT_H

#include "base/context.h"

#include <perfanalysis/export.h>
#include <string.h>

/* zlib is a sixth faster on a block that stays below 64 KiB, as it then never moves its window. */
#define FULL_BUFFER (62 * KIB)

/* Bytes in the making. If memory runs out, the context says so and the bytes are incomplete. */
struct buffer {
	pfa_context *context;
	uint8_t *items;
	size_t count, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_decimal(struct buffer *buffer, uint64_t number);
/* For short texts of the library's own. */
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Adds a name through pfa_text_escape(). */
void buffer_add_name(struct buffer *buffer, const char *name, uint32_t escape_flags);
/* The same as a JSON string. */
void buffer_add_json_string(struct buffer *buffer, const char *name);
/* Turns the escaped names from byte `start` on into a JSON string. */
void buffer_quote_for_json(struct buffer *buffer, size_t start);

/* A writer and what is yet to go to it. After its first failure it takes nothing more. */
struct output {
	struct buffer buffer;
	pfa_writer writer;
	void *user;
	pfa_error failure;
};

/* False once the export should stop. */
bool output_flush(struct output *output);

static inline bool output_flush_if_full(struct output *output)
{
	return (output->buffer.count < FULL_BUFFER && !output->buffer.context->exhausted &&
		output->failure.code == PFA_OK) ||
	       output_flush(output);
}

/* Flushes, releases the buffer, and returns the status of the whole export. */
pfa_status output_finish(struct output *output, pfa_error *error);

/* The writer of a descriptor; `user` points to an int. */
pfa_status write_to_descriptor(void *user, const uint8_t *bytes, size_t size, pfa_error *error);

#endif
