/* SPDX-License-Identifier: MIT */
/* Takes samples from a session, and puts them into batches to be counted. */
#include "histogram/count.h"

#include "base/io.h"
#include "base/workers.h"
#include "histogram/batch.h"
#include "histogram/count_branches.h"
#include "histogram/filter.h"
#include "session/plain_samples.h"

#include <string.h>

/* A batch of deep stacks ends early, so that its frames stay in the processor's cache. */
enum { BATCH_FRAMES = 512 };

/* A stitcher knows which outer frames stayed, so those of an open stack need not be looked at again. */
static bool count_changed_frames(pfa_histogram *histogram, struct batched_sample *batched, const pfa_sample *sample)
{
	if (!batch_can_keep_open(histogram) || histogram->stack_precision != BY_FUNCTION)
		return false;

	struct stack_change change;
	const struct raw_stack *raw =
		sample_changed_frames(sample, open_stack_number(&histogram->open_stacks, batched->group), &change);

	if (raw)
		batch_count_children_now(histogram, batched, raw, change);
	return raw != NULL;
}

static void batch_stack(pfa_histogram *histogram, struct batched_sample *batched, const pfa_sample *sample)
{
	if (UNLIKELY(sample->session->stitcher) && count_changed_frames(histogram, batched, sample))
		return;

	const struct raw_stack *raw = sample_raw_stack(sample, histogram->stack_precision == BY_FUNCTION);
	struct raw_stack *frames = &histogram->batch_frames;

	if (raw->by_function && batch_keeps_open(histogram, raw->count)) {
		batch_count_children_now(histogram, batched, raw, (struct stack_change){0});
		return;
	}
	if (raw->count == 0 || !array_reserve(histogram->context, frames, frames->count + raw->count))
		return;

	struct raw_frame *leaf = memcpy(frames->items + frames->count, raw->items, raw->count * sizeof *raw->items);

	if (!raw->by_function && leaf->place && leaf->place->is_copy)
		leaf->place = place_intern_like(leaf->place);
	frames->count += raw->count;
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

ALWAYS_INLINE bool knows_all_events(const pfa_histogram *histogram, const pfa_session *session)
{
	return histogram->has_seen_sample && histogram->table_of_event.count == session->environment.events.count;
}

ALWAYS_INLINE void batch_sample(pfa_histogram *histogram, struct batch *batch, const pfa_sample *sample)
{
	if (UNLIKELY(!knows_all_events(histogram, sample->session))) {
		histogram_learn_events(histogram, &sample->session->environment);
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

	struct group *group = group_of_sample(histogram, sample);
	const struct weight weight = {1, counted_period(histogram, sample)};

	if (UNLIKELY(!group))
		return;
	if (UNLIKELY(histogram->needed_parent) && !group->values[histogram->needed_parent->slot].symbol) {
		count_as_filtered(histogram, sample, weight);
		return;
	}
	count_square(histogram, group, weight.period);
	batch_set(histogram, batch, batch->count, group, sample_place(sample, histogram->sample_precision), sample->ip,
		  weight);
	if (histogram_uses_stacks(histogram))
		batch_stack(histogram, &batch->samples[batch->count], sample);
	batch->bounds[++batch->count] = histogram->batch_frames.count;
}

pfa_status pfa_histogram_add(pfa_histogram *histogram, const pfa_sample *sample, pfa_error *error)
{
	if (UNLIKELY(!histogram || !sample))
		return fail_null(error);
	if (UNLIKELY(sample->session->context != histogram->context))
		return fail(error, PFA_ERROR_ARGUMENT, "the sample is of another session than the histogram");

	struct batch *batch = batch_start(histogram);

	batch_sample(histogram, batch, sample);
	batch_count(histogram, batch);
	return context_status(histogram->context, error);
}

/* Whether a sample's event, thread, address, period and stack are all that it needs. */
static bool takes_plain_samples(const pfa_histogram *histogram)
{
	return !histogram->filter && !histogram->needed_parent && !histogram->rows.keys.varies_within_thread &&
	       !(histogram->flags & (PFA_HISTOGRAM_BRANCHES | PFA_HISTOGRAM_BY_WEIGHT));
}

ALWAYS_INLINE struct group *group_of_plain(pfa_histogram *histogram, pfa_session *session,
					   const struct plain_sample *plain)
{
	const pfa_thread *thread = plain->thread;
	const uint32_t table = histogram->table_of_event.items[plain->event->public.index];
	struct group *group = rows_recall_group(&histogram->rows, table, thread->pid, thread->tid, thread->comm);

	return LIKELY(group)
		       ? group
		       : rows_extract_group(&histogram->rows, table, plain_sample_decode(session, plain), thread->comm);
}

/* Does what batch_sample() would do with each of the plain samples that come next. */
static NEVER_INLINE void batch_plain_samples(pfa_histogram *histogram, struct batch *batch, pfa_session *session)
{
	const enum precision of_samples = histogram->sample_precision;
	const enum precision finest = histogram_uses_stacks(histogram) ? histogram->stack_precision : of_samples;
	struct place *leaves[LARGEST_BATCH];
	const struct plain_run *run = session_pull_plain(session);

	resolve_cached_batch(&session->sampled_places, run->addresses, run->count, finest, leaves);
	for (size_t i = 0; i < run->count; i++) {
		struct group *group = group_of_plain(histogram, session, &run->samples[i]);
		struct place *place = of_samples == BY_NOTHING ? NULL : leaves[i];

		if (UNLIKELY(!group))
			return;
		if (of_samples != finest && place)
			place = place_of_function(place);
		count_square(histogram, group, run->samples[i].period);
		batch_set(histogram, batch, i, group, place, run->addresses[i].address,
			  (struct weight){1, run->samples[i].period});
	}
	batch->count = run->count;
	histogram->batch_frames.by_function = finest == BY_FUNCTION;
	if (histogram_uses_stacks(histogram))
		plain_run_append_stacks(session, leaves, &histogram->batch_frames, batch->bounds);
}

/* PFA_OK after a batch of samples, else the status of the pull that gave none. */
static pfa_status add_batch(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	/* A live session sweeps inside a pull. */
	const size_t most_pulls = session->environment.flags & PFA_ENVIRONMENT_LIVE ? 1 : LARGEST_BATCH;
	const bool takes_plain = takes_plain_samples(histogram);
	pfa_status status = PFA_OK;
	const pfa_sample *sample;
	struct batch *batch = batch_start(histogram);

	if (takes_plain && knows_all_events(histogram, session) && !histogram->context->exhausted)
		batch_plain_samples(histogram, batch, session);
	for (size_t left = batch->count > 0 ? 0 : most_pulls; left > 0 && histogram->batch_frames.count < BATCH_FRAMES;
	     left--) {
		if ((status = pfa_session_next_sample(session, &sample, error)) != PFA_OK)
			break;
		batch_sample(histogram, batch, sample);
		if (takes_plain && sample_is_of_plain_event(sample))
			break;
	}
	batch_count(histogram, batch);
	return histogram->context->exhausted ? fail_memory(error) : status;
}

static pfa_status check_session(const pfa_histogram *histogram, const pfa_session *session, pfa_error *error)
{
	if (session->context != histogram->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram was made for another session");
	return PFA_OK;
}

/*
 * A queue allows no sweep and none of the host's code. That rules out a finder, and every source but a recording that
 * the library reads by itself, which is the one kind that has `read_at`.
 */
static void queue_stacks_if_possible(pfa_histogram *histogram, const pfa_session *session)
{
	if (histogram->stack_queue || !histogram->keeps_stacks || workers_count(histogram->context) == 0 ||
	    histogram->context->options.finder || !session->source->read_at)
		return;
	histogram_prepare_to_add_stacks(histogram);
	histogram->stack_queue = stack_queue_start(&histogram->stacks, &histogram->rows);
}

static pfa_status finish_adding(pfa_histogram *histogram, pfa_status status, pfa_error *error)
{
	if (!histogram->stack_queue)
		return status;
	stack_queue_finish(histogram->stack_queue);
	histogram->stack_queue = NULL;
	return histogram->context->exhausted ? fail_memory(error) : status;
}

pfa_status pfa_histogram_add_all(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	if (!histogram || !session)
		return fail_null(error);

	pfa_status status = check_session(histogram, session, error);

	while (status == PFA_OK && (status = add_batch(histogram, session, error)) == PFA_OK)
		queue_stacks_if_possible(histogram, session);
	return finish_adding(histogram, status == PFA_END ? PFA_OK : status, error);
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
		if (status == PFA_OK)
			queue_stacks_if_possible(histogram, session);
	}
	session->timeout = callers_timeout;
	return finish_adding(histogram, status, error);
}
