/* SPDX-License-Identifier: MIT */
/* Turns a histogram's counts into the tables that it lends. */
#include "histogram/sort.h"

#include "histogram/walk.h"

#include <perfanalysis/symbol.h>

enum { STACKS_AHEAD = 8, ROWS_AHEAD = 8 };

static bool rows_go_by_function(const pfa_histogram *histogram)
{
	const struct row_set *rows = &histogram->rows;

	return rows->keys.precision <= BY_FUNCTION && !(rows->inlines && histogram_shows_callers(histogram));
}

/*
 * For each site, the place whose rows it counts for. Where only functions matter to the rows that are shown, few
 * places stand for all, and no lines are read. NULL if memory ran out.
 */
static struct place **places_for_rows(pfa_histogram *histogram, bool by_function)
{
	const struct site *sites = histogram->stacks.sites.items;
	struct place **places = allocate_array(histogram->context, histogram->stacks.sites.count, sizeof *places);

	for (size_t i = 0; places && i < histogram->stacks.sites.count; i++)
		places[i] = by_function && sites[i].place ? place_of_function(sites[i].place) : sites[i].place;
	return places;
}

/* With stacks, rows are worked out from them: the work then grows with the distinct stacks, not with the samples. */
static void sum_stacks(pfa_histogram *histogram)
{
	const struct stack_store *store = &histogram->stacks;
	struct row_set *rows = &histogram->rows;
	const bool by_function = rows_go_by_function(histogram);
	/* Without a key of frames, every caller has the sample's own row. */
	const bool callers_have_rows = rows->keys.row_slots > 0;
	struct place **places = callers_have_rows ? places_for_rows(histogram, by_function) : NULL;
	size_t position = 0;

	if (callers_have_rows && !places)
		return;
	for (struct row *row; (row = table_next(&rows->rows, &position));)
		row->self = row->children = (struct weight){0};
	for (size_t i = 0; i < store->stacks.count; i++) {
		const struct stored_stack *stored = &store->stacks.items[i];
		const uint32_t *numbers = stack_store_numbers(store, i);
		const size_t length = callers_have_rows ? stack_store_length(store, i) : 0;
		const uint64_t stack = rows_new_stack(rows);

		if (i + STACKS_AHEAD < store->stacks.count)
			prefetch(stored[STACKS_AHEAD].row);
		weight_add(&stored->row->self, stored->weight);
		/* A precise event's address can lie outside its own chain. */
		rows_add_child(stored->row, stack, stored->weight);
		for (size_t frame = 0; frame < length; frame++) {
			if (by_function)
				rows_add_own(rows, stored->row->group, places[numbers[frame]], stack, stored->weight);
			else
				rows_add_caller(rows, stored->row->group, places[numbers[frame]], stack,
						stored->weight);
		}
		histogram->tables.items[stored->row->group->table]->sorted.public.stack_count++;
	}
	free(places);
}

static bool is_shown(const pfa_histogram *histogram, const struct row *row)
{
	return row->self.samples > 0 || (histogram_shows_callers(histogram) && row->children.samples > 0);
}

/* The weights are copied, so that most comparisons touch no row. */
struct ranked_row {
	uint64_t children_period, period;
	struct row *row;
};

static int compare_keys(const void *left_item, const void *right_item, void *user)
{
	const struct ranked_row *left = left_item, *right = right_item;
	const struct key_list *keys = user;
	int order = 0;

	for (const struct key *key = keys->keys; order == 0 && key < keys->keys + keys->count; key++)
		order = key_compare(key, row_value(left->row, key), row_value(right->row, key));
	return order;
}

static pfa_row public_row(const pfa_histogram *histogram, const struct row *row, const pfa_table *table)
{
	const struct key_list *keys = &histogram->rows.keys;
	const struct weight children = histogram->keeps_stacks || histogram->sums_children ? row->children : row->self;
	/* A decay rounds the children totals that were summed as samples came apart from the rows that they cover. */
	pfa_row result = {.samples = row->self.samples,
			  .period = row->self.period,
			  .children_samples = MIN(children.samples, table->samples),
			  .children_period = MIN(children.period, table->period),
			  .pid = -1,
			  .tid = -1,
			  .cpu = -1};

	for (const struct key *key = keys->keys; key < keys->keys + keys->count; key++) {
		if (key->type->fill_row)
			key->type->fill_row(row_value(row, key), &result);
	}
	result.flags = flags_of_function(result.dso, result.symbol);
	if (row->has_block_start && result.dso) {
		result.block_start = dso_elf_address(result.dso, row->block_start);
		result.flags |= PFA_ROW_HAS_BLOCK_START;
	}
	return result;
}

/* Counts what each table will have, and makes room for it. */
static bool prepare_tables(pfa_histogram *histogram)
{
	size_t position = 0;

	for (struct row *row; (row = table_next(&histogram->rows.rows, &position));) {
		pfa_table *table = &histogram->tables.items[row->group->table]->sorted.public;

		table->row_count += is_shown(histogram, row);
		table->samples = saturating_add(table->samples, row->self.samples);
		table->period = saturating_add(table->period, row->self.period);
	}
	for (size_t i = 0; i < histogram->tables.count; i++) {
		struct event_table *table = histogram->tables.items[i];
		struct sorted_table *sorted = &table->sorted;
		const size_t rows = (size_t)sorted->public.row_count, stacks = (size_t)sorted->public.stack_count;

		sorted->rows = allocate_array(histogram->context, rows, sizeof *sorted->rows);
		sorted->public_rows = allocate_array(histogram->context, rows, sizeof *sorted->public_rows);
		if (stacks > 0 && stacks == histogram->stacks.stacks.count) {
			histogram->table_of_all_stacks = sorted;
		} else if (stacks > 0) {
			sorted->stacks = allocate_array(histogram->context, stacks, sizeof *sorted->stacks);
			sorted->public.stack_count = 0;
		}
		sorted->name = text_get(table->name);
		sorted->public.event = table->name->chars;
		sorted->public.filtered_samples = table->filtered.samples;
		sorted->public.filtered_period = table->filtered.period;
		sorted->public.row_count = 0;
	}
	return !histogram->context->exhausted;
}

static void fill_tables(pfa_histogram *histogram)
{
	size_t position = 0;

	for (struct row *row; (row = table_next(&histogram->rows.rows, &position));) {
		struct sorted_table *sorted = &histogram->tables.items[row->group->table]->sorted;

		row->position = NO_INDEX;
		if (is_shown(histogram, row))
			sorted->rows[sorted->public.row_count++] = row;
	}
	for (size_t i = 0; !histogram->table_of_all_stacks && i < histogram->stacks.stacks.count; i++) {
		const struct stored_stack *stored = &histogram->stacks.stacks.items[i];
		struct sorted_table *sorted = &histogram->tables.items[stored->row->group->table]->sorted;

		sorted->stacks[sorted->public.stack_count++] = (struct sorted_stack){stored->weight, (uint32_t)i};
	}
}

/* Hints that the rows from `index` on will be read in turn, with their symbols and those symbols' names. */
static void prefetch_rows(const struct row_set *set, const struct ranked_row *ranked, size_t index, size_t count)
{
	const size_t slots = set->keys.row_slots;

	if (index + 3 * ROWS_AHEAD >= count)
		return;
	prefetch(ranked[index + 3 * ROWS_AHEAD].row);
	for (size_t slot = 0; slot < slots; slot++) {
		prefetch(&ranked[index + 3 * ROWS_AHEAD].row->values[slot].symbol);
		prefetch(ranked[index + 2 * ROWS_AHEAD].row->values[slot].symbol);
		prefetch(pfa_symbol_name(ranked[index + ROWS_AHEAD].row->values[slot].symbol));
	}
}

static int compare_periods(const void *left_item, const void *right_item)
{
	const struct ranked_row *left = left_item, *right = right_item;

	if (left->children_period != right->children_period)
		return COMPARE(right->children_period, left->children_period);
	return COMPARE(right->period, left->period);
}

static void sort_table(pfa_histogram *histogram, struct sorted_table *sorted)
{
	const size_t count = (size_t)sorted->public.row_count;
	const bool by_children = histogram_shows_callers(histogram);
	struct ranked_row *ranked = allocate_array(histogram->context, count, sizeof *ranked);

	if (!ranked)
		return;
	for (size_t i = 0; i < count; i++) {
		struct row *row = sorted->rows[i];

		if (i + ROWS_AHEAD < count)
			prefetch(sorted->rows[i + ROWS_AHEAD]);
		ranked[i] = (struct ranked_row){by_children ? row->children.period : 0, row->self.period, row};
	}
	sort_items(ranked, count, sizeof *ranked, compare_periods);
	/* Only keys need a look at the rows, so each run of equal periods is brought into the cache and then sorted. */
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && compare_periods(&ranked[first], &ranked[end]) == 0; end++)
			prefetch_rows(&histogram->rows, ranked, end, count);
		qsort_r(ranked + first, end - first, sizeof *ranked, compare_keys, &histogram->rows.keys);
		for (size_t i = first; i < end; i++) {
			sorted->rows[i] = ranked[i].row;
			sorted->rows[i]->position = (uint32_t)i;
			sorted->public_rows[i] = public_row(histogram, sorted->rows[i], &sorted->public);
		}
	}
	if (!histogram->keeps_stacks)
		sorted->public.stack_count = count;
	free(ranked);
}

pfa_status pfa_histogram_sort(pfa_histogram *histogram, pfa_error *error)
{
	if (!histogram)
		return fail_null(error);
	histogram_forget_sort(histogram);
	open_stacks_close(&histogram->open_stacks);
	if (histogram->keeps_stacks)
		sum_stacks(histogram);
	if (!prepare_tables(histogram))
		return fail_memory(error);
	fill_tables(histogram);
	for (size_t i = 0; i < histogram->tables.count; i++)
		sort_table(histogram, &histogram->tables.items[i]->sorted);
	if (!histogram->context->exhausted)
		histogram->sorted_tables = histogram->tables.count;
	return context_status(histogram->context, error);
}

static void copy_sorted_stacks(pfa_histogram *histogram)
{
	struct sorted_table *sorted = histogram->table_of_all_stacks;

	sorted->stacks = allocate_array(histogram->context, (size_t)sorted->public.stack_count, sizeof *sorted->stacks);
	for (uint32_t i = 0; sorted->stacks && i < sorted->public.stack_count; i++)
		sorted->stacks[i] = (struct sorted_stack){histogram->stacks.stacks.items[i].weight, i};
	histogram->table_of_all_stacks = NULL;
}

void histogram_drop_stack_table(pfa_histogram *histogram)
{
	fingerprint_table_exit(&histogram->stacks.stack_indexes);
	histogram->lacks_stack_table = true;
}

static void restore_stack_table(pfa_histogram *histogram)
{
	struct stack_store *store = &histogram->stacks;
	ARRAY(struct raw_frame) frames = {0};

	for (size_t i = 0; i < store->stacks.count; i++) {
		const size_t length = stack_store_length(store, i);

		if (!array_reserve(histogram->context, &frames, length))
			break;
		for (size_t frame = 0; frame < length; frame++) {
			const struct site site = store->sites.items[stack_store_numbers(store, i)[frame]];

			frames.items[frame] = (struct raw_frame){.place = site.place, .flags = site.flags};
		}
		fingerprint_table_insert(histogram->context, &store->stack_indexes,
					 stack_fingerprint(store->stacks.items[i].row, frames.items, length), i);
	}
	free(frames.items);
	histogram->lacks_stack_table = false;
}

void histogram_make_up_for_savings(pfa_histogram *histogram)
{
	if (histogram->table_of_all_stacks)
		copy_sorted_stacks(histogram);
	if (histogram->lacks_stack_table)
		restore_stack_table(histogram);
}

static void add_to_merged(const struct row *row, const uint32_t *sum_of_row, struct merged_children *sums,
			  const struct sorted_stack *stack)
{
	struct merged_children *sum = row && row->position != NO_INDEX ? &sums[sum_of_row[row->position]] : NULL;

	if (sum && sum->last_stack != stack->index + (size_t)1) {
		sum->last_stack = stack->index + (size_t)1;
		weight_add(&sum->weight, stack->weight);
	}
}

void histogram_sum_merged_children(pfa_histogram *histogram, size_t table, const uint32_t *sum_of_row,
				   struct merged_children *sums)
{
	const struct sorted_table *sorted = &histogram->tables.items[table]->sorted;
	struct place **places = places_for_rows(histogram, rows_go_by_function(histogram));
	struct row_set *rows = &histogram->rows;

	for (size_t i = 0; places && i < sorted->public.stack_count; i++) {
		const struct sorted_stack stack = histogram_sorted_stack(histogram, table, i);
		const struct row *own = histogram->stacks.stacks.items[stack.index].row;
		const uint32_t *numbers = stack_store_numbers(&histogram->stacks, stack.index);
		const size_t length = stack_store_length(&histogram->stacks, stack.index);

		add_to_merged(own, sum_of_row, sums, &stack);
		for (size_t frame = 0; frame < length; frame++) {
			struct place *place = places[numbers[frame]];

			if (!rows->inlines) {
				add_to_merged(rows_own(rows, own->group, place), sum_of_row, sums, &stack);
				continue;
			}
			for (struct row *const *row = rows_inlined(rows, own->group, place); row && *row; row++)
				add_to_merged(*row, sum_of_row, sums, &stack);
		}
	}
	free(places);
}
