/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_DEFERRED_H
#define PFA_SESSION_DEFERRED_H

#include "format/sample_layout.h"
#include "process/thread.h"

/* One event's share of a record that carries the counts of a whole group. */
struct counted_value {
	struct event *event;
	uint64_t id, value, period;
};

/* A sample that waits for the user part of its chain, with what it needs of the state at its own time. */
struct held_sample {
	struct held_sample *older, *newer, *next_of_thread;
	struct held_sample *last_of_thread; /* Kept up in the first of a thread. */
	pfa_thread *thread;
	struct text *comm;
	struct event *event;
	struct record record;
	size_t size, value_count;
	struct counted_value values[];
};

/* The holding area for deferred user chains. A zeroed one is empty. */
struct deferred {
	struct held_sample *oldest, *newest;
	struct table by_thread;
	size_t bytes;
	struct held_sample *first_released, *last_released;
};

static inline bool sample_is_deferred(const pfa_sample *sample)
{
	return sample->callchain_length >= 2 &&
	       sample->callchain[sample->callchain_length - 2] == CONTEXT_USER_DEFERRED;
}

/* Copies the record. If the area is then full, its oldest samples are released. */
void deferred_hold(struct deferred *deferred, pfa_thread *thread, struct event *event, const struct record *record,
		   const struct counted_value *values, size_t value_count);
void deferred_release_thread(struct deferred *deferred, int32_t tid);
void deferred_release_all(struct deferred *deferred);

/* The next released sample, or NULL. Free it with held_sample_free(), which accepts NULL. */
struct held_sample *deferred_take(struct deferred *deferred);
void held_sample_free(struct held_sample *held);
void deferred_exit(struct deferred *deferred);

#endif
