/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_TABLE_H
#define PFA_BASE_TABLE_H

#include "base/memory.h"

/*
 * A hash table of pointers, with linear probing. A zeroed one is empty. Hashes differ from run to run, so that an
 * input cannot be made to collide: sort whatever is shown to a caller.
 */
struct table_slot {
	uint64_t hash;
	void *item;
};

struct table {
	struct table_slot *slots;
	size_t count, capacity;
};

/* Its address, which the loader randomises, seeds every hash. */
extern const char hash_seed;

/* One to one, and unlike the hashes the same in every run. */
ALWAYS_INLINE uint64_t mix_bits(uint64_t number)
{
	number *= UINT64_C(0x9e3779b97f4a7c15);
	number = (number ^ (number >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return number ^ (number >> 32);
}

/* One to one: equal hashes mean equal numbers, so a table keyed by one number needs no comparison. */
ALWAYS_INLINE uint64_t hash_number(uint64_t number)
{
	return mix_bits(number ^ (uintptr_t)&hash_seed);
}

ALWAYS_INLINE uint64_t rotate_left(uint64_t word, unsigned bits)
{
	return word << bits | word >> (64 - bits);
}

/* One to one too, and cheaper. It needs no seed, as the loader has randomised the address. */
ALWAYS_INLINE uint64_t hash_pointer(const void *pointer)
{
	return rotate_left((uintptr_t)pointer * UINT64_C(0x9e3779b97f4a7c15), 24);
}

ALWAYS_INLINE uint64_t hash_pair(uint64_t first, uint64_t second)
{
	return hash_number(hash_number(first) + second);
}

uint64_t hash_bytes(const void *bytes, size_t size);

/* `matches` is NULL for tables keyed by hash_number() or hash_pointer(). */
ALWAYS_INLINE void *table_find(const struct table *table, uint64_t hash,
			       bool (*matches)(const void *item, const void *key), const void *key)
{
	if (UNLIKELY(!table->slots))
		return NULL;
	for (size_t i = (size_t)hash;; i++) {
		const struct table_slot *slot = &table->slots[i & (table->capacity - 1)];

		if (!slot->item || (slot->hash == hash && (!matches || matches(slot->item, key))))
			return slot->item;
	}
}

ALWAYS_INLINE void *table_find_number(const struct table *table, uint64_t number)
{
	return table_find(table, hash_number(number), NULL, NULL);
}

/* Hints that a lookup will follow. */
ALWAYS_INLINE void table_prefetch(const struct table *table, uint64_t hash)
{
	if (LIKELY(table->slots))
		prefetch(&table->slots[hash & (table->capacity - 1)]);
}

/* False if memory ran out. */
bool table_insert(pfa_context *context, struct table *table, uint64_t hash, void *item);
/* The same for a table that is read far more than written. While small it stays sparse, so that first probes hit. */
bool table_insert_sparse(pfa_context *context, struct table *table, uint64_t hash, void *item);
void table_remove(struct table *table, uint64_t hash, const void *item);

/* Walks the items, from a `position` of 0 until NULL. The table must not change meanwhile. */
void *table_next(const struct table *table, size_t *position);

/* Removes the items that `release` returns true for. It sees each item once and must not use the table. */
void table_remove_if(struct table *table, bool (*release)(void *item, void *user), void *user);

/* Releases the slots, not the items. */
void table_exit(struct table *table);

#endif
