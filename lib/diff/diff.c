/* SPDX-License-Identifier: MIT */
/* Makes a diff by pairing the events of two histograms, and lends its parts. */
#include "diff/diff.h"

#include "base/sized.h"
#include "diff/diff_rows.h"
#include "diff/diff_stacks.h"
#include "diff/stable_name.h"
#include "histogram/histogram.h"

#include <string.h>

#define UNPAIRED SIZE_MAX

static const char *const side_names[SIDES] = {"old", "new"};

/* Takes over `message`, which is NULL if memory ran out. */
static void add_warning(pfa_diff *diff, char *message)
{
	if (message && !array_append(diff->context, &diff->warnings, message))
		free(message);
}

static const char *copy_name(pfa_diff *diff, const char *name)
{
	return arena_copy_substring(diff->context, &diff->values.arena, name, strlen(name));
}

/* The events of one histogram while they are paired. */
struct listed_event {
	const pfa_table *table;
	char *names[2]; /* The whole name, and that without modifiers. */
	size_t partner;
};

static struct listed_event *list_events(pfa_diff *diff, const pfa_histogram *histogram)
{
	const size_t count = pfa_histogram_table_count(histogram);
	struct listed_event *events = allocate_array(diff->context, count + 1, sizeof *events);

	for (size_t i = 0; events && i < count; i++) {
		events[i] = (struct listed_event){.table = pfa_histogram_table(histogram, i), .partner = UNPAIRED};
		for (size_t name = 0; name < LENGTH_OF(events->names); name++)
			events[i].names[name] =
				arena_copy_substring(diff->context, &diff->values.arena, events[i].table->event,
						     strlen(events[i].table->event));
		if (events[i].names[1])
			stabilize_event_name(events[i].names[1]);
	}
	return events;
}

/* An event that a recording has twice pairs in turn. */
static void pair_by_name(struct listed_event *const events[SIDES], size_t name)
{
	for (struct listed_event *later = events[NEW]; later->table; later++) {
		for (struct listed_event *earlier = events[OLD]; later->partner == UNPAIRED && earlier->table;
		     earlier++) {
			if (earlier->partner == UNPAIRED && strcmp(earlier->names[name], later->names[name]) == 0) {
				earlier->partner = (size_t)(later - events[NEW]);
				later->partner = (size_t)(earlier - events[OLD]);
			}
		}
	}
}

static void add_table(pfa_diff *diff, struct listed_event *const events[SIDES], size_t position)
{
	const struct listed_event *later = &events[NEW][position], *earlier = &events[OLD][later->partner];
	const struct diff_table table = {
		.public = {.old_event = earlier->names[0], .new_event = later->names[0]},
		.sources = {later->partner, position},
		.noise.normalizes = diff->flags & PFA_DIFF_NORMALIZE,
	};

	if (strcmp(earlier->names[0], later->names[0]) != 0 &&
	    (earlier->table->samples > 0 || later->table->samples > 0))
		add_warning(
			diff,
			format_string(diff->context,
				      "comparing %s with %s: their modifiers differ, so they may not count the same",
				      earlier->names[0], later->names[0]));
	if ((earlier->table->samples == 0) != (later->table->samples == 0))
		add_warning(diff, format_string(diff->context, "the %s profile has no samples of %s",
						side_names[later->table->samples == 0 ? NEW : OLD], later->names[0]));
	(void)array_append(diff->context, &diff->tables, table);
}

/* The first event with samples that found no partner, or NULL. */
static const char *warn_of_unpaired(pfa_diff *diff, enum side side, const struct listed_event *events)
{
	const char *first = NULL;

	for (const struct listed_event *event = events; event->table; event++) {
		if (event->partner != UNPAIRED || event->table->samples == 0)
			continue;
		add_warning(diff,
			    format_string(diff->context, "only the %s profile has the event %s, which is left out",
					  side_names[side], event->table->event));
		first = first ? first : event->table->event;
	}
	return first;
}

static pfa_status pair_events(pfa_diff *diff, struct listed_event *const events[SIDES], pfa_error *error)
{
	bool has_samples = false;

	pair_by_name(events, 0);
	pair_by_name(events, 1);
	for (size_t i = 0; events[NEW][i].table; i++) {
		const struct listed_event *event = &events[NEW][i];

		if (event->partner == UNPAIRED)
			continue;
		add_table(diff, events, i);
		has_samples |= event->table->samples > 0 || events[OLD][event->partner].table->samples > 0;
	}

	const char *only_old = warn_of_unpaired(diff, OLD, events[OLD]),
		   *only_new = warn_of_unpaired(diff, NEW, events[NEW]);

	/* The dummy event that perf adds to many recordings must not pass for a common one. */
	if (!has_samples && (only_old || only_new))
		return fail(error, PFA_ERROR_NOT_FOUND,
			    "the profiles have no event in common: the old has %.300s and the new %.300s",
			    only_old ? only_old : "no samples", only_new ? only_new : "no samples");
	return PFA_OK;
}

static pfa_status compare(pfa_diff *diff, pfa_histogram *const histograms[SIDES], pfa_error *error)
{
	struct listed_event *const events[SIDES] = {list_events(diff, histograms[OLD]),
						    list_events(diff, histograms[NEW])};
	const pfa_status status = events[OLD] && events[NEW] && !diff->context->exhausted
					  ? pair_events(diff, events, error)
					  : fail_memory(error);
	const char *key;

	free(events[OLD]);
	free(events[NEW]);
	if (status != PFA_OK)
		return status;
	for (size_t i = 0; (key = pfa_histogram_key_name(histograms[NEW], i)); i++)
		(void)array_append(diff->context, &diff->keys, copy_name(diff, key));
	if (!diff->context->exhausted)
		diff_add_rows(diff, histograms);
	if (!diff->context->exhausted && (diff->flags & PFA_DIFF_STACKS))
		diff_add_stacks(diff, histograms);
	/* Names that a histogram could not look up are missing here too. */
	diff->context->exhausted |= histograms[OLD]->context->exhausted || histograms[NEW]->context->exhausted;
	return context_status(diff->context, error);
}

static pfa_status check_request(pfa_histogram *const histograms[SIDES], uint64_t flags, pfa_error *error)
{
	for (size_t i = 0; i < MOST_KEYS; i++) {
		if (compare_names(pfa_histogram_key_name(histograms[OLD], i),
				  pfa_histogram_key_name(histograms[NEW], i)) != 0)
			return fail(error, PFA_ERROR_ARGUMENT,
				    "only histograms with the same keys in the same order can be compared");
	}
	if ((histograms[OLD]->flags ^ histograms[NEW]->flags) & PFA_HISTOGRAM_BRANCHES)
		return fail(error, PFA_ERROR_ARGUMENT,
			    "a histogram of branches cannot be compared with one of samples");
	if ((flags & PFA_DIFF_STACKS) && !(histograms[OLD]->keeps_stacks && histograms[NEW]->keeps_stacks))
		return fail(error, PFA_ERROR_ARGUMENT,
			    "PFA_DIFF_STACKS needs two histograms with PFA_HISTOGRAM_STACKS");
	return check_flags(flags, PFA_DIFF_NORMALIZE | PFA_DIFF_BY_CHILDREN | PFA_DIFF_STACKS, "pfa_diff_options",
			   error);
}

pfa_status pfa_diff_new(pfa_histogram *old_histogram, pfa_histogram *new_histogram, const pfa_diff_options *options,
			pfa_diff **result, pfa_error *error)
{
	pfa_histogram *const histograms[SIDES] = {old_histogram, new_histogram};
	pfa_diff_options given;
	pfa_context *context;

	if (result)
		*result = NULL;
	if (!old_histogram || !new_histogram || !result)
		return fail_null(error);

	pfa_status status = read_sized(&given, sizeof given, options, "pfa_diff_options", error);

	if (status == PFA_OK)
		status = check_request(histograms, given.flags, error);
	for (enum side side = OLD; status == PFA_OK && side < SIDES; side++)
		status = pfa_histogram_sort(histograms[side], error);
	if (status != PFA_OK || (status = pfa_context_new(NULL, &context, error)) != PFA_OK)
		return status;

	pfa_diff *diff = allocate(context, sizeof *diff);

	if (!diff) {
		pfa_context_put(context);
		return fail_memory(error);
	}
	refcount_init(&diff->refs, "pfa_diff");
	diff->context = diff->values.context = context;
	diff->flags = given.flags;
	diff->has_children = histogram_shows_callers(old_histogram) && histogram_shows_callers(new_histogram);
	if ((status = compare(diff, histograms, error)) == PFA_OK)
		*result = diff;
	else
		pfa_diff_put(diff);
	return status;
}

pfa_diff *pfa_diff_get(pfa_diff *diff)
{
	if (diff)
		refcount_take(&diff->refs);
	return diff;
}

void pfa_diff_put(pfa_diff *diff)
{
	if (!diff || !refcount_drop(&diff->refs))
		return;
	for (size_t i = 0; i < diff->tables.count; i++) {
		const struct diff_table *table = &diff->tables.items[i];

		free(table->rows.items);
		free(table->stacks.items);
		free(table->steps[OLD]);
		free(table->steps[NEW]);
	}
	for (size_t i = 0; i < diff->warnings.count; i++)
		free(diff->warnings.items[i]);
	free(diff->warnings.items);
	free(diff->tables.items);
	free(diff->keys.items);
	free(diff->frames.items);
	diff_values_exit(&diff->values);
	pfa_context_put(diff->context);
	free(diff);
}

const char *pfa_diff_warning(const pfa_diff *diff, size_t index)
{
	return diff && index < diff->warnings.count ? diff->warnings.items[index] : NULL;
}

const char *pfa_diff_key_name(const pfa_diff *diff, size_t index)
{
	return diff && index < diff->keys.count ? diff->keys.items[index] : NULL;
}

size_t pfa_diff_table_count(const pfa_diff *diff)
{
	return diff ? diff->tables.count : 0;
}

const pfa_compared_table *pfa_diff_table(const pfa_diff *diff, size_t table)
{
	return table < pfa_diff_table_count(diff) ? &diff->tables.items[table].public : NULL;
}

const pfa_diff_change *pfa_diff_total_change(const pfa_diff *diff, size_t table)
{
	return table < pfa_diff_table_count(diff) ? &diff->tables.items[table].total : NULL;
}

static const struct diff_row *find_row(const pfa_diff *diff, size_t table, size_t row)
{
	if (table >= pfa_diff_table_count(diff) || row >= diff->tables.items[table].rows.count)
		return NULL;
	return diff->tables.items[table].rows.items[row];
}

const pfa_diff_change *pfa_diff_row_change(const pfa_diff *diff, size_t table, size_t row, uint32_t measure)
{
	const struct diff_row *found = find_row(diff, table, row);

	return found && measure < MEASURES ? &found->changes[measure] : NULL;
}

const pfa_diff_value *pfa_diff_row_value(const pfa_diff *diff, size_t table, size_t row, size_t key)
{
	const struct diff_row *found = find_row(diff, table, row);

	return found && key < diff->keys.count ? &found->values[key]->public : NULL;
}
