/* SPDX-License-Identifier: MIT */
#ifndef PFA_SYMTAB_SYMBOL_TABLE_H
#define PFA_SYMTAB_SYMBOL_TABLE_H

#include "base/memory.h"

enum { MOST_SYMBOLS = 1 << 26 };

/* Among aliases, the higher wins. */
enum symbol_rank { RANK_WEAK, RANK_LOCAL, RANK_GLOBAL, RANK_TYPED = 4 };

struct symbol_entry {
	uint64_t address;
	const char *name;
	uint32_t size;
	uint8_t rank;
	bool sizeless; /* `size` is only how far it may reach. */
};

/*
 * Names by address, which is what every symbol format is loaded into. Fill it, finish it, then look up: it never
 * changes after that. A zeroed one is empty. The contexts here are only for allocation; see files/outcome.h.
 */
struct symbol_table {
	ARRAY(struct symbol_entry) entries;
	ARRAY(char *) string_tables;
	struct arena names;
	/* Of disjoint ranges, in order. Each reaches up to the next, and the last is a gap. UINT64_MAX pads the end. */
	uint64_t *starts;
	uint32_t *owners; /* For each range, the first entry of its innermost symbol. */
	size_t range_count;
	/* The range that each equal slice of the addresses starts in. Two more give the last. NULL without ranges. */
	uint32_t *slices;
	size_t slice_count;
	unsigned slice_shift;
};

/* The name must live in the table. False if memory ran out or the table is full. */
static inline bool symbol_table_add(pfa_context *context, struct symbol_table *table, struct symbol_entry entry)
{
	return table->entries.count < MOST_SYMBOLS && array_append(context, &table->entries, entry);
}

/* Takes over `strings`, also when it fails. */
bool symbol_table_own(pfa_context *context, struct symbol_table *table, char *strings);

void symbol_table_finish(pfa_context *context, struct symbol_table *table);

/* The slice of an address, in a table that has slices. All addresses outside the table share one. */
ALWAYS_INLINE const uint32_t *symbol_table_slice(const struct symbol_table *table, uint64_t address)
{
	const uint64_t below = -(uint64_t)(address < table->starts[0]);
	const uint64_t index = (address - table->starts[0]) >> table->slice_shift | below;

	return &table->slices[MIN(index, table->slice_count)];
}

enum { RANGES_COMPARED_AT_ONCE = 4 };

/* The number of the range that holds an address of that slice. Few slices have so many that they need a search. */
ALWAYS_INLINE size_t symbol_table_range(const struct symbol_table *table, const uint32_t *slice, uint64_t address)
{
	const uint64_t *starts = table->starts;
	size_t range = slice[0];

	if (LIKELY(address < starts[range + RANGES_COMPARED_AT_ONCE]))
		return range + (starts[range + 1] <= address) + (starts[range + 2] <= address) +
		       (starts[range + 3] <= address);
	for (size_t count = slice[1] - range + 1; count > 1; count -= count / 2)
		range += starts[range + count / 2] <= address ? count / 2 : 0;
	return range;
}

/* The innermost symbol of a range, or NULL for a gap. */
const struct symbol_entry *symbol_table_owner(const struct symbol_table *table, size_t range);

/* The innermost symbol that covers an address, or NULL. Its aliases follow it. */
const struct symbol_entry *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* The name that perf would choose among that symbol and its aliases. */
const char *symbol_table_best_name(pfa_context *context, const struct symbol_table *table,
				   const struct symbol_entry *first);

/* Searches all entries. NULL if there is none of that name. */
const struct symbol_entry *symbol_table_named(const struct symbol_table *table, const char *name);

void symbol_table_exit(struct symbol_table *table);

#endif
