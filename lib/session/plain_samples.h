/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_PLAIN_SAMPLES_H
#define PFA_SESSION_PLAIN_SAMPLES_H

#include "session/session.h"

/* Pulls and lends the plain samples that come next. The run is empty if the next record is anything else. */
const struct plain_run *session_pull_plain(pfa_session *session);

/* Whether pulling plain samples is worth a try after this sample. */
bool sample_is_of_plain_event(const pfa_sample *sample);

/* Lends a plain sample in full, as the session's current one. */
const pfa_sample *plain_sample_decode(pfa_session *session, const struct plain_sample *plain);

/*
 * Appends the stack of each sample of that run to `raw`, as sample_raw_stack() would give it. `leaves` are the interned
 * places of the sampled addresses. Stack i lies from bounds[i] up to bounds[i + 1].
 */
void plain_run_append_stacks(pfa_session *session, struct place *const *leaves, struct raw_stack *raw,
			     size_t bounds[LARGEST_BATCH + 1]);

#endif
