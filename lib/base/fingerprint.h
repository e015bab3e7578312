/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_FINGERPRINT_H
#define PFA_BASE_FINGERPRINT_H

#include "base/table.h"

/*
 * Seeded bits that stand for a sequence of words, such as a stack, so that a known one is found without keeping or
 * comparing it. A table tells 96 bits apart: among a billion sequences, two match by chance once in 10^11 runs.
 */
struct fingerprint {
	uint64_t hash, check;
};

/* A product's best bits are its highest. They end up as the lowest, which choose the slot. */
ALWAYS_INLINE struct fingerprint fingerprint_extend(struct fingerprint print, uint64_t word)
{
	return (struct fingerprint){rotate_left((print.hash ^ word) * UINT64_C(0x9e3779b97f4a7c15), 26),
				    rotate_left((print.check + word) * UINT64_C(0xc2b2ae3d27d4eb4f), 33)};
}

ALWAYS_INLINE struct fingerprint fingerprint_start(uint64_t word)
{
	const uint64_t seeded = hash_number(word);

	return (struct fingerprint){seeded, seeded};
}

#define NO_INDEX UINT32_MAX

/* Maps fingerprints to indexes into an array of its owner's. A zeroed one is empty. */
struct fingerprint_table {
	struct fingerprint_slot {
		uint64_t hash;
		uint32_t check;
		uint32_t index_plus_one; /* 0 in a free slot. */
	} * slots;
	size_t count, capacity;
};

/* NO_INDEX if it is absent. */
ALWAYS_INLINE uint32_t fingerprint_table_find(const struct fingerprint_table *table, struct fingerprint print)
{
	if (UNLIKELY(!table->slots))
		return NO_INDEX;
	for (size_t i = (size_t)print.hash;; i++) {
		const struct fingerprint_slot *slot = &table->slots[i & (table->capacity - 1)];

		if (slot->index_plus_one == 0 || (slot->hash == print.hash && slot->check == (uint32_t)print.check))
			return slot->index_plus_one - 1;
	}
}

ALWAYS_INLINE void fingerprint_table_prefetch(const struct fingerprint_table *table, struct fingerprint print)
{
	if (LIKELY(table->slots))
		prefetch(&table->slots[print.hash & (table->capacity - 1)]);
}

/* False if memory ran out, which an index of NO_INDEX or more counts as. */
bool fingerprint_table_insert(pfa_context *context, struct fingerprint_table *table, struct fingerprint print,
			      size_t index);

/* After the owner has compacted its array: each index becomes `new_indexes[index]`, or goes if that is NO_INDEX. */
void fingerprint_table_renumber(struct fingerprint_table *table, const uint32_t *new_indexes);

void fingerprint_table_exit(struct fingerprint_table *table);

#endif
