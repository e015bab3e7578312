/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_HARNESS_H
#define PFA_TESTS_SUPPORT_HARNESS_H

#include "base/context.h"

/* Check has a macro of this name too. */
#undef fail

#include <check.h>
#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>

/*
 * Each test program defines this. Every test runs in a process of its own, in a new empty folder that is also its
 * $HOME, and fails if it ends with a live reference or an extra open descriptor.
 */
void add_tests(TCase *tests);

/* An error for any call of a test. */
extern pfa_error error;

#define assert_ok(call) assert_status(call, PFA_OK)
#define assert_status(call, expected) check_status(call, expected, #call, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

void check_status(pfa_status status, pfa_status expected, const char *call, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* Whether tests/cross runs this under qemu-user. */
bool is_emulated(void);

/* Ends the test as skipped, with the reason, unless the condition holds. Call it before taking references. */
void skip_unless(bool condition, const char *reason);
void skip_without_program(const char *name);
void skip_without_feature(enum pfa_feature feature);
void skip_without_perf_events(void);
void skip_unless_compiling_for_x86_64(void);

/* The strings that these return last until the test ends. */
const char *format(const char *pattern, ...) PRINTF_LIKE(1);
/* The absolute path of a name in the test's folder. */
const char *scratch_path(const char *name);
/*
 * Runs a shell command that must succeed, and returns its output. $SOURCE_ROOT and $BUILD_ROOT are set. So is $OWN_CC,
 * which compiles code that this process can load. In a cross build `cc` does not.
 */
const char *shell(const char *pattern, ...) PRINTF_LIKE(1);
/* The same for one that may fail. */
const char *shell_status(int *status, const char *pattern, ...) PRINTF_LIKE(2);

void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* The contents, followed by a NUL. `size` may be NULL. */
const uint8_t *read_file(const char *path, size_t *size);

/* The first warning of a kind, or NULL. */
const pfa_warning *find_warning(const pfa_context *context, enum pfa_warning_kind kind);

/* The next number of a seeded sequence. */
uint64_t next_random(uint64_t *state);
size_t random_below(uint64_t *state, size_t bound);

#endif
