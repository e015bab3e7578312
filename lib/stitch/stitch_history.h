/* SPDX-License-Identifier: MIT */
#ifndef PFA_STITCH_STITCH_HISTORY_H
#define PFA_STITCH_STITCH_HISTORY_H

#include "stack/stack_table.h"

/* A call, or a sampled address. In a history it owns a reference to its place's object. */
struct ring_call {
	uint64_t from, to;
	struct place *place; /* Of `from`. NULL outside every map. */
	uint32_t site;	     /* See stitch/site_scores.h. */
};

/*
 * The last stack of one thread and event, outermost call first: the recovered tail, the calls of the ring, and then
 * the sampled address. Neighbours were in neighbouring slots of the ring. A zeroed history is empty.
 */
struct stitch_history {
	ARRAY(struct ring_call) calls;
	size_t first; /* The calls before it are gone. */
	size_t tail_count, ring_count;
	size_t trusted_count; /* The innermost calls of the tail, which are shown. The others only serve as anchors. */
	uint64_t doubts;      /* site_scores.doubts when `trusted_count` was set. */
	uint64_t generation;  /* Of the maps that the ring's calls were looked up in. */
	uint32_t ring_index, ring_depth; /* The depth is 0 where the slots are unknown. */
	bool capped;			 /* Known calls were dropped for the limit on the tail. */
};

/* A new sample, in the slots of a ring as deep as that of the history. */
struct ring_view {
	const struct ring_call *calls; /* Outermost first, and then the sampled address. */
	size_t count;		       /* Without the sampled address. */
	/* How many slots the history's innermost call is past this ring's oldest: less than the ring's depth. */
	size_t slots_ahead;
	size_t unchanged; /* How many of its oldest calls are copies of those that the history has in their slots. */
};

/* The number of its calls, without the sampled address. */
static inline size_t history_depth(const struct stitch_history *history)
{
	return history->tail_count + history->ring_count;
}

/* The position of the outermost call that is shown. */
static inline size_t history_first_shown(const struct stitch_history *history)
{
	return history->tail_count - history->trusted_count;
}

/* How many of the ring's oldest calls are in the history already, if the first of them is put at `anchor`. */
static inline size_t history_calls_in_place(const struct stitch_history *history, size_t anchor,
					    const struct ring_view *ring)
{
	return anchor + ring->slots_ahead + 1 == history_depth(history) ? ring->unchanged : 0;
}

static inline const struct ring_call *history_calls(const struct stitch_history *history)
{
	return history->calls.items + history->first;
}

/*
 * Makes the history the `tail_count` calls that it has before position `anchor`, followed by its own copies of the
 * calls and the sampled address of `ring`. If memory runs out it is left empty, and false returned.
 */
bool history_advance(pfa_context *context, struct stitch_history *history, size_t anchor, size_t tail_count,
		     const struct ring_view *ring);

/* Drops its references and leaves the history empty. */
void history_exit(struct stitch_history *history);

#endif
