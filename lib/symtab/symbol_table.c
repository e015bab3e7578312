/* SPDX-License-Identifier: MIT */
#include "symtab/symbol_table.h"

#include "base/text.h"
#include "symtab/demangle.h"

#include <string.h>

#define NO_OWNER UINT32_MAX

enum { RADIX_BITS = 11, RADIX = 1 << RADIX_BITS, SLICES_PER_RANGE = 2, MOST_ALIASES = 4096 };

bool symbol_table_own(pfa_context *context, struct symbol_table *table, char *strings)
{
	if (strings && array_append(context, &table->string_tables, strings))
		return true;
	free(strings);
	return false;
}

static void radix_pass(const struct symbol_entry *from, struct symbol_entry *to, size_t count, unsigned shift)
{
	uint32_t positions[RADIX] = {0}, total = 0;

	for (size_t i = 0; i < count; i++)
		positions[(from[i].address >> shift) % RADIX]++;
	for (size_t digit = 0; digit < RADIX; digit++) {
		total += positions[digit];
		positions[digit] = total - positions[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[positions[(from[i].address >> shift) % RADIX]++] = from[i];
}

/* Stable, because the order of the file decides among aliases. */
static bool sort_by_address(pfa_context *context, struct symbol_table *table)
{
	size_t count = table->entries.count;
	struct symbol_entry *entries = table->entries.items;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= entries[i].address ^ entries[0].address;
		sorted &= entries[i - 1].address <= entries[i].address;
	}
	if (sorted)
		return true;

	struct symbol_entry *spare = allocate_uninitialised(context, count * sizeof *spare);

	if (!spare)
		return false;
	for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
		if ((varying >> shift) % RADIX == 0)
			continue;

		struct symbol_entry *from = entries;

		radix_pass(from, spare, count, shift);
		entries = spare;
		spare = from;
	}
	free(spare);
	table->entries.items = entries;
	table->entries.capacity = count;
	return true;
}

static int compare_longest_first(const void *left_item, const void *right_item)
{
	const struct symbol_entry *left = left_item, *right = right_item;

	return left->size != right->size ? COMPARE(right->size, left->size) : COMPARE(left->name, right->name);
}

/*
 * Leaves the entries that start at one address ordered from the outermost in, with size 0 for those to ignore.
 * Sizeless ones lose to any with a size and, as in perf, to the last of their kind, which reaches up to `room`.
 */
static void resolve_sizes(struct symbol_entry *entries, size_t count, uint64_t room)
{
	bool any_sized = false, ordered = true;

	for (size_t i = 0; i < count; i++)
		any_sized |= !entries[i].sizeless;
	for (size_t i = 0; i < count; i++) {
		if (entries[i].sizeless)
			entries[i].size = any_sized || i + 1 < count ? 0 : (uint32_t)MIN(entries[i].size, room);
		entries[i].size = (uint32_t)MIN(entries[i].size, UINT64_MAX - entries[i].address);
		ordered &= i == 0 || entries[i - 1].size >= entries[i].size;
	}
	if (!ordered && any_sized)
		sort_items(entries, count, sizeof *entries, compare_longest_first);
}

static uint64_t end_of(const struct symbol_entry *entry)
{
	return entry->address + entry->size;
}

/* The symbols that cover the address reached so far, outermost first. */
struct nesting {
	struct symbol_table *table;
	ARRAY(uint32_t) open;
};

static const struct symbol_entry *innermost(const struct nesting *nesting)
{
	return nesting->open.count ? &nesting->table->entries.items[nesting->open.items[nesting->open.count - 1]]
				   : NULL;
}

static void begin_range(struct nesting *nesting, uint64_t start)
{
	struct symbol_table *table = nesting->table;
	uint32_t owner = nesting->open.count ? nesting->open.items[nesting->open.count - 1] : NO_OWNER;

	if (table->range_count == 0 || table->starts[table->range_count - 1] != start)
		table->range_count++;
	table->starts[table->range_count - 1] = start;
	table->owners[table->range_count - 1] = owner;
}

static void close_up_to(struct nesting *nesting, uint64_t address)
{
	for (const struct symbol_entry *entry; (entry = innermost(nesting)) && end_of(entry) <= address;) {
		uint64_t end = end_of(entry);

		while ((entry = innermost(nesting)) && end_of(entry) <= end)
			nesting->open.count--;
		begin_range(nesting, end);
	}
}

/* Takes the symbols from `first` on that neither nest nor have aliases, as most do. Returns the first other one. */
static size_t add_lone_symbols(struct symbol_table *table, size_t first)
{
	struct symbol_entry *const entries = table->entries.items;
	uint64_t *const starts = table->starts;
	uint32_t *const owners = table->owners;
	size_t ranges = table->range_count;

	for (; ranges > 0 && first + 1 < table->entries.count; first++) {
		struct symbol_entry *entry = &entries[first];
		const uint64_t room = entry[1].address - entry->address;

		if (room == 0 || entry->size == 0 || (entry->size > room && !entry->sizeless))
			break;
		entry->size = (uint32_t)MIN(entry->size, room);
		/* The gap after the symbol before can be empty. */
		ranges -= starts[ranges - 1] == entry->address;
		starts[ranges] = entry->address;
		owners[ranges++] = (uint32_t)first;
		starts[ranges] = end_of(entry);
		owners[ranges++] = NO_OWNER;
	}
	table->range_count = ranges;
	return first;
}

static void flatten(pfa_context *context, struct symbol_table *table)
{
	struct symbol_entry *entries = table->entries.items;
	size_t count = table->entries.count;
	struct nesting nesting = {.table = table};

	for (size_t first = 0, next; first < count; first = next) {
		close_up_to(&nesting, entries[first].address);
		if (nesting.open.count == 0)
			first = add_lone_symbols(table, first);

		const uint64_t address = entries[first].address;

		for (next = first + 1; next < count && entries[next].address == address;)
			next++;

		const struct symbol_entry *outer = innermost(&nesting);
		uint64_t limit = next < count ? entries[next].address : UINT64_MAX;

		resolve_sizes(entries + first, next - first, (outer ? MIN(limit, end_of(outer)) : limit) - address);
		for (size_t i = first; i < next; i++) {
			if (entries[i].size > 0 && (i == first || entries[i].size != entries[i - 1].size) &&
			    array_append(context, &nesting.open, (uint32_t)i))
				begin_range(&nesting, address);
		}
	}
	close_up_to(&nesting, UINT64_MAX);
	free(nesting.open.items);
}

static void make_slices(pfa_context *context, struct symbol_table *table)
{
	uint64_t span = table->starts[table->range_count - 1] - table->starts[0];

	while (table->slice_shift < 63 && span >> table->slice_shift > table->range_count * SLICES_PER_RANGE)
		table->slice_shift++;

	const size_t count = (size_t)(span >> table->slice_shift) + 1, last = table->range_count - 1;
	const uint64_t rounding = (UINT64_C(1) << table->slice_shift) - 1;
	uint32_t *slices = allocate_slots(context, count + 2, sizeof *slices);

	if (!slices)
		return;
	/* Each range marks the first slice that does not start before it, and unmarked slices repeat the one before. */
	for (size_t range = 1; range <= last; range++) {
		const uint64_t distance = table->starts[range] - table->starts[0];

		slices[(distance >> table->slice_shift) + ((distance & rounding) != 0)] = (uint32_t)range;
	}
	for (size_t i = 1; i < count + 2; i++)
		slices[i] = MAX(slices[i], slices[i - 1]);
	for (size_t i = 1; i <= RANGES_COMPARED_AT_ONCE; i++)
		table->starts[last + i] = UINT64_MAX;
	table->slices = slices;
	table->slice_count = count;
}

void symbol_table_finish(pfa_context *context, struct symbol_table *table)
{
	size_t most_ranges = 2 * table->entries.count;

	if (most_ranges == 0 || !sort_by_address(context, table))
		return;
	table->starts =
		allocate_uninitialised(context, (most_ranges + RANGES_COMPARED_AT_ONCE) * sizeof *table->starts);
	table->owners = allocate_uninitialised(context, most_ranges * sizeof *table->owners);
	if (!table->starts || !table->owners)
		return;
	flatten(context, table);
	if (table->range_count > 0)
		make_slices(context, table);
}

const struct symbol_entry *symbol_table_owner(const struct symbol_table *table, size_t range)
{
	return table->owners[range] == NO_OWNER ? NULL : &table->entries.items[table->owners[range]];
}

const struct symbol_entry *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	if (!table->slices)
		return NULL;
	return symbol_table_owner(table, symbol_table_range(table, symbol_table_slice(table, address), address));
}

static bool is_system_call_wrapper(const char *name)
{
	return starts_with(name, "SyS") || starts_with(name, "compat_SyS");
}

/* perf's preference among aliases of equal rank. */
static bool is_better_name(const char *name, const char *other)
{
	size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
	size_t length = strlen(name), other_length = strlen(other);

	if (underscores != other_underscores)
		return underscores < other_underscores;
	if (length != other_length)
		return length > other_length;
	return is_system_call_wrapper(other) && !is_system_call_wrapper(name);
}

static bool is_better_alias(pfa_context *context, const struct symbol_entry *alias, const struct symbol_entry *other)
{
	if (alias->rank != other->rank)
		return alias->rank > other->rank;

	char *name = demangle(context, alias->name), *other_name = demangle(context, other->name);
	const bool is_better = is_better_name(name ? name : alias->name, other_name ? other_name : other->name);

	free(name);
	free(other_name);
	return is_better;
}

const char *symbol_table_best_name(pfa_context *context, const struct symbol_table *table,
				   const struct symbol_entry *first)
{
	size_t left = table->entries.count - (size_t)(first - table->entries.items);
	const struct symbol_entry *end = first + MIN(left, MOST_ALIASES), *best = first;

	for (const struct symbol_entry *alias = first + 1;
	     alias < end && alias->address == first->address && alias->size == first->size; alias++) {
		if (is_better_alias(context, alias, best))
			best = alias;
	}
	return best->name;
}

const struct symbol_entry *symbol_table_named(const struct symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->entries.count; i++) {
		if (strcmp(table->entries.items[i].name, name) == 0)
			return &table->entries.items[i];
	}
	return NULL;
}

void symbol_table_exit(struct symbol_table *table)
{
	for (size_t i = 0; i < table->string_tables.count; i++)
		free(table->string_tables.items[i]);
	free(table->string_tables.items);
	free(table->entries.items);
	free(table->starts);
	free(table->owners);
	free(table->slices);
	arena_exit(&table->names);
	*table = (struct symbol_table){0};
}
