/* SPDX-License-Identifier: MIT */
/* Adds one histogram's counts to another, interning what they refer to anew. */
#include "histogram/histogram.h"

#include <string.h>

struct merge {
	pfa_histogram *into;
	const pfa_histogram *from;
	bool foreign;				  /* The two are of different contexts. */
	uint32_t *tables;			  /* The destination of each of the source's tables. */
	struct table copies;			  /* By the address of the original: rows and objects. */
	const struct key *source_keys[MOST_KEYS]; /* For each key of the destination. Their order may differ. */
};

static void *copy_of(const struct merge *merge, const void *original)
{
	return table_find_number(&merge->copies, (uintptr_t)original);
}

static void *note_copy(struct merge *merge, const void *original, void *copy)
{
	return copy && table_insert(merge->into->context, &merge->copies, hash_number((uintptr_t)original), copy)
		       ? copy
		       : NULL;
}

static bool match_keys(struct merge *merge)
{
	const struct key_list *keys = &merge->into->rows.keys, *source_keys = &merge->from->rows.keys;

	for (size_t i = 0; i < keys->count; i++) {
		merge->source_keys[i] = key_list_find(source_keys, pfa_histogram_key_name(merge->into, i));
		if (!merge->source_keys[i] || merge->source_keys[i]->parameter != keys->keys[i].parameter)
			return false;
	}
	return keys->count == source_keys->count;
}

/* An event that a recording has twice matches in turn. */
static bool match_tables(struct merge *merge)
{
	pfa_histogram *into = merge->into;
	size_t existing = into->tables.count;
	bool *taken = allocate_array(into->context, existing, sizeof *taken);

	merge->tables = allocate_array(into->context, merge->from->tables.count, sizeof *merge->tables);
	for (size_t i = 0; taken && merge->tables && i < merge->from->tables.count; i++) {
		const char *name = merge->from->tables.items[i]->name->chars;
		size_t match = 0;

		while (match < existing && (taken[match] || strcmp(into->tables.items[match]->name->chars, name) != 0))
			match++;
		merge->tables[i] = (uint32_t)(match < existing ? match : into->tables.count);
		if (match < existing)
			taken[match] = true;
		else if (!histogram_add_table(into, name))
			break;
		weight_add(&into->tables.items[merge->tables[i]]->filtered, merge->from->tables.items[i]->filtered);
		into->tables.items[merge->tables[i]]->period_squares += merge->from->tables.items[i]->period_squares;
	}
	free(taken);
	return !into->context->exhausted;
}

static pfa_dso *adopt_dso(struct merge *merge, pfa_dso *dso)
{
	pfa_dso *copy = dso ? copy_of(merge, dso) : NULL;

	return copy || !dso ? copy : note_copy(merge, dso, dso_table_adopt(merge->into->dsos, dso));
}

/* The result has a new reference to its text. */
static struct key_value adopt_value(struct merge *merge, struct key_value value)
{
	if (value.text)
		value.text = text_intern(merge->into->context, value.text->chars, value.text->length);
	if (merge->foreign) {
		value.dso = adopt_dso(merge, value.dso);
		value.symbol = dso_table_adopt_symbol(merge->into->dsos, value.symbol);
	}
	return value;
}

static struct row *merge_row(struct merge *merge, const struct row *original)
{
	struct row_set *rows = &merge->into->rows;
	struct key_value values[MOST_KEYS] = {0}, *row_values = values + rows->keys.group_slots;

	for (size_t i = 0; i < rows->keys.count && merge->source_keys[i]; i++) {
		const struct key *key = &rows->keys.keys[i];
		struct key_value *of_scope = key->type->scope == SCOPE_SAMPLE ? values : row_values;

		of_scope[key->slot] = adopt_value(merge, *row_value(original, merge->source_keys[i]));
	}

	struct group *group = rows_intern_group(rows, merge->tables[original->group->table], values);
	struct row *row = group ? rows_intern(rows, group, row_values) : NULL;

	for (size_t i = 0; i < rows->keys.count; i++)
		text_put(values[i].text);
	if (!note_copy(merge, original, row))
		return NULL;
	weight_add(&row->self, original->self);
	weight_add(&row->children, original->children);
	if (original->has_block_start)
		row_note_block_start(row, original->block_start);
	return row;
}

static struct raw_frame adopt_site(const struct merge *merge, struct site site)
{
	if (merge->foreign)
		site.place = histogram_adopt_place(merge->into, site.place, merge->into->stack_precision);
	return (struct raw_frame){.place = site.place, .flags = site.flags};
}

static void merge_stacks(struct merge *merge)
{
	pfa_histogram *into = merge->into;
	const struct stack_store *store = &merge->from->stacks;
	struct raw_frame *adopted = allocate_array(into->context, store->sites.count, sizeof *adopted);

	histogram_prepare_to_add_stacks(into);
	for (size_t i = 0; adopted && i < store->sites.count; i++)
		adopted[i] = adopt_site(merge, store->sites.items[i]);
	for (size_t i = 0; adopted && i < store->stacks.count && !into->context->exhausted; i++) {
		const struct stored_stack *stack = &store->stacks.items[i];
		const uint32_t *numbers = stack_store_numbers(store, i);
		const size_t length = stack_store_length(store, i);
		struct row *row = copy_of(merge, stack->row);

		if ((!row && !(row = merge_row(merge, stack->row))) ||
		    !array_reserve(into->context, &into->batch_frames, length))
			break;

		struct raw_frame *frames = into->batch_frames.items;

		for (size_t frame = 0; frame < length; frame++)
			frames[frame] = adopted[numbers[frame]];
		stack_store_add(into->context, &into->stacks, stack_fingerprint(row, frames, length), row, frames,
				length, stack->weight);
	}
	stack_store_hold_objects(&into->stacks, &into->rows);
	free(adopted);
}

static void match_objects(struct merge *merge)
{
	ARRAY(pfa_dso *) objects = {0};
	size_t position = 0;

	/* An object that its recording has no build id for gets one from its file, which counting may not have read. */
	for (const struct held_object *held; (held = table_next(&merge->into->rows.objects, &position));) {
		dso_find_build_id(held->dso);
	}
	/* Where several objects become one, the first gives it its path. So they go in the order that they were seen.
	 */
	position = 0;
	for (const struct held_object *held; (held = table_next(&merge->from->rows.objects, &position));)
		(void)array_append(merge->into->context, &objects, held->dso);
	sort_items(objects.items, objects.count, sizeof *objects.items, dso_compare_ages);
	for (size_t i = 0; i < objects.count; i++)
		adopt_dso(merge, objects.items[i]);
	free(objects.items);
}

static void merge_counts(struct merge *merge)
{
	const pfa_context *context = merge->into->context;
	size_t position = 0;

	if (merge->foreign)
		match_objects(merge);
	if (merge->from->keeps_stacks) {
		merge_stacks(merge);
		return;
	}
	for (const struct row *row; !context->exhausted && (row = table_next(&merge->from->rows.rows, &position));)
		merge_row(merge, row);
}

pfa_status pfa_histogram_merge(pfa_histogram *histogram, pfa_histogram *other, pfa_error *error)
{
	if (!histogram || !other)
		return fail_null(error);
	if (histogram == other)
		return fail(error, PFA_ERROR_ARGUMENT, "a histogram cannot be merged into itself");

	struct merge merge = {.into = histogram, .from = other, .foreign = histogram->context != other->context};

	if (!match_keys(&merge) || histogram->flags != other->flags)
		return fail(error, PFA_ERROR_ARGUMENT,
			    "only histograms with the same keys and flags can be merged, with the same time quantum "
			    "and parent");
	open_stacks_close(&other->open_stacks);
	if (!other->context->exhausted && match_tables(&merge))
		merge_counts(&merge);
	free(merge.tables);
	table_exit(&merge.copies);
	/* Names that the other could not look up are now missing here too. */
	histogram->context->exhausted |= other->context->exhausted;
	return context_status(histogram->context, error);
}
