/* SPDX-License-Identifier: MIT */
#include "histogram/batch.h"

static void count_stacks(pfa_histogram *histogram, const struct batch *batch)
{
	if (histogram->stack_queue) {
		stack_queue_add(histogram->stack_queue, batch, histogram->batch_frames.items);
		return;
	}
	histogram_prepare_to_add_stacks(histogram);
	stack_store_add_batch(histogram->context, &histogram->stacks, batch, histogram->batch_frames.items);
	stack_store_hold_objects(&histogram->stacks, &histogram->rows);
}

/* A precise event's address can lie outside its own chain, so its row is counted apart from the first frame's. */
ALWAYS_INLINE bool starts_in_own_row(const struct row_set *rows, const struct batched_sample *sample,
				     const struct raw_frame *frames)
{
	return frames[0].place == sample->place && sample->place && !rows->inlines;
}

ALWAYS_INLINE void keep_open(pfa_histogram *histogram, const struct batched_sample *sample,
			     const struct raw_frame *frames, size_t count, struct stack_change change)
{
	open_stacks_add(&histogram->open_stacks, &histogram->rows, sample->group, frames, count, change,
			starts_in_own_row(&histogram->rows, sample, frames) ? NULL : sample->row, sample->weight);
}

ALWAYS_INLINE void count_children(pfa_histogram *histogram, const struct batched_sample *sample,
				  const struct raw_frame *frames, size_t count)
{
	struct row_set *rows = &histogram->rows;

	if (batch_keeps_open(histogram, count)) {
		keep_open(histogram, sample, frames, count, (struct stack_change){0});
		return;
	}

	const uint64_t stack = rows_new_stack(rows);

	rows_add_child(sample->row, stack, sample->weight);
	for (size_t i = starts_in_own_row(rows, sample, frames); i < count; i++)
		rows_add_caller(rows, sample->group, frames[i].place, stack, sample->weight);
}

void batch_count_children_now(pfa_histogram *histogram, struct batched_sample *sample, const struct raw_stack *raw,
			      struct stack_change change)
{
	if (sample->row || (sample->row = rows_own(&histogram->rows, sample->group, sample->place)))
		keep_open(histogram, sample, raw->items, raw->count, change);
}

void batch_count(pfa_histogram *histogram, struct batch *batch)
{
	struct batched_sample *const samples = batch->samples, *const end = samples + batch->count;
	const bool touches_rows = !histogram->keeps_stacks;

	if (UNLIKELY(histogram->context->exhausted))
		return;
	for (struct batched_sample *sample = samples; sample < end; sample++) {
		if (LIKELY(!sample->row))
			sample->row = rows_own(&histogram->rows, sample->group, sample->place);
		if (touches_rows)
			prefetch(sample->row);
	}
	if (UNLIKELY(histogram->context->exhausted))
		return;
	if (histogram->keeps_stacks) {
		count_stacks(histogram, batch);
		return;
	}
	for (const struct batched_sample *sample = samples; sample < end; sample++)
		weight_add(&sample->row->self, sample->weight);
	for (size_t i = 0; histogram->sums_children && i < batch->count; i++) {
		if (batch->bounds[i + 1] > batch->bounds[i])
			count_children(histogram, &samples[i], histogram->batch_frames.items + batch->bounds[i],
				       batch->bounds[i + 1] - batch->bounds[i]);
	}
}
