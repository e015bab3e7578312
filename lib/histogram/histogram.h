/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_HISTOGRAM_H
#define PFA_HISTOGRAM_HISTOGRAM_H

#include "counts/open_stack.h"
#include "counts/stack_queue.h"
#include "object/dso_table.h"
#include "object/frame.h"

/* A stored stack with its weight as of the last sort. */
struct sorted_stack {
	struct weight weight;
	uint32_t index;
};

/* What a sort made of one event's counts. A zeroed one is empty. */
struct sorted_table {
	pfa_table public;
	struct text *name;
	struct row **rows;
	pfa_row *public_rows;
	struct sorted_stack *stacks; /* NULL if it has none, or is the `table_of_all_stacks`. */
	struct call_graph *graph;    /* Made for the first call tree. It is one allocation. */
};

struct event_table {
	struct text *name;
	bool is_of_session;
	struct weight filtered;
	double period_squares; /* The sum of the square of what each sample added. Diffs tell noise by it. */
	struct sorted_table sorted;
};

struct pfa_histogram {
	struct refcount refs;
	pfa_context *context;
	struct dso_table *dsos;
	bool has_own_objects; /* No session sweeps `dsos`. */
	pfa_filter *filter;
	const struct key *needed_parent; /* With PFA_HISTOGRAM_EXCLUDE_OTHER. */
	uint64_t flags;
	bool keeps_stacks;
	bool sums_children; /* As samples come, because it keeps no stacks to work them out from. */
	bool by_block;
	enum precision sample_precision, stack_precision;

	ARRAY(struct event_table *) tables;
	ARRAY(uint32_t) table_of_event;
	bool has_seen_sample;
	size_t sorted_tables;
	/* See histogram_drop_stack_table(). */
	struct sorted_table *table_of_all_stacks;
	bool lacks_stack_table;
	uint64_t decays;

	struct row_set rows;
	struct stack_store stacks;
	struct stack_queue *stack_queue; /* Only within a call that adds many samples. */
	struct open_stacks open_stacks;
	struct batch batch;
	struct raw_stack batch_frames; /* Several stacks, one after another; see histogram/batch.h. */
	/* What the places of other contexts became here, until the next decay. See own_sample.c. */
	ARRAY(struct place *) adopted;
	struct fingerprint_table adopted_indexes;
	struct recent_branch
		*recent_branches; /* See count_branches.c. It points to rows, and goes when they are swept. */

	/* What is lent to the caller. */
	ARRAY(pfa_tree_node) tree;
	struct shown_value shown;
	pfa_counted_stack lent_stack;
	struct frame_list lent_frames;
};

/* NULL if memory ran out. */
struct event_table *histogram_add_table(pfa_histogram *histogram, const char *name);

/* Gives each event of the session a table. */
void histogram_learn_events(pfa_histogram *histogram, const pfa_environment *environment);

/*
 * Most histograms never count again once they are sorted, and so save memory in two ways. Where one table has all
 * stacks, it lends them without a copy of their weights. And an export, which needs room for debug information, drops
 * the table that finds stacks by their fingerprints. histogram_prepare_to_add_stacks() makes up for both.
 */
void histogram_drop_stack_table(pfa_histogram *histogram);
void histogram_make_up_for_savings(pfa_histogram *histogram);

/* Due before stack_store_add(). */
static inline void histogram_prepare_to_add_stacks(pfa_histogram *histogram)
{
	if (UNLIKELY(histogram->table_of_all_stacks || histogram->lacks_stack_table))
		histogram_make_up_for_savings(histogram);
}

/* Ends the loans of the last sort. */
void histogram_forget_sort(pfa_histogram *histogram);

/* Whether its stacks or rows need the debug information. */
static inline bool histogram_uses_lines(const pfa_histogram *histogram)
{
	return (histogram->flags & (PFA_HISTOGRAM_INLINES | PFA_HISTOGRAM_FRAME_ADDRESSES)) ||
	       histogram->rows.keys.needs_lines;
}

/* What stands here for a place of another context. NULL outside every map, or if memory ran out. */
static inline struct place *histogram_adopt_place(const pfa_histogram *histogram, struct place *foreign,
						  enum precision precision)
{
	struct place *place = dso_table_adopt_place(histogram->dsos, foreign, histogram_uses_lines(histogram));

	return place && precision <= BY_FUNCTION ? place_of_function(place) : place;
}

static inline bool histogram_uses_stacks(const pfa_histogram *histogram)
{
	return histogram->keeps_stacks || histogram->sums_children;
}

static inline bool histogram_shows_callers(const pfa_histogram *histogram)
{
	return histogram->flags & (PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_CHILDREN_TOTALS);
}

/* The pfa_frame_flag bits that follow from a function alone. */
static inline uint32_t flags_of_function(const pfa_dso *dso, const pfa_symbol *symbol)
{
	const uint32_t kind = pfa_dso_kind(dso);
	const bool kernel = kind == PFA_DSO_KERNEL || kind == PFA_DSO_MODULE || kind == PFA_DSO_KERNEL_CODE;

	return (kernel ? PFA_FRAME_KERNEL : 0U) | (symbol && symbol->inlined ? PFA_FRAME_INLINED : 0U);
}

#endif
