/* SPDX-License-Identifier: MIT */
/* Counts samples that the caller made, whose stacks can be of any context. */
#include "base/sized.h"
#include "histogram/batch.h"
#include "stack/stack.h"

#include <string.h>

enum { MOST_OWN_EVENTS = 256 };

/* NULL outside every map, or if memory ran out. */
static struct place *own_place(pfa_histogram *histogram, struct place *given, enum precision precision)
{
	if (!given)
		return NULL;
	if (given->is_copy && !(given = place_intern_like(given)))
		return NULL;
	if (precision <= BY_FUNCTION)
		given = place_of_function(given);
	if (dso_context(given->dso) == histogram->context)
		return given;

	/* Neither a context's number nor an id is ever reused, so this holds no reference to the other side. */
	const struct fingerprint print = fingerprint_extend(
		fingerprint_extend(fingerprint_start(dso_context(given->dso)->number), dso_id(given->dso)),
		(uintptr_t)given);
	const uint32_t index = fingerprint_table_find(&histogram->adopted_indexes, print);

	if (index != NO_INDEX)
		return histogram->adopted.items[index];

	struct place *adopted = histogram_adopt_place(histogram, given, precision);

	if (adopted && rows_hold_object(&histogram->rows, adopted->dso) &&
	    array_append(histogram->context, &histogram->adopted, adopted))
		fingerprint_table_insert(histogram->context, &histogram->adopted_indexes, print,
					 histogram->adopted.count - 1);
	return adopted;
}

static const char *label_of(const pfa_own_sample *own, const char *name)
{
	for (size_t i = 0; i < own->label_count; i++) {
		if (own->labels[2 * i] && strcmp(own->labels[2 * i], name) == 0)
			return own->labels[2 * i + 1];
	}
	return NULL;
}

static struct text *text_or_null(pfa_context *context, const char *chars)
{
	return chars ? text_intern(context, chars, strlen(chars)) : NULL;
}

/* Keys that describe what only a recording has are left unknown. NULL if memory ran out. */
static struct group *group_of_own(pfa_histogram *histogram, uint32_t table, const pfa_own_sample *own)
{
	const pfa_sample sample = {.pid = own->flags & PFA_OWN_SAMPLE_HAS_PID ? own->pid : -1,
				   .tid = own->flags & PFA_OWN_SAMPLE_HAS_TID ? own->tid : -1,
				   .cpu = own->flags & PFA_OWN_SAMPLE_HAS_CPU ? own->cpu : -1};
	const struct key_input input = {.sample = &sample, .comm = text_or_null(histogram->context, own->comm)};
	struct key_list *keys = &histogram->rows.keys;
	struct key_value values[MOST_KEYS] = {0};

	for (struct key *key = keys->keys; key < keys->keys + keys->count; key++) {
		if (key_label(key)) {
			values[key->slot].text = text_or_null(histogram->context, label_of(own, key_label(key)));
		} else if (key->type->scope == SCOPE_SAMPLE && key->type->constant != PFA_KEY_NONE) {
			values[key->slot] = key->type->extract(key, &input);
			text_get(values[key->slot].text);
		}
	}

	struct group *group = rows_intern_group(&histogram->rows, table, values);

	for (size_t i = 0; i < keys->group_slots; i++)
		text_put(values[i].text);
	text_put(input.comm);
	return group;
}

static void count_own(pfa_histogram *histogram, uint32_t table, const pfa_own_sample *own)
{
	const struct weight weight = {own->samples ? own->samples : 1, own->period};
	size_t count;
	const struct raw_frame *frames = stack_frames(own->stack, &count);
	struct group *group = group_of_own(histogram, table, own);
	struct place *leaf = count > 0 ? own_place(histogram, frames[0].place, histogram->sample_precision) : NULL;
	struct batch *batch = batch_start(histogram);

	if (!group || !array_reserve(histogram->context, &histogram->batch_frames, count + 1))
		return;

	struct raw_frame *own_frames = histogram->batch_frames.items;

	/* As in a recording, a stack has at least one frame. */
	own_frames[0] = (struct raw_frame){0};
	for (size_t i = 0; histogram_uses_stacks(histogram) && i < count; i++)
		own_frames[i] =
			(struct raw_frame){.place = own_place(histogram, frames[i].place, histogram->stack_precision),
					   .flags = frames[i].flags};
	/* The samples that make up the weight are taken to be equal. */
	histogram->tables.items[table]->period_squares +=
		(double)weight.period * (double)weight.period / (double)weight.samples;
	batch_set(histogram, batch, 0, group, leaf, count > 0 ? frames[0].address : 0, weight);
	batch->bounds[++batch->count] = MAX(count, 1);
	batch_count(histogram, batch);
}

static pfa_status find_table(pfa_histogram *histogram, const char *name, uint32_t *table, pfa_error *error)
{
	for (*table = 0; *table < histogram->tables.count; ++*table) {
		if (strcmp(histogram->tables.items[*table]->name->chars, name) == 0)
			return PFA_OK;
	}
	if (*table >= histogram->table_of_event.count + MOST_OWN_EVENTS)
		return fail(error, PFA_ERROR_LIMIT, "a histogram takes at most %d events of the caller's",
			    MOST_OWN_EVENTS);
	return histogram_add_table(histogram, name) ? PFA_OK : fail_memory(error);
}

static pfa_status check_sample(const pfa_own_sample *own, pfa_error *error)
{
	const uint32_t needed = (own->pid ? PFA_OWN_SAMPLE_HAS_PID : 0U) | (own->tid ? PFA_OWN_SAMPLE_HAS_TID : 0U) |
				(own->cpu ? PFA_OWN_SAMPLE_HAS_CPU : 0U);

	if (own->label_count > 0 && !own->labels)
		return fail(error, PFA_ERROR_ARGUMENT, "pfa_own_sample counts labels, but lists none");
	if (needed & ~own->flags)
		return fail(error, PFA_ERROR_ARGUMENT,
			    "pfa_own_sample sets a pid, tid or cpu without its PFA_OWN_SAMPLE_HAS_ flag");
	return check_flags(own->flags, PFA_OWN_SAMPLE_HAS_PID | PFA_OWN_SAMPLE_HAS_TID | PFA_OWN_SAMPLE_HAS_CPU,
			   "pfa_own_sample", error);
}

pfa_status pfa_histogram_add_own(pfa_histogram *histogram, const pfa_own_sample *sample, pfa_error *error)
{
	pfa_own_sample own;
	uint32_t table;

	if (!histogram || !sample)
		return fail_null(error);

	pfa_status status = read_sized(&own, sizeof own, sample, "pfa_own_sample", error);

	if (status != PFA_OK || (status = check_sample(&own, error)) != PFA_OK)
		return status;
	if (histogram->filter || histogram->needed_parent || (histogram->flags & PFA_HISTOGRAM_BRANCHES))
		return fail(error, PFA_ERROR_ARGUMENT, "a histogram with a filter or of branches takes no own samples");
	if ((status = find_table(histogram, own.event ? own.event : "weight", &table, error)) != PFA_OK)
		return status;
	count_own(histogram, table, &own);
	/* Names that the stack's side could not look up are now missing here too. */
	histogram->context->exhausted |= own.stack && stack_context(own.stack)->exhausted;
	return context_status(histogram->context, error);
}
