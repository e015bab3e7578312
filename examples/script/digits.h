/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_SCRIPT_DIGITS_H
#define PFA_EXAMPLES_SCRIPT_DIGITS_H

#include <stdint.h>
#include <string.h>

/*
 * Number formatting for the lines that are written millions of times, where printf() would take most of the time.
 * Each put function writes at `at` and returns the end of what it wrote. It may scribble on up to 32 bytes after that.
 */

#define PUT_LITERAL(at, literal) put_chars(at, "" literal, sizeof(literal) - 1)

static inline char *put_chars(char *at, const char *chars, size_t count)
{
	memcpy(at, chars, count);
	return at + count;
}

/* The spaces that fill `used` columns up to `width`, which is at most 32. */
static inline char *put_padding(char *at, size_t used, size_t width)
{
	memset(at, ' ', 32);
	return at + (used < width ? width - used : 0);
}

static inline unsigned hex_length(uint64_t number)
{
	return 16 - (unsigned)__builtin_clzll(number | 1) / 4;
}

#define HEX_PAIRS_FROM(digit)                                                                                          \
	digit "0" digit "1" digit "2" digit "3" digit "4" digit "5" digit "6" digit "7" digit "8" digit "9" digit      \
	      "a" digit "b" digit "c" digit "d" digit "e" digit "f"

/* The digits of the highest 16 bits. */
static inline void store_four_hex_digits(char *at, uint64_t number)
{
	static const char pairs[] = HEX_PAIRS_FROM("0") HEX_PAIRS_FROM("1") HEX_PAIRS_FROM("2") HEX_PAIRS_FROM("3")
		HEX_PAIRS_FROM("4") HEX_PAIRS_FROM("5") HEX_PAIRS_FROM("6") HEX_PAIRS_FROM("7") HEX_PAIRS_FROM("8")
			HEX_PAIRS_FROM("9") HEX_PAIRS_FROM("a") HEX_PAIRS_FROM("b") HEX_PAIRS_FROM("c")
				HEX_PAIRS_FROM("d") HEX_PAIRS_FROM("e") HEX_PAIRS_FROM("f");

	memcpy(at, pairs + 2 * (number >> 56), 2);
	memcpy(at + 2, pairs + 2 * (number >> 48 & 0xff), 2);
}

/* As "%x". */
static inline char *put_hex(char *at, uint64_t number)
{
	const unsigned length = hex_length(number);
	const uint64_t leading = number << (64 - 4 * length);

	store_four_hex_digits(at, leading);
	if (length > 4) {
		store_four_hex_digits(at + 4, leading << 16);
		store_four_hex_digits(at + 8, leading << 32);
		store_four_hex_digits(at + 12, leading << 48);
	}
	return at + length;
}

/* As "%16x". */
static inline char *put_hex_column(char *at, uint64_t number)
{
	memset(at, ' ', 16);
	return put_hex(at + 16 - hex_length(number), number);
}

static inline unsigned decimal_length(uint64_t number)
{
	static const uint64_t powers[] = {0,
					  10,
					  100,
					  1000,
					  10000,
					  100000,
					  1000000,
					  10000000,
					  100000000,
					  1000000000,
					  10000000000,
					  100000000000,
					  1000000000000,
					  10000000000000,
					  100000000000000,
					  1000000000000000,
					  10000000000000000,
					  100000000000000000,
					  1000000000000000000,
					  10000000000000000000U};
	/* 1233 / 4096 is just under log10(2), so the estimate is right or one short. */
	const unsigned estimate = (64 - (unsigned)__builtin_clzll(number | 1)) * 1233 / 4096;

	return estimate + (number >= powers[estimate]);
}

/* The last `length` decimal digits, with leading zeros. */
static inline char *put_digits(char *at, uint64_t number, unsigned length)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233"
				    "34353637383940414243444546474849505152535455565758596061626364656667"
				    "6869707172737475767778798081828384858687888990919293949596979899";
	unsigned left = length;

	for (; number > UINT32_MAX && left >= 2; left -= 2, number /= 100)
		memcpy(at + left - 2, pairs + 2 * (number % 100), 2);

	/* Division is much cheaper in 32 bits. */
	uint32_t rest = (uint32_t)(number > UINT32_MAX ? number % 10 : number);

	for (; left >= 2; left -= 2, rest /= 100)
		memcpy(at + left - 2, pairs + 2 * (size_t)(rest % 100), 2);
	if (left > 0)
		*at = (char)('0' + rest % 10);
	return at + length;
}

/* As "%u". */
static inline char *put_decimal(char *at, uint64_t number)
{
	return put_digits(at, number, decimal_length(number));
}

/* As "%*u". */
static inline char *put_decimal_column(char *at, uint64_t number, size_t width)
{
	const unsigned length = decimal_length(number);

	return put_digits(put_padding(at, length, width), number, length);
}

/* As "%d". */
static inline char *put_signed(char *at, int64_t number)
{
	*at = '-';
	return number < 0 ? put_decimal(at + 1, -(uint64_t)number) : put_decimal(at, (uint64_t)number);
}

/* As "[%03u]". */
static inline char *put_cpu(char *at, uint32_t cpu)
{
	at = PUT_LITERAL(at, "[");
	at = cpu < 1000 ? put_digits(at, cpu, 3) : put_decimal(at, cpu);
	return PUT_LITERAL(at, "]");
}

#endif
