/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_LINE_READER_H
#define PFA_BASE_LINE_READER_H

#include "base/io.h"
#include "base/memory.h"

/* Reads a text file in pieces. A line that does not fit into one is skipped. */
struct line_reader {
	const struct input *input;
	uint64_t offset; /* Of the first byte that was not given out yet. */
	uint64_t limit;
	char *buffer, *next, *end;
	size_t piece_size;
	bool skipping;
};

/* In the caller's buffer. It needs no exit. */
struct line_reader line_reader_over(const struct input *input, char *buffer, size_t capacity);

/* In a large buffer of its own. */
bool line_reader_init(struct line_reader *reader, pfa_context *context, const struct input *input, uint64_t offset,
		      uint64_t limit);
void line_reader_exit(struct line_reader *reader);

/* Lends the next whole line, without its newline. NULL at the end. */
char *line_reader_next_exact(struct line_reader *reader);
/* The same without the blanks around it. */
char *line_reader_next(struct line_reader *reader);
/* After the last whole line, lends what follows it in the same way. That is not consumed. */
char *line_reader_rest(struct line_reader *reader);

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

/* Reads a hexadecimal number, with or without "0x", and the blanks that must follow it. */
bool take_hex_field(char **text, uint64_t *value);

#endif
