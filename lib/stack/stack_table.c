/* SPDX-License-Identifier: MIT */
#include "stack/stack_table.h"

/* Three quarters of a power of two, which is as many as the table of fingerprints takes before it doubles. */
enum { FEWEST_STACKS_TO_TRIM = 3 << 18 };

struct stack_table *stack_table_new(pfa_context *context)
{
	struct stack_table *table = allocate(context, sizeof *table);

	if (!table)
		return NULL;
	refcount_init(&table->refs, "stack table");
	table->context = pfa_context_get(context);
	table->count_to_trim = FEWEST_STACKS_TO_TRIM;
	return table;
}

struct stack_table *stack_table_get(struct stack_table *table)
{
	if (table)
		refcount_take(&table->refs);
	return table;
}

void stack_table_put(struct stack_table *table)
{
	if (!table || !refcount_drop(&table->refs))
		return;
	fingerprint_table_exit(&table->indexes);
	free(table->holders.items);
	free(table->kept_ids.items);
	free(table->blocks.items);
	pfa_context_put(table->context);
	free(table);
}

ALWAYS_INLINE uint64_t id_at(const struct stack_table *table, size_t index)
{
	return UNLIKELY(index < table->kept_ids.count)
		       ? table->kept_ids.items[index]
		       : table->blocks.items[index / IDS_PER_BLOCK].first_id + index % IDS_PER_BLOCK;
}

ALWAYS_INLINE uint64_t bit_of(size_t index)
{
	return UINT64_C(1) << index % IDS_PER_BLOCK;
}

static struct id_block new_block(pfa_context *context)
{
	return (struct id_block){.first_id = context_new_ids(context, IDS_PER_BLOCK)};
}

static uint64_t add_stack(struct stack_table *table, struct fingerprint print)
{
	pfa_context *context = table->context;
	const size_t index = table->holders.count;

	if ((index / IDS_PER_BLOCK == table->blocks.count &&
	     !array_append(context, &table->blocks, new_block(context))) ||
	    !array_reserve(context, &table->holders, index + 1) ||
	    !fingerprint_table_insert(context, &table->indexes, print, index))
		return 0;
	table->holders.items[table->holders.count++] = 0;
	return id_at(table, index);
}

uint64_t stack_table_identify(struct stack_table *table, struct fingerprint print)
{
	const uint32_t index = fingerprint_table_find(&table->indexes, print);

	table->id_was_requested = true;
	if (index == NO_INDEX)
		return add_stack(table, print);
	table->blocks.items[index / IDS_PER_BLOCK].recurred |= bit_of(index);
	return id_at(table, index);
}

void stack_table_count_holder(struct stack_table *table, struct fingerprint print, int change)
{
	const uint32_t index = fingerprint_table_find(&table->indexes, print);

	if (index != NO_INDEX && table->holders.items[index] != UINT32_MAX)
		table->holders.items[index] += (uint32_t)change;
}

/* Gives the stacks that stay their new indexes, and returns their number. */
static size_t choose_kept(const struct stack_table *table, bool spares_recurring, uint32_t *new_indexes)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < table->holders.count; i++) {
		const bool recurred = table->blocks.items[i / IDS_PER_BLOCK].recurred & bit_of(i);

		new_indexes[i] = table->holders.items[i] > 0 || (spares_recurring && recurred) ? kept++ : NO_INDEX;
	}
	return kept;
}

/* Forgetting can be left undone, so the context is not told of a failure. */
static void forget_unheld(struct stack_table *table, bool spares_recurring)
{
	const size_t count = table->holders.count;
	uint32_t *new_indexes = count > 0 ? allocate_uninitialised(NULL, count * sizeof *new_indexes) : NULL;
	const size_t kept = new_indexes ? choose_kept(table, spares_recurring, new_indexes) : 0;

	if (!new_indexes || !array_reserve(NULL, &table->kept_ids, kept)) {
		free(new_indexes);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (new_indexes[i] == NO_INDEX)
			continue;
		table->kept_ids.items[new_indexes[i]] = id_at(table, i);
		table->holders.items[new_indexes[i]] = table->holders.items[i];
	}
	table->holders.count = table->kept_ids.count = kept;
	table->blocks.count = (kept + IDS_PER_BLOCK - 1) / IDS_PER_BLOCK;
	for (size_t i = 0; i < table->blocks.count; i++)
		table->blocks.items[i].recurred = 0;
	/* New stacks fill up the last block, and must not get the ids that it gave before. */
	if (kept % IDS_PER_BLOCK != 0)
		table->blocks.items[kept / IDS_PER_BLOCK] = new_block(table->context);
	fingerprint_table_renumber(&table->indexes, new_indexes);
	free(new_indexes);
}

void stack_table_sweep(struct stack_table *table)
{
	forget_unheld(table, false);
}

void stack_table_trim(struct stack_table *table)
{
	if (LIKELY(table->holders.count < table->count_to_trim))
		return;
	forget_unheld(table, true);
	table->count_to_trim = MAX(2 * table->holders.count, FEWEST_STACKS_TO_TRIM);
}
