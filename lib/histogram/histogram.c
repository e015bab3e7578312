/* SPDX-License-Identifier: MIT */
/* A histogram's options, its tables of events and its lifetime. */
#include "histogram/histogram.h"

#include "base/sized.h"

#include <perfanalysis/filter.h>

#define STACK_FLAGS (PFA_HISTOGRAM_STACKS | PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_FRAME_ADDRESSES)
#define KNOWN_FLAGS                                                                                                    \
	(STACK_FLAGS | PFA_HISTOGRAM_INLINES | PFA_HISTOGRAM_BRANCHES | PFA_HISTOGRAM_CHILDREN_TOTALS |                \
	 PFA_HISTOGRAM_ANY_FIELD | PFA_HISTOGRAM_BY_WEIGHT | PFA_HISTOGRAM_EXCLUDE_OTHER)

/* Addresses are told apart no more finely than the keys and flags need, which keeps most of them out of all tables. */
static void choose_precision(pfa_histogram *histogram)
{
	const struct key_list *keys = &histogram->rows.keys;
	const bool uses_stacks = histogram->keeps_stacks || histogram->sums_children;

	histogram->sample_precision = uses_stacks && keys->precision == BY_OBJECT ? BY_FUNCTION : keys->precision;
	histogram->stack_precision = histogram_uses_lines(histogram) ? BY_ADDRESS : MAX(keys->precision, BY_FUNCTION);
	histogram->rows.inlines = histogram->flags & PFA_HISTOGRAM_INLINES;
	/* Inlined functions then have rows of their own for their lines. */
	histogram->rows.own_outer_line = histogram->rows.inlines && histogram_shows_callers(histogram) &&
					 keys->needs_lines && key_list_find(keys, "symbol");
}

static pfa_status configure(pfa_histogram *histogram, const pfa_environment *environment, const char *names,
			    const pfa_histogram_options *options, pfa_error *error)
{
	struct key_list *keys = &histogram->rows.keys;
	pfa_histogram_options given;
	pfa_status status = read_sized(&given, sizeof given, options, "pfa_histogram_options", error);

	if (status == PFA_OK)
		status = check_flags(given.flags, KNOWN_FLAGS, "pfa_histogram_options", error);
	if (status == PFA_OK)
		status = key_list_parse(keys, names ? names : "comm,dso,symbol", environment, &given, error);
	if (status != PFA_OK)
		return status;
	histogram->filter = pfa_filter_get(given.filter);
	histogram->flags = (given.flags & ~(uint64_t)PFA_HISTOGRAM_ANY_FIELD) |
			   (keys->counts_branches ? PFA_HISTOGRAM_BRANCHES : 0U);
	histogram->keeps_stacks = histogram->flags & STACK_FLAGS;
	histogram->sums_children = !histogram->keeps_stacks && (histogram->flags & PFA_HISTOGRAM_CHILDREN_TOTALS);
	histogram->by_block = key_list_find(keys, "block");
	if ((histogram->keeps_stacks || histogram->sums_children) && (histogram->flags & PFA_HISTOGRAM_BRANCHES))
		return fail(error, PFA_ERROR_ARGUMENT, "a histogram of branches cannot keep stacks");
	if ((histogram->flags & PFA_HISTOGRAM_BRANCHES) &&
	    (histogram->flags & (PFA_HISTOGRAM_BY_WEIGHT | PFA_HISTOGRAM_EXCLUDE_OTHER)))
		return fail(error, PFA_ERROR_ARGUMENT, "branches cannot be counted by weight or excluded by parent");
	if ((histogram->flags & PFA_HISTOGRAM_EXCLUDE_OTHER) &&
	    !(histogram->needed_parent = key_list_find(keys, "parent")))
		return fail(error, PFA_ERROR_ARGUMENT, "PFA_HISTOGRAM_EXCLUDE_OTHER needs the key parent");
	choose_precision(histogram);
	return PFA_OK;
}

static pfa_status attach(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	if (session) {
		histogram->context = pfa_context_get(session->context);
		histogram->dsos = dso_table_get(session->machine.dsos);
		if (histogram_uses_lines(histogram))
			dso_table_expect_lines(histogram->dsos);
		histogram_learn_events(histogram, &session->environment);
	} else {
		pfa_status status = pfa_context_new(NULL, &histogram->context, error);

		if (status != PFA_OK)
			return status;
		histogram->has_own_objects = true;
		histogram->dsos = dso_table_new(histogram->context);
	}
	histogram->rows.context = histogram->shown.context = histogram->context;
	return context_status(histogram->context, error);
}

pfa_status pfa_histogram_new(pfa_session *session, const char *keys, const pfa_histogram_options *options,
			     pfa_histogram **histogram, pfa_error *error)
{
	if (!histogram)
		return fail_null(error);

	pfa_histogram *made = allocate(NULL, sizeof *made);

	*histogram = NULL;
	if (!made)
		return fail_memory(error);
	refcount_init(&made->refs, "histogram");

	pfa_status status = configure(made, pfa_session_environment(session), keys, options, error);

	if (status == PFA_OK)
		status = attach(made, session, error);
	if (status == PFA_OK)
		*histogram = made;
	else
		pfa_histogram_put(made);
	return status;
}

pfa_histogram *pfa_histogram_get(pfa_histogram *histogram)
{
	if (histogram)
		refcount_take(&histogram->refs);
	return histogram;
}

void histogram_forget_sort(pfa_histogram *histogram)
{
	for (size_t i = 0; i < histogram->tables.count; i++) {
		struct sorted_table *sorted = &histogram->tables.items[i]->sorted;

		text_put(sorted->name);
		free(sorted->rows);
		free(sorted->public_rows);
		free(sorted->stacks);
		free(sorted->graph);
		*sorted = (struct sorted_table){0};
	}
	histogram->table_of_all_stacks = NULL;
	histogram->sorted_tables = histogram->tree.count = histogram->lent_frames.count = 0;
}

void pfa_histogram_put(pfa_histogram *histogram)
{
	if (!histogram || !refcount_drop(&histogram->refs))
		return;
	histogram_forget_sort(histogram);
	open_stacks_exit(&histogram->open_stacks);
	stack_store_exit(&histogram->stacks);
	rows_exit(&histogram->rows);
	key_list_exit(&histogram->rows.keys);
	for (size_t i = 0; i < histogram->tables.count; i++) {
		text_put(histogram->tables.items[i]->name);
		free(histogram->tables.items[i]);
	}
	free(histogram->tables.items);
	free(histogram->table_of_event.items);
	free(histogram->batch_frames.items);
	free(histogram->adopted.items);
	fingerprint_table_exit(&histogram->adopted_indexes);
	free(histogram->recent_branches);
	free(histogram->tree.items);
	free(histogram->shown.text);
	free(histogram->lent_frames.items);
	pfa_filter_put(histogram->filter);
	dso_table_put(histogram->dsos);
	pfa_context_put(histogram->context);
	free(histogram);
}

uint64_t pfa_histogram_flags(const pfa_histogram *histogram)
{
	return histogram ? histogram->flags : 0;
}

const char *pfa_histogram_key_name(const pfa_histogram *histogram, size_t index)
{
	return histogram && index < histogram->rows.keys.count ? histogram->rows.keys.keys[index].type->name : NULL;
}

uint32_t pfa_histogram_key(const pfa_histogram *histogram, size_t index)
{
	if (!pfa_histogram_key_name(histogram, index))
		return PFA_KEY_NONE;

	const enum pfa_key constant = histogram->rows.keys.keys[index].type->constant;

	return constant != PFA_KEY_NONE ? constant : PFA_KEY_OTHER;
}

struct event_table *histogram_add_table(pfa_histogram *histogram, const char *name)
{
	struct event_table *table = allocate(histogram->context, sizeof *table);

	if (!table)
		return NULL;
	table->name = text_intern(histogram->context, name, strlen(name));
	if (table->name && array_append(histogram->context, &histogram->tables, table))
		return table;
	text_put(table->name);
	free(table);
	return NULL;
}

/* A merge can have brought the event's table before the session came to describe the event. */
static size_t table_for_new_event(pfa_histogram *histogram, const char *name)
{
	bool has_merged_tables = histogram->tables.count > histogram->table_of_event.count;

	for (size_t i = 0; has_merged_tables && i < histogram->tables.count; i++) {
		if (!histogram->tables.items[i]->is_of_session &&
		    strcmp(histogram->tables.items[i]->name->chars, name) == 0)
			return i;
	}
	return histogram_add_table(histogram, name) ? histogram->tables.count - 1 : SIZE_MAX;
}

void histogram_learn_events(pfa_histogram *histogram, const pfa_environment *environment)
{
	for (size_t i = 0; i < environment->events.count; i++) {
		const char *name = environment->events.items[i]->public.name;

		if (i == histogram->table_of_event.count) {
			size_t index = table_for_new_event(histogram, name);

			if (index == SIZE_MAX ||
			    !array_append(histogram->context, &histogram->table_of_event, (uint32_t)index))
				return;
		}

		/* A pipe names its events after it has described them. */
		struct event_table *table = histogram->tables.items[histogram->table_of_event.items[i]];
		struct text *current = text_intern(histogram->context, name, strlen(name));

		table->is_of_session = true;
		if (current) {
			text_put(table->name);
			table->name = current;
		}
	}
}
