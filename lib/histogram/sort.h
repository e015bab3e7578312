/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_SORT_H
#define PFA_HISTOGRAM_SORT_H

#include "counts/weight.h"

#include <perfanalysis/common.h>

/* The children total of several rows taken as one. */
struct merged_children {
	struct weight weight;
	size_t last_stack; /* One more than the last stack that added to it. */
};

/*
 * Sums the stacks of a sorted table into the zeroed `sums`, each once for every sum that its rows belong to.
 * The histogram has PFA_HISTOGRAM_CHILDREN.
 */
void histogram_sum_merged_children(pfa_histogram *histogram, size_t table, const uint32_t *sum_of_row,
				   struct merged_children *sums);

#endif
