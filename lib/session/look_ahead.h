/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_LOOK_AHEAD_H
#define PFA_SESSION_LOOK_AHEAD_H

#include "unwind/lanes.h"

/*
 * The sampled addresses of the next few records, resolved as one batch when the first of them is asked for. Each is
 * only a guess, which counts if the sample turns out to have that address in those maps. A zeroed one is empty.
 */
struct look_ahead {
	uint64_t first_record; /* The number of the record that the first lookup is for. */
	size_t count, used;
	size_t reach;	       /* It shrinks for a caller who asks about few samples. */
	bool stacks_were_used; /* Since the last refill. */
	struct lookup lookups[LARGEST_BATCH];
};

/* Starts again from the session's current sample, whose address space is `maps`. */
void look_ahead_refill(pfa_session *session, pfa_maps *maps);

/*
 * The user stacks of the next few records, unwound together when the first of them is asked for. They hold no
 * reference, and count only while their maps keep their salt. A zeroed one is empty.
 */
struct unwind_ahead {
	uint64_t first_record; /* The number of the record that the first stack is for. */
	size_t count;
	size_t wanted, used; /* The stacks among them, and those that were asked for. */
	size_t reach;	     /* It shrinks for a caller who asks about few samples. */
	uint64_t salts[MOST_UNWIND_TASKS];
	struct unwind_task tasks[MOST_UNWIND_TASKS];
	struct lane lanes[LANES];
};

#endif
