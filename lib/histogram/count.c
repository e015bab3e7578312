/* SPDX-License-Identifier: MIT */
/*
 * Counts samples. A sample costs a chain of reads that miss the processor's cache: its row's slot, its row, its
 * stack's slot and its stack. Samples are counted in batches, one step at a time, so that those waits overlap.
 */
#include "histogram/count.h"

#include "base/io.h"
#include "histogram/count_branches.h"
#include "histogram/filter.h"

enum { BATCH_SIZE = 32, BATCH_SITES = 1024, FEWEST_FRAMES_TO_KEEP_OPEN = 16 };

struct batched_sample {
	struct group *group;
	struct place *place;
	struct row *row;
	uint64_t period;
	size_t first_site, site_count; /* In histogram->batch_sites. There are none if an open stack took them. */
	struct fingerprint print;
	bool is_new;
	struct place leaf; /* What the first site points to, if its place is a copy. */
};

/* A batch holds no reference, so it must be counted before anything can sweep the session. */
struct batch {
	struct batched_sample samples[BATCH_SIZE];
	size_t count;
};

/* Only the sampled address of a new stack needs to be interned. False if memory ran out. */
static bool intern_new_leaves(pfa_histogram *histogram, struct batch *batch)
{
	for (const struct batched_sample *sample = batch->samples; sample < batch->samples + batch->count; sample++) {
		struct site *leaf = &histogram->batch_sites.items[sample->first_site];

		if (!sample->is_new || leaf->place != &sample->leaf)
			continue;
		leaf->place = place_intern_like(&sample->leaf);
		stack_store_prefetch_site(&histogram->stacks, *leaf);
	}
	return !histogram->context->exhausted;
}

static void count_stacks(pfa_histogram *histogram, struct batch *batch)
{
	struct stack_store *store = &histogram->stacks;
	struct batched_sample *const end = batch->samples + batch->count;
	const struct site *sites = histogram->batch_sites.items;

	if (UNLIKELY(histogram->table_of_all_stacks))
		histogram_copy_sorted_stacks(histogram);
	for (struct batched_sample *sample = batch->samples; sample < end; sample++) {
		sample->print = stack_fingerprint(store, sample->row, sites + sample->first_site, sample->site_count);
		fingerprint_table_prefetch(&store->stack_indexes, sample->print);
	}
	for (struct batched_sample *sample = batch->samples; sample < end; sample++) {
		const uint32_t index = fingerprint_table_find(&store->stack_indexes, sample->print);

		sample->is_new = index == NO_INDEX;
		if (!sample->is_new)
			__builtin_prefetch(&store->stacks.items[index]);
		else if (sites[sample->first_site].place == &sample->leaf)
			place_intern_soon(&sample->leaf);
	}
	if (store->is_by_address && !intern_new_leaves(histogram, batch))
		return;
	for (const struct batched_sample *sample = batch->samples; sample < end; sample++)
		stack_store_add(store, &histogram->rows, sample->print, sample->row, sites + sample->first_site,
				sample->site_count, (struct weight){1, sample->period});
}

static void count_children(pfa_histogram *histogram, const struct batched_sample *sample)
{
	const struct site *sites = histogram->batch_sites.items + sample->first_site;
	const uint64_t stack = rows_new_stack(&histogram->rows);
	const struct weight weight = {1, sample->period};

	/* A precise event's address can lie outside its own chain. */
	rows_add_child(sample->row, stack, weight);
	for (size_t i = 0; i < sample->site_count; i++)
		rows_add_caller(&histogram->rows, sample->group, sites[i].place, stack, weight);
}

static void count_batch(pfa_histogram *histogram, struct batch *batch)
{
	struct batched_sample *const end = batch->samples + batch->count;

	for (struct batched_sample *sample = batch->samples; sample < end; sample++) {
		if (LIKELY(!sample->row))
			sample->row = rows_own(&histogram->rows, sample->group, sample->place);
		if (!histogram->keeps_stacks)
			__builtin_prefetch(sample->row);
	}
	if (UNLIKELY(histogram->context->exhausted)) {
		/* Some rows may be missing, and the call fails in any case. */
	} else if (histogram->keeps_stacks) {
		count_stacks(histogram, batch);
	} else {
		for (const struct batched_sample *sample = batch->samples; sample < end; sample++) {
			weight_add(&sample->row->self, (struct weight){1, sample->period});
			if (histogram->sums_children && sample->site_count > 0)
				count_children(histogram, sample);
		}
	}
	batch->count = histogram->batch_sites.count = 0;
}

ALWAYS_INLINE void copy_sites(pfa_histogram *histogram, const struct raw_stack *raw, struct batched_sample *batched)
{
	const size_t first = histogram->batch_sites.count, count = raw->count;

	if (!array_reserve(histogram->context, &histogram->batch_sites, first + count))
		return;

	struct site *site = histogram->batch_sites.items + first;

	for (const struct raw_frame *frame = raw->items, *end = frame + count; frame < end; frame++, site++) {
		site->place = frame->place;
		site->flags = frame->flags;
	}
	if (histogram->stack_precision == BY_ADDRESS && count > 0 && raw->items[0].place &&
	    raw->items[0].place->is_copy) {
		batched->leaf = *raw->items[0].place;
		histogram->batch_sites.items[first].place =
			histogram->keeps_stacks ? &batched->leaf : place_intern_like(&batched->leaf);
	}
	batched->first_site = first;
	batched->site_count = count;
	histogram->batch_sites.count += count;
}

/* Deep stacks share many frames with the one before. Shallow ones gain more from the batch. */
ALWAYS_INLINE void batch_stack(pfa_histogram *histogram, const pfa_sample *sample, struct batched_sample *batched)
{
	const struct raw_stack *raw = sample_raw_stack(sample, histogram->stack_precision == BY_FUNCTION);
	struct row_set *rows = &histogram->rows;

	if (!histogram->sums_children || raw->count < FEWEST_FRAMES_TO_KEEP_OPEN || rows->inlines) {
		copy_sites(histogram, raw, batched);
		return;
	}

	struct place *leaf = raw->items[0].place;

	if (histogram->stack_precision == BY_ADDRESS && leaf && leaf->is_copy)
		leaf = place_intern_like(leaf);
	if (UNLIKELY(leaf != batched->place) && !batched->row)
		batched->row = rows_own(rows, batched->group, batched->place);
	open_stacks_add(&histogram->open_stacks, rows, batched->group, raw, leaf, batched->row,
			(struct weight){1, batched->period});
}

ALWAYS_INLINE uint64_t counted_period(const pfa_histogram *histogram, const pfa_sample *sample)
{
	return UNLIKELY(histogram->flags & PFA_HISTOGRAM_BY_WEIGHT) ? MAX(sample->weight, 1) : sample->period;
}

static NEVER_INLINE bool is_filtered_out(pfa_histogram *histogram, const pfa_sample *sample)
{
	int passes = 0;

	pfa_filter_test(histogram->filter, sample, &passes, NULL);
	if (!passes)
		count_as_filtered(histogram, sample, (struct weight){1, counted_period(histogram, sample)});
	return !passes;
}

ALWAYS_INLINE void batch_sample(pfa_histogram *histogram, struct batch *batch, const pfa_sample *sample)
{
	const pfa_environment *environment = &sample->session->environment;

	if (UNLIKELY(!histogram->has_seen_sample || histogram->table_of_event.count != environment->events.count)) {
		histogram_learn_events(histogram, environment);
		histogram->has_seen_sample = true;
	}
	if (UNLIKELY(histogram->context->exhausted))
		return;
	if (histogram->flags & PFA_HISTOGRAM_BRANCHES) {
		count_branches(histogram, sample);
		return;
	}
	if (UNLIKELY(histogram->filter) && is_filtered_out(histogram, sample))
		return;

	struct batched_sample *batched = &batch->samples[batch->count];

	batched->group = group_of_sample(histogram, sample);
	if (UNLIKELY(!batched->group))
		return;
	batched->first_site = batched->site_count = 0;
	batched->period = counted_period(histogram, sample);
	if (UNLIKELY(histogram->needed_parent) && !batched->group->values[histogram->needed_parent->slot].symbol) {
		count_as_filtered(histogram, sample, (struct weight){1, batched->period});
		return;
	}
	batched->place = sample_place(sample, histogram->sample_precision);
	count_square(histogram, batched->group, batched->period);
	batched->row = UNLIKELY(!batched->place && histogram->sample_precision == BY_ADDRESS)
			       ? rows_of_stray_address(&histogram->rows, batched->group, sample->ip)
			       : NULL;
	rows_prefetch_own(batched->group, batched->place);
	if (histogram->keeps_stacks || histogram->sums_children)
		batch_stack(histogram, sample, batched);
	batch->count++;
}

pfa_status pfa_histogram_add(pfa_histogram *histogram, const pfa_sample *sample, pfa_error *error)
{
	struct batch batch;

	if (UNLIKELY(!histogram || !sample))
		return fail_null(error);
	if (UNLIKELY(sample->session->context != histogram->context))
		return fail(error, PFA_ERROR_ARGUMENT, "the sample is of another session than the histogram");
	batch.count = 0;
	batch_sample(histogram, &batch, sample);
	count_batch(histogram, &batch);
	return context_status(histogram->context, error);
}

/* PFA_OK after a batch of samples, else the status of the pull that gave none. */
static pfa_status add_batch(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	/* A live session sweeps inside a pull. */
	const size_t size = session->environment.flags & PFA_ENVIRONMENT_LIVE ? 1 : BATCH_SIZE;
	pfa_status status = PFA_OK;
	const pfa_sample *sample;
	struct batch batch;

	batch.count = 0;
	for (size_t i = 0; i < size && histogram->batch_sites.count < BATCH_SITES; i++) {
		if ((status = pfa_session_next_sample(session, &sample, error)) != PFA_OK)
			break;
		batch_sample(histogram, &batch, sample);
	}
	count_batch(histogram, &batch);
	return histogram->context->exhausted ? fail_memory(error) : status;
}

static pfa_status check_session(const pfa_histogram *histogram, const pfa_session *session, pfa_error *error)
{
	if (session->context != histogram->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram was made for another session");
	return PFA_OK;
}

pfa_status pfa_histogram_add_all(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	if (!histogram || !session)
		return fail_null(error);

	pfa_status status = check_session(histogram, session, error);

	while (status == PFA_OK)
		status = add_batch(histogram, session, error);
	return status == PFA_END ? PFA_OK : status;
}

pfa_status pfa_histogram_add_for(pfa_histogram *histogram, pfa_session *session, uint32_t milliseconds,
				 pfa_error *error)
{
	if (!histogram || !session)
		return fail_null(error);

	const int32_t callers_timeout = session->timeout;
	uint64_t now = monotonic_nanoseconds();
	const uint64_t deadline = now + milliseconds * MILLISECOND;
	pfa_status status = check_session(histogram, session, error);

	while (status == PFA_OK) {
		const uint64_t left = (deadline - now + MILLISECOND - 1) / MILLISECOND;

		session->timeout = (int32_t)MIN(left, INT32_MAX);
		status = add_batch(histogram, session, error);
		now = monotonic_nanoseconds();
		if (status == PFA_OK && now >= deadline)
			status = PFA_AGAIN;
	}
	session->timeout = callers_timeout;
	return status;
}
