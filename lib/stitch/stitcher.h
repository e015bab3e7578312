/* SPDX-License-Identifier: MIT */
#ifndef PFA_STITCH_STITCHER_H
#define PFA_STITCH_STITCHER_H

#include "stack/stack_table.h"

#include <perfanalysis/stitcher.h>

/* Takes its own reference to `table`. A `max_tail` of 0 is the default. NULL if memory ran out. */
pfa_stitcher *stitcher_new(struct stack_table *table, size_t max_tail);

/* To be called for every LBR call-stack sample, whether or not its stack is wanted. */
void stitcher_feed(pfa_stitcher *stitcher, pfa_maps *maps, const pfa_ring_sample *sample, uint64_t time);

/* Whether calls were recovered for the sample that was just fed. */
bool stitcher_has_tail(const pfa_stitcher *stitcher);

/*
 * Appends the sampled address, the ring's calls and the marked tail of the sample that was just fed, and sets
 * raw->end. The stitcher or that sample's maps hold their objects until the next feed.
 */
void stitcher_append(pfa_stitcher *stitcher, struct raw_stack *raw);

/*
 * The same for a caller that still has the stack with the number `open_number`, and needs no flags. It leaves out the
 * outer frames that `change` says are kept. False, with nothing appended, for a stack that is cut or has guessed calls.
 */
bool stitcher_append_change(pfa_stitcher *stitcher, uint64_t open_number, struct raw_stack *raw,
			    struct stack_change *change);

#endif
