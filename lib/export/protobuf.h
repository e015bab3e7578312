/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_PROTOBUF_H
#define PFA_EXPORT_PROTOBUF_H

#include "export/output.h"

#include <string.h>

/* The two wire types that a pprof profile needs. */

enum { LONGEST_VARINT = 10 };

/* Returns the end of what it wrote. */
ALWAYS_INLINE uint8_t *put_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}

ALWAYS_INLINE void protobuf_varint(struct buffer *buffer, uint64_t value)
{
	if (array_reserve(buffer->context, buffer, buffer->count + LONGEST_VARINT))
		buffer->count = (size_t)(put_varint(buffer->items + buffer->count, value) - buffer->items);
}

/*
 * For the most numerous messages, which are written in place. A string, message or packed list starts with
 * put_field_start(), which returns where its contents go, and ends with put_field_end(). The two add at most
 * FIELD_OVERHEAD bytes.
 */
enum { FIELD_OVERHEAD = 1 + LONGEST_VARINT };

ALWAYS_INLINE uint8_t *put_field_start(uint8_t *next, uint8_t field)
{
	*next = (uint8_t)(field << 3 | 2);
	return next + 2;
}

/* One byte was left for the length, so longer contents move up. Returns their end. */
ALWAYS_INLINE uint8_t *put_field_end(uint8_t *contents, const uint8_t *end)
{
	const size_t size = (size_t)(end - contents);

	if (UNLIKELY(size >= 0x80))
		memmove(contents + (63 - __builtin_clzll(size)) / 7, contents, size);
	return put_varint(contents - 1, size) + size;
}

/* Zero is every field's default, so it is left out. */
static inline void protobuf_number(struct buffer *buffer, uint32_t field, uint64_t value)
{
	if (value == 0)
		return;
	protobuf_varint(buffer, (uint64_t)field << 3);
	protobuf_varint(buffer, value);
}

/* Adds a string, a message or a packed list, and empties `contents` for its next use. */
static inline void protobuf_nest(struct buffer *buffer, uint32_t field, struct buffer *contents)
{
	protobuf_varint(buffer, (uint64_t)field << 3 | 2);
	protobuf_varint(buffer, contents->count);
	buffer_add(buffer, contents->items, contents->count);
	contents->count = 0;
}

#endif
