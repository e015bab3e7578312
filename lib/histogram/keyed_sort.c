/* SPDX-License-Identifier: MIT */
#include "histogram/keyed_sort.h"

#include "base/compiler.h"

#include <string.h>

enum { MOST_FOR_INSERTION = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_insertion(struct keyed_index *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct keyed_index item = items[i];
		size_t hole = i;

		for (; hole > 0 && items[hole - 1].key > item.key; hole--)
			items[hole] = items[hole - 1];
		items[hole] = item;
	}
}

/* A radix sort from the highest bit in which keys differ. */
/* NOLINTNEXTLINE(misc-no-recursion): each level takes a digit, so there are at most eight. */
void sort_by_key(struct keyed_index *items, struct keyed_index *spare, size_t count)
{
	uint64_t differing_bits = 0;

	if (count <= MOST_FOR_INSERTION) {
		sort_by_insertion(items, count);
		return;
	}
	for (size_t i = 1; i < count; i++)
		differing_bits |= items[i].key ^ items[0].key;
	if (differing_bits == 0)
		return;

	const int shift = MAX(64 - DIGIT_BITS - __builtin_clzll(differing_bits), 0);
	uint32_t next[DIGITS] = {0};

	for (size_t i = 0; i < count; i++)
		next[(items[i].key >> shift) % DIGITS]++;
	for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
		const uint32_t size = next[digit];

		next[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		spare[next[(items[i].key >> shift) % DIGITS]++] = items[i];
	memcpy(items, spare, count * sizeof *items);
	for (uint32_t digit = 0, start = 0; digit < DIGITS; start = next[digit++]) {
		if (next[digit] - start > 1)
			sort_by_key(items + start, spare, next[digit] - start);
	}
}
