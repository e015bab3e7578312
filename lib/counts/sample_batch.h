/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_SAMPLE_BATCH_H
#define PFA_COUNTS_SAMPLE_BATCH_H

#include "counts/rows.h"

struct batched_sample {
	struct group *group;
	struct place *place;
	struct row *row; /* NULL for the row of `place`. */
	struct weight weight;
};

/* Samples that are counted together. It holds no reference, so they must be counted before the session is swept. */
struct batch {
	size_t count;
	struct batched_sample samples[LARGEST_BATCH];
	/* Stack i lies from bounds[i] up to bounds[i + 1] in an array of frames, whose places are interned. */
	size_t bounds[LARGEST_BATCH + 1];
};

#endif
