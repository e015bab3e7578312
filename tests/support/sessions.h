/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_SESSIONS_H
#define PFA_TESTS_SUPPORT_SESSIONS_H

#include "support/harness.h"
#include "support/recording.h"

/* Sessions over built recordings. The bytes must outlast the session. `options` may be NULL. */
pfa_session *open_bytes(const struct bytes *bytes, const pfa_session_options *options);
pfa_session *open_path(const char *path, const pfa_session_options *options);

/* Puts the session and releases the recorder. */
void close_session(pfa_session *session, struct recorder *recorder);

/* The next sample, which must be there. */
const pfa_sample *next_sample(pfa_session *session);
void assert_ends(pfa_session *session);

/* A sorted histogram of all that is left of the session. */
pfa_histogram *histogram_of(pfa_session *session, const char *keys, uint64_t flags);

/* "object:symbol" of the sampled address, with "?" for what is unknown. */
const char *name_of(const pfa_sample *sample);
/* The symbols of the stack, leaf first, with spaces between. */
const char *stack_of(const pfa_sample *sample, uint32_t resolve_flags);

/*
 * Gives `pid` generated code with the functions `names`, which has spaces between them. The first starts at
 * FUNCTION(0), and each is FUNCTION_SIZE bytes long. Sessions find them with the options of test_options().
 */
void add_functions(struct recorder *recorder, int32_t pid, const char *names);
#define FUNCTION_SIZE UINT64_C(0x100)
#define FUNCTION(index) (UINT64_C(0x10000) + FUNCTION_SIZE * (index))

/* A sample in those functions. `calls` has a digit for each frame, outermost first. */
void add_calls(struct recorder *recorder, int32_t pid, const char *calls, uint64_t period);

/* Options that look for names in the test's folder only. */
pfa_session_options *test_options(void);

#endif
