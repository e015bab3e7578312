/* SPDX-License-Identifier: MIT */
#include "script/trace_text.h"

#include "common/terminal.h"
#include "script/digits.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* All formats of a kernel together have about 1 MiB. */
enum { MOST_PARSED_BYTES = 4 * 1024 * 1024, LONGEST_RESULT = 256 * 1024, WIDEST = 255, NUMBER_ROOM = 96 };

/* What stands between a percent sign and its letter. */
struct conversion {
	bool is_left, has_zeros, has_prefix, has_precision;
	size_t width, precision;
	unsigned bits;
};

void trace_text_exit(struct trace_text *text)
{
	for (size_t i = 0; i < text->format_count; i++)
		print_format_exit(&text->formats[i].format);
	free(text->formats);
	free(text->chars);
}

/* Leaves room for a NUL. */
static char *extend(struct trace_text *text, size_t count)
{
	if (text->length + count >= text->capacity) {
		text->capacity = 2 * (text->length + count) + NUMBER_ROOM;
		text->chars = must_have(realloc(text->chars, text->capacity));
	}
	text->length += count;
	text->added += count;
	return text->chars + text->length - count;
}

static void add_chars(struct trace_text *text, const char *chars, size_t count)
{
	memcpy(extend(text, count), chars, count);
}

static void add_text(struct trace_text *text, const char *chars)
{
	add_chars(text, chars, strlen(chars));
}

static void add_hex(struct trace_text *text, const char *prefix, uint64_t number)
{
	char digits[NUMBER_ROOM];

	add_text(text, prefix);
	add_chars(text, digits, (size_t)(put_hex(digits, number) - digits));
}

/* Inserts at `place` until the text from `start` on is `width` long. */
static void pad(struct trace_text *text, size_t start, size_t place, size_t width, char filler)
{
	const size_t length = text->length, count = width > length - start ? width - (length - start) : 0;

	extend(text, count);
	memmove(text->chars + place + count, text->chars + place, length - place);
	memset(text->chars + place, filler, count);
}

static void add_integer(struct trace_text *text, const struct conversion *conversion, char letter, uint64_t value)
{
	const size_t start = text->length;
	const uint64_t mask = UINT64_MAX >> (64 - conversion->bits);
	const bool is_negative = (letter == 'd' || letter == 'i') && (value >> (conversion->bits - 1) & 1);
	const uint64_t size = (is_negative ? -value : value) & mask;
	char digits[NUMBER_ROOM], *end;

	if (is_negative)
		add_text(text, "-");
	else if (conversion->has_prefix && size != 0)
		add_text(text, letter == 'x' ? "0x" : letter == 'X' ? "0X" : letter == 'o' ? "0" : "");
	if (letter == 'o' || letter == 'X')
		end = digits + snprintf(digits, sizeof digits, letter == 'o' ? "%" PRIo64 : "%" PRIX64, size);
	else
		end = letter == 'x' ? put_hex(digits, size) : put_decimal(digits, size);

	const size_t first_digit = text->length;

	add_chars(text, digits, (size_t)(end - digits));
	if (conversion->has_precision)
		pad(text, first_digit, first_digit, conversion->precision, '0');
	else if (conversion->has_zeros && !conversion->is_left)
		pad(text, start, first_digit, conversion->width, '0');
}

/* What has no name is shown in hexadecimal. */
static void add_names(struct trace_text *text, const struct expression *table, uint64_t value)
{
	const bool has_flags = table->operation == OPERATION_FLAGS;
	const char *separator = "";

	for (const struct expression *entry = table->operands[2]; entry; entry = entry->next->next) {
		const uint64_t number = entry->number;

		if (has_flags ? number == 0 || (value & number) != number : value != number)
			continue;
		add_text(text, separator);
		add_text(text, entry->next->string);
		if (!has_flags)
			return;
		separator = table->operands[1]->string;
		value &= ~number;
	}
	if (!has_flags || value != 0) {
		add_text(text, separator);
		add_hex(text, "0x", value);
	}
}

/* A pointer to a string in the kernel is shown as the pointer. */
static bool add_string(struct trace_text *text, const struct expression *argument, const pfa_sample *sample)
{
	const uint8_t *bytes;
	uint64_t value;
	size_t size;

	while (argument->operation == OPERATION_CHOICE) {
		if (!expression_evaluate(argument->operands[0], sample, &value))
			return false;
		argument = argument->operands[value ? 1 : 2];
	}
	if (argument->operation == OPERATION_STRING) {
		add_text(text, argument->string);
	} else if (argument->operation == OPERATION_FIELD && argument->field->kind != PFA_FIELD_INTEGER) {
		if (pfa_sample_field_bytes(sample, argument->field, &bytes, &size, NULL) != PFA_OK)
			return false;
		add_chars(text, (const char *)bytes, strnlen((const char *)bytes, size));
	} else if (argument->operation == OPERATION_FLAGS || argument->operation == OPERATION_SYMBOLIC) {
		if (!expression_evaluate(argument->operands[0], sample, &value))
			return false;
		add_names(text, argument, value);
	} else {
		if (!expression_evaluate(argument, sample, &value))
			return false;
		add_hex(text, "", value);
	}
	return true;
}

static bool add_network_address(struct trace_text *text, const struct expression *argument, const pfa_sample *sample,
				int family)
{
	char address[INET6_ADDRSTRLEN];
	const uint8_t *bytes;
	size_t size;

	if (argument->operation != OPERATION_FIELD ||
	    pfa_sample_field_bytes(sample, argument->field, &bytes, &size, NULL) != PFA_OK ||
	    size != (family == AF_INET ? 4U : 16U) || !inet_ntop(family, bytes, address, sizeof address))
		return false;
	add_text(text, address);
	return true;
}

static bool add_function(struct trace_text *text, const pfa_sample *sample, uint64_t address, bool with_offset)
{
	const pfa_map *map = pfa_maps_find(pfa_session_kernel_maps(sample->session), address);
	const uint64_t offset = address - pfa_map_start(map) + pfa_map_offset(map);
	size_t count;

	if (!map || pfa_dso_resolve(pfa_map_dso(map), &offset, 1, 0, &count, NULL) != PFA_OK)
		return false;

	const pfa_frame *frame = pfa_dso_frame(pfa_map_dso(map), 0);

	if (frame->symbol)
		add_text(text, pfa_symbol_name(frame->symbol));
	if (frame->symbol && with_offset)
		add_hex(text, "+0x", frame->elf_address - pfa_symbol_address(frame->symbol));
	return frame->symbol;
}

/* The kernel takes the letters after %p as the kind of thing that is pointed at. */
static bool add_pointer(struct trace_text *text, const char **format, const struct expression *argument,
			const pfa_sample *sample)
{
	const char *kind = *format;
	uint64_t value;

	while (isalnum((unsigned char)**format))
		++*format;

	const size_t length = (size_t)(*format - kind);

	if (length == 2 && strncmp(kind, "I4", length) == 0)
		return add_network_address(text, argument, sample, AF_INET);
	if (length == 3 && strncmp(kind, "I6c", length) == 0)
		return add_network_address(text, argument, sample, AF_INET6);
	if (length > 1 || (length == 1 && !strchr("sSfFxK", *kind)) || !expression_evaluate(argument, sample, &value))
		return false;
	if (length == 1 && strchr("sSfF", *kind) && add_function(text, sample, value, *kind == 'S' || *kind == 'F'))
		return true;
	if (value == 0)
		add_text(text, "(nil)");
	else
		add_hex(text, "0x", value);
	return true;
}

/* A width or a precision, which for a star is the next argument. */
static bool read_size(const char **format, const struct expression **argument, const pfa_sample *sample, size_t *size)
{
	uint64_t value = 0;

	if (**format == '*') {
		if (!*argument || !expression_evaluate(*argument, sample, &value))
			return false;
		*argument = (*argument)->next;
		++*format;
	}
	for (; value <= WIDEST && isdigit((unsigned char)**format); ++*format)
		value = 10 * value + (uint64_t)(**format - '0');
	*size = (size_t)value;
	return value <= WIDEST;
}

static bool read_conversion(const char **format, const struct expression **argument, const pfa_sample *sample,
			    struct conversion *conversion)
{
	*conversion = (struct conversion){.bits = 32};
	for (; **format == '-' || **format == '0' || **format == '#'; ++*format) {
		conversion->is_left |= **format == '-';
		conversion->has_zeros |= **format == '0';
		conversion->has_prefix |= **format == '#';
	}
	if (!read_size(format, argument, sample, &conversion->width))
		return false;
	conversion->has_precision = **format == '.';
	*format += conversion->has_precision;
	if (conversion->has_precision && !read_size(format, argument, sample, &conversion->precision))
		return false;
	for (; **format && strchr("hlLzZt", **format); ++*format)
		conversion->bits = **format != 'h' ? 64 : conversion->bits == 16 ? 8 : 16;
	return **format && *argument;
}

/* Moves both past one conversion. */
static bool add_conversion(struct trace_text *text, const char **format, const struct expression **arguments,
			   const pfa_sample *sample)
{
	const size_t start = text->length;
	struct conversion conversion;
	uint64_t value;

	if (!read_conversion(format, arguments, sample, &conversion))
		return false;

	const struct expression *argument = *arguments;
	const char letter = *(*format)++;

	*arguments = argument->next;
	if (letter == 's') {
		if (!add_string(text, argument, sample))
			return false;
		if (conversion.has_precision && text->length - start > conversion.precision)
			text->length = start + conversion.precision;
	} else if (letter == 'p') {
		if (!add_pointer(text, format, argument, sample))
			return false;
	} else if (!strchr("cdiuxXo", letter) || !expression_evaluate(argument, sample, &value)) {
		return false;
	} else if (letter == 'c') {
		add_chars(text, &(char){(char)value}, (char)value != '\0');
	} else {
		add_integer(text, &conversion, letter, value);
	}
	if (conversion.width > 0)
		pad(text, start, conversion.is_left ? text->length : start, conversion.width, ' ');
	return text->added <= LONGEST_RESULT;
}

static const struct print_format *format_of(struct trace_text *text, const pfa_event *event)
{
	if (event->index >= text->format_count) {
		const size_t count = 2 * (size_t)event->index + 1;

		text->formats = must_have(reallocarray(text->formats, count, sizeof *text->formats));
		memset(text->formats + text->format_count, 0, (count - text->format_count) * sizeof *text->formats);
		text->format_count = count;
	}

	struct parsed_format *parsed = &text->formats[event->index];
	const char *source = parsed->is_parsed ? NULL : pfa_event_print_format(event);

	parsed->is_parsed = true;
	if (source && text->parsed_bytes < MOST_PARSED_BYTES) {
		text->parsed_bytes += strlen(source);
		parsed->format = print_format_parse(source, event);
	}
	return &parsed->format;
}

const char *trace_text_of(struct trace_text *text, const pfa_sample *sample)
{
	const struct expression *items = format_of(text, sample->event)->items;

	if (!items)
		return NULL;

	const struct expression *arguments = items->next;

	text->length = text->added = 0;
	for (const char *format = items->string; *format;) {
		const size_t plain = format[0] == '%' && format[1] == '%' ? 1 : strcspn(format, "%");

		add_chars(text, format, plain);
		format += plain + (*format == '%');
		if (plain == 0 && !add_conversion(text, &format, &arguments, sample))
			return NULL;
	}
	if (text->length > 0 && text->chars[text->length - 1] == '\n')
		text->length--;
	*extend(text, 0) = '\0';
	return text->chars;
}
