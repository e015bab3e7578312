/* SPDX-License-Identifier: MIT */
#include "base/line_reader.h"

#include <string.h>

#define BUFFER_SIZE (128 * KIB)

struct line_reader line_reader_over(const struct input *input, char *buffer, size_t capacity)
{
	return (struct line_reader){input, 0, UINT64_MAX, buffer, buffer, buffer, capacity - 1, false};
}

bool line_reader_init(struct line_reader *reader, pfa_context *context, const struct input *input, uint64_t offset,
		      uint64_t limit)
{
	char *buffer = allocate_uninitialised(context, BUFFER_SIZE + 1);

	*reader = (struct line_reader){input, offset, limit, buffer, buffer, buffer, BUFFER_SIZE, false};
	return buffer != NULL;
}

void line_reader_exit(struct line_reader *reader)
{
	free(reader->buffer);
	*reader = (struct line_reader){0};
}

static bool refill(struct line_reader *reader)
{
	size_t kept = (size_t)(reader->end - reader->next);

	if (kept == reader->piece_size) {
		reader->skipping = true;
		reader->offset += kept;
		kept = 0;
	}
	memmove(reader->buffer, reader->next, kept);

	uint64_t from = reader->offset + kept, left = reader->limit - MIN(from, reader->limit);
	size_t got =
		input_read(reader->input, reader->buffer + kept, (size_t)MIN(reader->piece_size - kept, left), from);

	reader->next = reader->buffer;
	reader->end = reader->buffer + kept + got;
	return got > 0;
}

static char *trim(char *start, char *end)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	while (end > start && is_blank(end[-1]))
		end--;
	*end = '\0';
	if (*start == *byte_order_mark && strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
		start += strlen(byte_order_mark);
	while (is_blank(*start))
		start++;
	return start;
}

char *line_reader_next_exact(struct line_reader *reader)
{
	for (;;) {
		char *start = reader->next, *newline = memchr(start, '\n', (size_t)(reader->end - start));

		if (!newline) {
			if (!refill(reader))
				return NULL;
			continue;
		}
		reader->next = newline + 1;
		reader->offset += (uint64_t)(reader->next - start);
		*newline = '\0';
		if (!reader->skipping)
			return start;
		reader->skipping = false;
	}
}

char *line_reader_next(struct line_reader *reader)
{
	char *line = line_reader_next_exact(reader);

	return line ? trim(line, reader->next - 1) : NULL;
}

char *line_reader_rest(struct line_reader *reader)
{
	return trim(reader->skipping ? reader->end : reader->next, reader->end);
}

/* One more than the value of a digit. Kernel addresses mix digits and letters, which a branch would guess wrongly. */
static const uint8_t hex_digits[UINT8_MAX + 1] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

bool take_hex_field(char **text, uint64_t *value)
{
	char *digits = *text + ((*text)[0] == '0' && ((*text)[1] | ' ') == 'x' ? 2 : 0), *next = digits;
	uint64_t number = 0;

	while (*next == '0')
		next++;

	const char *const significant = next;

#pragma GCC unroll 4
	for (unsigned digit; (digit = hex_digits[(uint8_t)*next]) != 0; next++)
		number = number * 16 + digit - 1;
	if (next == digits || next - significant > 16 || !is_blank(*next))
		return false;
	while (is_blank(*next))
		next++;
	*text = next;
	*value = number;
	return true;
}
