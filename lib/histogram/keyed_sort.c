/* SPDX-License-Identifier: MIT */
#include "histogram/keyed_sort.h"

#include <string.h>

enum { MOST_FOR_INSERTION = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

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

static void sort_by_digit(const struct keyed_index *from, struct keyed_index *to, size_t count, int shift)
{
	uint32_t next[DIGITS] = {0};

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGITS]++;
	for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
		const uint32_t size = next[digit];

		next[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, which passes over the bits in which no two keys differ. */
void sort_by_key(struct keyed_index *items, struct keyed_index *spare, size_t count)
{
	struct keyed_index *from = items, *to = spare;
	uint64_t differing_bits = 0;

	if (count <= MOST_FOR_INSERTION) {
		sort_by_insertion(items, count);
		return;
	}
	for (size_t i = 1; i < count; i++)
		differing_bits |= items[i].key ^ items[0].key;
	while (differing_bits != 0) {
		const int shift = __builtin_ctzll(differing_bits);
		struct keyed_index *sorted = to;

		sort_by_digit(from, sorted, count, shift);
		differing_bits &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * sizeof *items);
}
