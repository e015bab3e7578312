/* SPDX-License-Identifier: MIT */
#include <perfanalysis/common.h>
#include <stdbool.h>
#include <string.h>

/*
 * The length of the UTF-8 character at `bytes`, or 0 if it is malformed. The C library's decoder follows the
 * host's locale, which a library must neither depend on nor change.
 */
static size_t decode(const uint8_t *bytes, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));

	*character = bytes[0] & (0x7fU >> length);
	if (length == 0)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (bytes[i] & 0x3fU);
	}

	bool surrogate = *character >= 0xd800 && *character <= 0xdfff;

	return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t character)
{
	bool breaks_line_or_direction =
		(character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
	bool forbidden_in_xml = character == 0xfffe || character == 0xffff;

	return character < 0x20 || (character >= 0x7f && character < 0xa0) || breaks_line_or_direction ||
	       forbidden_in_xml;
}

size_t pfa_text_escape(const char *text, uint32_t flags, char *buffer, size_t capacity)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *next = (const uint8_t *)(text ? text : "");
	size_t total = 0, written = 0;

	if (!buffer)
		capacity = 0;
	/* Nearly every name is printable ASCII throughout. */
	while (next[total] >= ' ' && next[total] <= '~')
		total++;
	if (capacity > 0) {
		written = total < capacity ? total : capacity - 1;
		memcpy(buffer, next, written);
	}
	for (next += total; *next;) {
		uint32_t character;
		size_t length = decode(next, &character);
		bool plain = length > 0 && ((flags & PFA_ESCAPE_KEEP_CONTROLS) || !is_control(character));
		const char escaped[] = {'\\', 'x', digits[*next >> 4], digits[*next & 15]};
		const char *piece = plain ? (const char *)next : escaped;
		size_t piece_length = plain ? length : sizeof escaped;

		total += piece_length;
		for (size_t i = 0; total < capacity && i < piece_length; i++)
			buffer[written++] = piece[i];
		next += plain ? length : 1;
	}
	if (capacity > 0)
		buffer[written] = '\0';
	return total;
}
