/* SPDX-License-Identifier: MIT */
/* Matches the rows of two histograms by name. Several rows of one side can become one, as a function's clones do. */
#include "diff/diff_rows.h"

#include "base/text.h"
#include "histogram/histogram.h"
#include "histogram/sort.h"

#include <math.h>
#include <string.h>

struct matcher {
	pfa_diff *diff;
	struct diff_table *table;
	struct table rows; /* By their values. */
	bool by_object;
};

static bool has_values(const void *item, const void *key)
{
	const struct diff_value *const *left = ((const struct diff_row *)item)->values, *const *right = key;

	for (; *left && *left == *right; left++)
		right++;
	return !*left;
}

/* NULL if memory ran out. */
static struct diff_row *match_row(struct matcher *matcher, pfa_histogram *histogram, size_t table, size_t position)
{
	pfa_diff *diff = matcher->diff;
	const struct diff_value *values[MOST_KEYS + 1] = {0};
	const size_t values_size = (diff->keys.count + 1) * sizeof(const struct diff_value *);

	for (size_t key = 0; key < diff->keys.count; key++) {
		values[key] = diff_intern_value(&diff->values, pfa_histogram_value(histogram, table, position, key),
						matcher->by_object);
		if (!values[key])
			return NULL;
	}

	const uint64_t hash = hash_bytes(values, values_size);
	struct diff_row *row = table_find(&matcher->rows, hash, has_values, values);

	if (row || !(row = arena_allocate(diff->context, &diff->values.arena, sizeof *row + values_size)))
		return row;
	memcpy(row->values, values, values_size);
	row->number = (uint32_t)matcher->table->rows.count;
	return array_append(diff->context, &matcher->table->rows, row) &&
			       table_insert(diff->context, &matcher->rows, hash, row)
		       ? row
		       : NULL;
}

/* A function often calls its own clone, and a sample with both in its stack must count once. */
static void recount_children(struct matcher *matcher, enum side side, pfa_histogram *histogram, const uint32_t *numbers)
{
	const struct diff_table *table = matcher->table;
	struct merged_children *sums = allocate_array(matcher->diff->context, table->rows.count, sizeof *sums);

	if (!sums)
		return;
	histogram_sum_merged_children(histogram, table->sources[side], numbers, sums);
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.items[i]->weights[PFA_MEASURE_CHILDREN][side] = sums[i].weight;
	free(sums);
}

static void add_side(struct matcher *matcher, enum side side, pfa_histogram *histogram)
{
	const bool has_children = matcher->diff->has_children;
	const size_t table = matcher->table->sources[side];
	const pfa_table *totals = pfa_histogram_table(histogram, table);
	struct sampling *sampling = &matcher->table->noise.sides[side];
	uint32_t *numbers = allocate_array(matcher->diff->context, (size_t)totals->row_count, sizeof *numbers);
	bool has_merged = false;

	sampling->total = (struct weight){totals->samples, totals->period};
	sampling->period_squares = histogram->tables.items[table]->period_squares;
	for (size_t i = 0; numbers && i < totals->row_count; i++) {
		const pfa_row *counts = pfa_histogram_row(histogram, table, i);
		const struct weight self = {counts->samples, counts->period};

		if (self.samples == 0 && !has_children)
			continue;

		struct diff_row *row = match_row(matcher, histogram, table, i);

		if (!row)
			break;

		struct weight *children = &row->weights[PFA_MEASURE_CHILDREN][side];

		numbers[i] = row->number;
		has_merged |= children->samples > 0;
		sampling_add_row(sampling, self);
		weight_add(&row->weights[PFA_MEASURE_SELF][side], self);
		weight_add(children,
			   has_children ? (struct weight){counts->children_samples, counts->children_period} : self);
		*children =
			(struct weight){MIN(children->samples, totals->samples), MIN(children->period, totals->period)};
	}
	if (has_merged && has_children && histogram->keeps_stacks && !matcher->diff->context->exhausted)
		recount_children(matcher, side, histogram, numbers);
	free(numbers);
}

static void note_regression(struct diff_table *table, const pfa_diff_change *change)
{
	if (change->flags & PFA_CHANGE_BEYOND_NOISE)
		table->public.worst_regression = fmax(table->public.worst_regression, change->percent);
}

static int compare_rows(const void *left_item, const void *right_item, void *user)
{
	const struct diff_row *left = *(struct diff_row *const *)left_item,
			      *right = *(struct diff_row *const *)right_item;
	const pfa_diff *diff = user;
	const size_t first = diff->flags & PFA_DIFF_BY_CHILDREN ? PFA_MEASURE_CHILDREN : PFA_MEASURE_SELF;
	int order = 0;

	for (size_t i = 0; order == 0 && i < MEASURES; i++) {
		const size_t measure = (first + i) % MEASURES;

		order = COMPARE(fabs(right->changes[measure].absolute), fabs(left->changes[measure].absolute));
	}
	for (size_t key = 0; order == 0 && key < diff->keys.count; key++)
		order = diff_value_compare(left->values[key], right->values[key]);
	return order != 0 ? order : COMPARE(left->number, right->number);
}

static void judge_table(pfa_diff *diff, struct diff_table *table, size_t comparisons)
{
	const struct weight totals[SIDES] = {table->noise.sides[OLD].total, table->noise.sides[NEW].total};

	table->total = judge_change(&table->noise, totals, comparisons);
	note_regression(table, &table->total);
	for (size_t i = 0; i < table->rows.count; i++) {
		struct diff_row *row = table->rows.items[i];

		for (size_t measure = 0; measure < MEASURES; measure++) {
			row->changes[measure] = judge_change(&table->noise, row->weights[measure], comparisons);
			note_regression(table, &row->changes[measure]);
		}
	}
	if (table->rows.count > 0)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct diff_row *), compare_rows, diff);
	table->public.row_count = table->rows.count;
}

static bool has_object_key(const pfa_diff *diff)
{
	for (size_t i = 0; i < diff->keys.count; i++) {
		if (strcmp(diff->keys.items[i], "dso") == 0 || starts_with(diff->keys.items[i], "dso_"))
			return true;
	}
	return false;
}

static void learn_signatures(pfa_diff *diff, enum side side, const pfa_histogram *histogram)
{
	const pfa_row *row;

	for (size_t table = 0; table < diff->tables.count; table++) {
		for (size_t i = 0; (row = pfa_histogram_row(histogram, diff->tables.items[table].sources[side], i));
		     i++)
			diff_learn_signature(&diff->values, row->symbol);
	}
}

void diff_add_rows(pfa_diff *diff, pfa_histogram *const histograms[SIDES])
{
	size_t comparisons = 0;

	if ((histograms[OLD]->flags | histograms[NEW]->flags) & PFA_HISTOGRAM_INLINES) {
		learn_signatures(diff, OLD, histograms[OLD]);
		learn_signatures(diff, NEW, histograms[NEW]);
	}
	for (size_t i = 0; i < diff->tables.count; i++) {
		struct matcher matcher = {
			.diff = diff, .table = &diff->tables.items[i], .by_object = has_object_key(diff)};

		/* A value keeps the path that it is first seen with. */
		add_side(&matcher, NEW, histograms[NEW]);
		add_side(&matcher, OLD, histograms[OLD]);
		table_exit(&matcher.rows);
		if (matcher.table->rows.count > 0)
			comparisons += 1 + matcher.table->rows.count * (diff->has_children ? MEASURES : 1);
	}
	diff_values_finish(&diff->values);
	for (size_t i = 0; i < diff->tables.count; i++)
		judge_table(diff, &diff->tables.items[i], comparisons);
}
