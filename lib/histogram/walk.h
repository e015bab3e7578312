/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_WALK_H
#define PFA_HISTOGRAM_WALK_H

#include "histogram/histogram.h"

/* What exporters read a sorted histogram with, where the public calls would be too slow. It must keep stacks. */

ALWAYS_INLINE struct sorted_stack histogram_sorted_stack(const pfa_histogram *histogram, size_t table, size_t index)
{
	const struct sorted_stack *copied = histogram->tables.items[table]->sorted.stacks;

	return copied ? copied[index]
		      : (struct sorted_stack){histogram->stacks.stacks.items[index].weight, (uint32_t)index};
}

/* pfa_histogram_stack() for a stack that exists. */
ALWAYS_INLINE pfa_counted_stack histogram_stack(const pfa_histogram *histogram, size_t table, size_t index)
{
	const struct sorted_stack stack = histogram_sorted_stack(histogram, table, index);

	return (pfa_counted_stack){
		.samples = stack.weight.samples,
		.period = stack.weight.period,
		.row = histogram->stacks.stacks.items[stack.index].row->position,
		.site_count = stack_store_length(&histogram->stacks, stack.index),
		.sites = stack_store_numbers(&histogram->stacks, stack.index),
	};
}

/*
 * Sites by object and then by address. Symbol tables and debug information are in that order too, so resolving sites
 * in it misses the processor's cache far less often.
 */
struct site_order {
	uint32_t *sites;
	size_t count;
};

/*
 * Also starts workers on the lines of those sites, if the histogram uses lines. `is_wanted` has a flag for each site,
 * or is NULL for all. Free `sites`. The order is empty if memory ran out.
 */
struct site_order histogram_order_sites(const pfa_histogram *histogram, const bool *is_wanted);

/* pfa_histogram_resolve_site() for the site at a position of the order. Lends its frames, innermost first. */
const struct frame_list *histogram_resolve_in_order(pfa_histogram *histogram, struct site_order order, size_t position,
						    uint32_t flags);

#endif
