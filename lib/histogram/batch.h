/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_BATCH_H
#define PFA_HISTOGRAM_BATCH_H

#include "histogram/histogram.h"

/*
 * A sample costs a chain of reads that miss the processor's cache: its row's slot, its row, its stack's slot and its
 * stack. Samples are therefore counted in batches, one step at a time, so that those waits overlap.
 */

/* Empties the histogram's batch, and lends it. */
ALWAYS_INLINE struct batch *batch_start(pfa_histogram *histogram)
{
	histogram->batch.count = histogram->batch_frames.count = 0;
	return &histogram->batch;
}

/* Describes sample `index`, whose address has the interned `place` at the histogram's `sample_precision`. */
ALWAYS_INLINE void batch_set(pfa_histogram *histogram, struct batch *batch, size_t index, struct group *group,
			     struct place *place, uint64_t address, struct weight weight)
{
	struct row *stray = UNLIKELY(!place) && histogram->sample_precision == BY_ADDRESS
				    ? rows_of_stray_address(&histogram->rows, group, address)
				    : NULL;

	batch->samples[index] = (struct batched_sample){group, place, stray, weight};
	rows_prefetch_own(group, place);
}

ALWAYS_INLINE bool batch_can_keep_open(const pfa_histogram *histogram)
{
	return histogram->sums_children && !histogram->rows.inlines;
}

/* Whether a stack goes to histogram->open_stacks. Deep ones share many frames with the one before. */
ALWAYS_INLINE bool batch_keeps_open(const pfa_histogram *histogram, size_t frame_count)
{
	enum { FEWEST_FRAMES_TO_KEEP_OPEN = 16 };

	return frame_count >= FEWEST_FRAMES_TO_KEEP_OPEN && batch_can_keep_open(histogram);
}

/* Saves copying a stack that is kept open. The sample then has an empty one in the batch. */
void batch_count_children_now(pfa_histogram *histogram, struct batched_sample *sample, const struct raw_stack *raw,
			      struct stack_change change);

/* Counts nothing if memory has run out, since a group or a stack may then be missing. */
void batch_count(pfa_histogram *histogram, struct batch *batch);

#endif
