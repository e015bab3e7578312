/* SPDX-License-Identifier: MIT */
#include "base/table.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 8, SLOTS_AHEAD = 24 };

const char hash_seed = 1;

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t hash = hash_number(size);

	for (; size >= sizeof hash; size -= sizeof hash, next += sizeof hash) {
		uint64_t word;

		memcpy(&word, next, sizeof word);
		hash = hash_number(hash + word);
	}

	uint64_t rest = 0;

	for (size_t i = 0; i < size; i++)
		rest = rest << 8 | next[i];
	return hash_number(hash + rest);
}

static void put_in_free_slot(struct table *table, struct table_slot entry)
{
	size_t mask = table->capacity - 1, i = (size_t)entry.hash & mask;

	while (table->slots[i].item)
		i = (i + 1) & mask;
	table->slots[i] = entry;
}

static bool resize(pfa_context *context, struct table *table, size_t capacity)
{
	struct table resized = {allocate_slots(context, capacity, sizeof *resized.slots), table->count, capacity};

	if (!resized.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->slots[i].item)
			put_in_free_slot(&resized, table->slots[i]);
	}
	free(table->slots);
	*table = resized;
	return true;
}

bool table_insert(pfa_context *context, struct table *table, uint64_t hash, void *item)
{
	if (table->count >= table->capacity - table->capacity / 4 &&
	    !resize(context, table, MAX(2 * table->capacity, SMALLEST_CAPACITY)))
		return false;
	put_in_free_slot(table, (struct table_slot){hash, item});
	table->count++;
	return true;
}

/* Later entries of the cluster move back into the hole, so that no probe stops short of them. */
static void empty_slot(struct table *table, size_t hole)
{
	size_t mask = table->capacity - 1;

	for (size_t i = (hole + 1) & mask; table->slots[i].item; i = (i + 1) & mask) {
		if (((i - (size_t)table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].item = NULL;
	table->count--;
}

bool table_insert_sparse(pfa_context *context, struct table *table, uint64_t hash, void *item)
{
	enum { FEWEST_SPARSE_ITEMS = 12, LARGEST_SPARSE_CAPACITY = 4096 };
	const bool wants_room = table->count >= MAX(table->capacity / 8, FEWEST_SPARSE_ITEMS) &&
				table->capacity < LARGEST_SPARSE_CAPACITY;

	return (!wants_room || resize(context, table, 2 * table->capacity)) && table_insert(context, table, hash, item);
}

void table_remove(struct table *table, uint64_t hash, const void *item)
{
	size_t mask = table->capacity - 1;

	if (!table->slots)
		return;
	for (size_t i = (size_t)hash & mask; table->slots[i].item; i = (i + 1) & mask) {
		if (table->slots[i].item == item) {
			empty_slot(table, i);
			return;
		}
	}
}

void *table_next(const struct table *table, size_t *position)
{
	while (*position < table->capacity) {
		void *item = table->slots[(*position)++].item;
		const void *later = table->slots[(*position + SLOTS_AHEAD) & (table->capacity - 1)].item;

		/* Items lie in another order than their slots, so each would miss the processor's cache. */
		prefetch(later);
		if (item)
			return item;
	}
	return NULL;
}

void table_remove_if(struct table *table, bool (*release)(void *item, void *user), void *user)
{
	size_t start = 0;

	if (!table->slots)
		return;
	/* From a free slot on, no entry that was already seen can move back into a hole. */
	while (table->slots[start].item)
		start++;
	for (size_t step = 1; step < table->capacity; step++) {
		size_t i = (start + step) & (table->capacity - 1);

		while (table->slots[i].item && release(table->slots[i].item, user))
			empty_slot(table, i);
	}
	/* A table that cannot shrink still works, so the context is not told. */
	if (table->capacity > SMALLEST_CAPACITY && table->count < table->capacity / 8)
		resize(NULL, table, table->capacity / 2);
}

void table_exit(struct table *table)
{
	free(table->slots);
	*table = (struct table){0};
}
