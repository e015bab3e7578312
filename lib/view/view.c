/* SPDX-License-Identifier: MIT */
/* Sorts rows by their keys, so that those of one line are neighbours, and then orders the lines of each level. */
#include "base/sized.h"
#include "histogram/histogram.h"

#include <perfanalysis/symbol.h>
#include <perfanalysis/view.h>

struct pfa_view {
	struct refcount refs;
	size_t table_count;
	ARRAY(pfa_report_line) lines; /* Each line has one item for each table. */
};

/* What lines can be ordered by. Smaller numbers are positions of keys. */
enum { BY_PERIOD = MOST_KEYS, BY_CHILDREN_PERIOD, BY_SAMPLES, CRITERIA };

struct row_position {
	uint32_t table, row;
};

/* Neighbouring rows that make one line. */
struct row_run {
	size_t first, count;
	pfa_report_line main;
	uint64_t other_period; /* In the tables besides the main one. */
};

struct arrangement {
	pfa_histogram *histogram;
	pfa_view_options options;
	pfa_view *view;
	size_t key_count;
	size_t known_keys; /* By the lines that are being ordered. */
	bool is_hierarchy, has_children;
	uint8_t order[CRITERIA];
	size_t order_count;
	ARRAY(struct row_position) rows;
};

static void add_criterion(struct arrangement *arrangement, size_t criterion)
{
	if (!memchr(arrangement->order, (int)criterion, arrangement->order_count))
		arrangement->order[arrangement->order_count++] = (uint8_t)criterion;
}

static bool is_word(const char *name, const char *word, size_t length)
{
	return strlen(name) == length && memcmp(name, word, length) == 0;
}

/* CRITERIA for an unknown name. */
static size_t find_criterion(const struct arrangement *arrangement, const char *word, size_t length)
{
	if (is_word("overhead", word, length) || is_word("period", word, length))
		return BY_PERIOD;
	if (is_word("overhead_children", word, length))
		return BY_CHILDREN_PERIOD;
	if (is_word("sample", word, length))
		return BY_SAMPLES;
	for (size_t key = 0; key < arrangement->key_count; key++) {
		if (is_word(pfa_histogram_key_name(arrangement->histogram, key), word, length))
			return key;
	}
	return CRITERIA;
}

static pfa_status parse_order(struct arrangement *arrangement, pfa_error *error)
{
	for (const char *word = arrangement->options.order; word && *(word += strspn(word, ", "));) {
		const size_t length = strcspn(word, ", "), criterion = find_criterion(arrangement, word, length);

		if (criterion == CRITERIA)
			return fail(error, PFA_ERROR_ARGUMENT, "the histogram has no key '%.*s' to order by",
				    (int)MIN(length, 100), word);
		add_criterion(arrangement, criterion);
		word += length;
	}
	if (arrangement->has_children)
		add_criterion(arrangement, BY_CHILDREN_PERIOD);
	add_criterion(arrangement, BY_PERIOD);
	return PFA_OK;
}

static pfa_status configure(struct arrangement *arrangement, const pfa_view_options *given, pfa_error *error)
{
	const size_t tables = pfa_histogram_table_count(arrangement->histogram);
	pfa_view_options *options = &arrangement->options;
	pfa_status status = read_sized(options, sizeof *options, given, "pfa_view_options", error);

	if (status == PFA_OK)
		status = check_flags(options->flags, PFA_VIEW_HIERARCHY, "pfa_view_options", error);
	if (status != PFA_OK)
		return status;
	options->table_count = MAX(options->table_count, 1);
	if (options->first_table >= tables || options->table_count > tables - options->first_table ||
	    options->main_table >= options->table_count)
		return fail(error, PFA_ERROR_ARGUMENT, "the view asks for a table that the last sort did not give");
	arrangement->key_count = arrangement->histogram->rows.keys.count;
	arrangement->is_hierarchy = options->flags & PFA_VIEW_HIERARCHY;
	arrangement->has_children = !arrangement->is_hierarchy && histogram_shows_callers(arrangement->histogram);
	return parse_order(arrangement, error);
}

static int compare_key(const struct arrangement *arrangement, size_t index, struct row_position left,
		       struct row_position right)
{
	struct event_table *const *tables = arrangement->histogram->tables.items;
	const struct key *key = &arrangement->histogram->rows.keys.keys[index];

	return key_compare(key, row_value(tables[left.table]->sorted.rows[left.row], key),
			   row_value(tables[right.table]->sorted.rows[right.row], key));
}

static int compare_rows(const void *left, const void *right, void *user)
{
	const struct arrangement *arrangement = user;
	int order = 0;

	for (size_t key = 0; order == 0 && key < arrangement->known_keys; key++)
		order = compare_key(arrangement, key, *(const struct row_position *)left,
				    *(const struct row_position *)right);
	return order;
}

static int compare_runs(const void *left_item, const void *right_item, void *user)
{
	const struct row_run *left = left_item, *right = right_item;
	const struct arrangement *arrangement = user;
	const struct row_position *rows = arrangement->rows.items;
	int order = 0;

	for (size_t i = 0; order == 0 && i < arrangement->order_count; i++) {
		const size_t criterion = arrangement->order[i];

		if (criterion == BY_PERIOD)
			order = COMPARE(right->main.period, left->main.period);
		else if (criterion == BY_CHILDREN_PERIOD)
			order = COMPARE(right->main.children_period, left->main.children_period);
		else if (criterion == BY_SAMPLES)
			order = COMPARE(right->main.samples, left->main.samples);
		else if (criterion < arrangement->known_keys)
			order = compare_key(arrangement, criterion, rows[left->first], rows[right->first]);
	}
	if (order == 0)
		order = COMPARE(right->other_period, left->other_period);
	return order != 0 ? order : COMPARE(left->first, right->first);
}

static void collect_rows(struct arrangement *arrangement)
{
	const pfa_view_options *options = &arrangement->options;
	const pfa_row *row;

	for (uint32_t table = (uint32_t)options->first_table; table < options->first_table + options->table_count;
	     table++) {
		for (uint32_t i = 0; (row = pfa_histogram_row(arrangement->histogram, table, i)); i++) {
			if (arrangement->is_hierarchy && row->samples == 0)
				continue;
			if (options->symbol_part &&
			    !(row->symbol && strstr(pfa_symbol_name(row->symbol), options->symbol_part)))
				continue;
			(void)array_append(arrangement->histogram->context, &arrangement->rows,
					   (struct row_position){table, i});
		}
	}
}

static void add_row(const struct arrangement *arrangement, pfa_report_line *line, const pfa_row *row)
{
	line->samples = saturating_add(line->samples, row->samples);
	line->period = saturating_add(line->period, row->period);
	line->children_samples = arrangement->is_hierarchy ? line->samples : row->children_samples;
	line->children_period = arrangement->is_hierarchy ? line->period : row->children_period;
}

/* The rows of one table all differ, so only several tables or a hierarchy can put two on a line. */
static bool merges_rows(const struct arrangement *arrangement)
{
	return arrangement->is_hierarchy || arrangement->options.table_count > 1;
}

static struct row_run run_from(struct arrangement *arrangement, size_t first, size_t end)
{
	const uint64_t main_table = arrangement->options.first_table + arrangement->options.main_table;
	const struct row_position *rows = arrangement->rows.items + first;
	struct row_run run = {.first = first, .main = {.table = rows->table, .row = rows->row}};

	do {
		const struct row_position position = rows[run.count++];
		const pfa_row *row = pfa_histogram_row(arrangement->histogram, position.table, position.row);

		if (position.table == main_table) {
			add_row(arrangement, &run.main, row);
			run.main.table = position.table;
			run.main.row = position.row;
		} else {
			run.other_period = saturating_add(run.other_period, row->period);
		}
	} while (first + run.count < end && merges_rows(arrangement) &&
		 compare_rows(rows, &rows[run.count], arrangement) == 0);
	return run;
}

static bool is_heavy_enough(const struct arrangement *arrangement, const struct row_run *run)
{
	const pfa_view_options *options = &arrangement->options;
	const uint64_t total =
		pfa_histogram_table(arrangement->histogram, (size_t)(options->first_table + options->main_table))
			->period;
	const uint64_t period = arrangement->has_children ? run->main.children_period : run->main.period;

	return (total > 0 ? 100.0 * (double)period / (double)total : 0) >= options->min_percent;
}

static void add_line(struct arrangement *arrangement, const struct row_run *run, uint32_t depth)
{
	pfa_view *view = arrangement->view;

	if (!array_reserve(arrangement->histogram->context, &view->lines, view->lines.count + view->table_count))
		return;

	pfa_report_line *items = view->lines.items + view->lines.count;

	view->lines.count += view->table_count;
	for (size_t i = 0; i < view->table_count; i++)
		items[i] = (pfa_report_line){.table = run->main.table, .row = run->main.row, .depth = depth};
	for (size_t i = run->first; i < run->first + run->count; i++) {
		const struct row_position position = arrangement->rows.items[i];

		add_row(arrangement, &items[position.table - arrangement->options.first_table],
			pfa_histogram_row(arrangement->histogram, position.table, position.row));
	}
}

/* Adds the lines of the rows from `first` to `end`. A hierarchy nests at most MOST_KEYS calls. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_level(struct arrangement *arrangement, size_t first, size_t end, uint32_t depth)
{
	const size_t known_keys = arrangement->is_hierarchy ? depth + 1 : arrangement->key_count;
	ARRAY(struct row_run) runs = {0};

	arrangement->known_keys = known_keys;
	while (first < end) {
		const struct row_run run = run_from(arrangement, first, end);

		if (is_heavy_enough(arrangement, &run))
			(void)array_append(arrangement->histogram->context, &runs, run);
		first += run.count;
	}
	if (runs.count > 1 && (merges_rows(arrangement) || arrangement->options.order))
		qsort_r(runs.items, runs.count, sizeof *runs.items, compare_runs, arrangement);
	for (size_t i = 0; i < runs.count; i++) {
		const struct row_run *run = &runs.items[i];

		add_line(arrangement, run, depth);
		if (known_keys < arrangement->key_count)
			add_level(arrangement, run->first, run->first + run->count, depth + 1);
	}
	free(runs.items);
}

pfa_status pfa_view_new(pfa_histogram *histogram, const pfa_view_options *options, pfa_view **view, pfa_error *error)
{
	if (view)
		*view = NULL;
	if (!histogram || !view)
		return fail_null(error);

	struct arrangement arrangement = {.histogram = histogram};
	pfa_status status = configure(&arrangement, options, error);

	if (status != PFA_OK)
		return status;
	if (!(arrangement.view = allocate(histogram->context, sizeof *arrangement.view)))
		return fail_memory(error);
	refcount_init(&arrangement.view->refs, "view");
	arrangement.view->table_count = (size_t)arrangement.options.table_count;
	collect_rows(&arrangement);
	arrangement.known_keys = arrangement.key_count;
	if (arrangement.rows.count > 1 && merges_rows(&arrangement))
		qsort_r(arrangement.rows.items, arrangement.rows.count, sizeof *arrangement.rows.items, compare_rows,
			&arrangement);
	add_level(&arrangement, 0, arrangement.rows.count, 0);
	free(arrangement.rows.items);
	status = context_status(histogram->context, error);
	if (status == PFA_OK)
		*view = arrangement.view;
	else
		pfa_view_put(arrangement.view);
	return status;
}

pfa_view *pfa_view_get(pfa_view *view)
{
	if (view)
		refcount_take(&view->refs);
	return view;
}

void pfa_view_put(pfa_view *view)
{
	if (!view || !refcount_drop(&view->refs))
		return;
	free(view->lines.items);
	free(view);
}

size_t pfa_view_table_count(const pfa_view *view)
{
	return view ? view->table_count : 0;
}

size_t pfa_view_line_count(const pfa_view *view)
{
	return view ? view->lines.count / view->table_count : 0;
}

const pfa_report_line *pfa_view_line(const pfa_view *view, size_t line, size_t table)
{
	if (line >= pfa_view_line_count(view) || table >= view->table_count)
		return NULL;
	return &view->lines.items[line * view->table_count + table];
}
