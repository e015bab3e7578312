/* SPDX-License-Identifier: MIT */
/* Opens live sessions on the simulated machine, one at a time, and reads what they say of their events. */
#ifndef PFA_TESTS_LIVE_SIMULATED_SESSIONS_H
#define PFA_TESTS_LIVE_SIMULATED_SESSIONS_H

#include "format/perf_abi.h"
#include "support/simulated_machine.h"

/* The one that was opened last, or NULL if that failed. The test puts it at its end. */
extern pfa_session *session;

/* Replaces `session`. Without a target it samples SIMULATED_PID. */
pfa_status try_open(pfa_live_options options);

#define open_with(...) assert_ok(try_open((pfa_live_options){__VA_ARGS__}))
#define assert_refused(status, part, ...)                                                                              \
	(assert_status(try_open((pfa_live_options){__VA_ARGS__}), status), assert_contains(error.message, part))

const pfa_event *event(size_t index);
const struct perf_event_attr *attr(size_t index);
/* With a space between them. */
const char *event_names(void);
/* A line for each. */
const char *warnings(void);

/* For `simulation.refusal`: every event fails with the errno in `forced_refusal`. */
extern int forced_refusal;
int refuse_all(const struct perf_event_attr *asked, int32_t tid);

#endif
