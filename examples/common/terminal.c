/* SPDX-License-Identifier: MIT */
#include "common/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { SAFE_RESULTS = 8 };

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static bool is_quiet;

void *must_have(void *memory)
{
	if (memory)
		return memory;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	exit(EXIT_FAILURE);
}

const char *safe(const char *name)
{
	static struct buffer {
		char *text;
		size_t capacity;
	} buffers[SAFE_RESULTS];
	static size_t turn;
	struct buffer *buffer = &buffers[turn++ % SAFE_RESULTS];

	if (!name)
		return "[unknown]";

	size_t length = pfa_text_escape(name, 0, buffer->text, buffer->capacity);

	if (length >= buffer->capacity) {
		buffer->capacity = 2 * length + 1;
		buffer->text = must_have(realloc(buffer->text, buffer->capacity));
		pfa_text_escape(name, 0, buffer->text, buffer->capacity);
	}
	return buffer->text;
}

/* The bytes of the longest start of `text` that fits in `*width` columns, which is set to what it takes. */
static size_t fitting_bytes(const char *text, size_t *width)
{
	size_t bytes = 0, used = 0;

	while (text[bytes]) {
		wchar_t character = L' ';
		int length = (unsigned char)text[bytes] < 0x80 ? 1 : mbtowc(&character, text + bytes, MB_CUR_MAX);
		int columns = character == L' ' ? 1 : abs(wcwidth(character));

		if (used + (size_t)columns > *width)
			break;
		used += (size_t)columns;
		bytes += length > 0 ? (size_t)length : 1;
	}
	*width = used;
	return bytes;
}

size_t text_width(const char *text)
{
	size_t width = SIZE_MAX;

	fitting_bytes(text, &width);
	return width;
}

void print_blanks(FILE *out, size_t count)
{
	while (count-- > 0)
		putc_unlocked(' ', out);
}

void print_fitted(FILE *out, const char *text, size_t width)
{
	static const char cut[] = "...";
	size_t used = width, bytes = fitting_bytes(text, &used);
	const char *mark = text[bytes] && width > strlen(cut) ? cut : "";

	if (*mark) {
		used = width - strlen(cut);
		bytes = fitting_bytes(text, &used);
	}
	fwrite(text, 1, bytes, out);
	if (*mark)
		fputs(mark, out);
	print_blanks(out, width - used - strlen(mark));
}

static void write_message(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
static void write_message(const char *format, va_list arguments)
{
	char message[4096];

	vsnprintf(message, sizeof message, format, arguments);
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe(message));
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message(format, arguments);
	va_end(arguments);
}

void advise(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!is_quiet)
		write_message(format, arguments);
	va_end(arguments);
}

void silence_advice(void)
{
	is_quiet = true;
}

void print_warnings(const pfa_context *context)
{
	const pfa_warning *warning;

	for (size_t i = 0; (warning = pfa_context_warning(context, i)); i++) {
		if (warning->count > 1 && warning->kind != PFA_WARNING_TRUNCATED)
			advise("warning: %s (%" PRIu64 " in all)", warning->message, warning->count);
		else
			advise("warning: %s", warning->message);
	}
}

const char *heat_colour(double share)
{
	return share >= HOT_PERCENT ? "\033[1;31m" : share >= WARM_PERCENT ? "\033[32m" : NULL;
}

double percent(uint64_t part, uint64_t whole)
{
	return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}
