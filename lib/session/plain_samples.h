/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_PLAIN_SAMPLES_H
#define PFA_SESSION_PLAIN_SAMPLES_H

#include "session/session.h"
#include "stack/chain.h"

/*
 * A run of plain samples sees the same threads and maps throughout, so it can be taken at once, without filling in a
 * pfa_sample for each. See session/plain_record.h. All that is here is lent until the next pull.
 */
struct plain_sample {
	const struct record *record;
	const struct event *event;
	pfa_thread *thread;
	uint64_t period;
};

struct plain_run {
	size_t count;
	struct plain_sample samples[LARGEST_BATCH];
	struct timed_address addresses[LARGEST_BATCH]; /* The sampled address of each. */
};

/* Pulls the plain samples that come next, and sets the count to 0 if the next record is anything else. */
void session_pull_plain(pfa_session *session, struct plain_run *run);

/* Whether pulling plain samples is worth a try after this sample. */
bool sample_is_of_plain_event(const pfa_sample *sample);

/* Lends a plain sample in full, as the session's current one. */
const pfa_sample *plain_sample_decode(pfa_session *session, const struct plain_sample *plain);

/*
 * Appends the stack of each sample to `raw`, as sample_raw_stack() would give it. `leaves` are the interned places of
 * the sampled addresses. Stack i lies from bounds[i] up to bounds[i + 1].
 */
void plain_run_append_stacks(pfa_session *session, const struct plain_run *run, struct place *const *leaves,
			     struct raw_stack *raw, size_t bounds[LARGEST_BATCH + 1]);

#endif
