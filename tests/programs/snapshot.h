/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_PROGRAMS_SNAPSHOT_H
#define PFA_TESTS_PROGRAMS_SNAPSHOT_H

#include <stdint.h>

enum { SNAPSHOT_REGISTERS = 33, SNAPSHOT_CALLS = 32 };

/* A stopped thread, as snapshots.c writes it. Its stack bytes follow, padded to a multiple of 8. */
struct snapshot {
	uint64_t registers[SNAPSHOT_REGISTERS]; /* Numbered as perf does. */
	uint64_t stack_size;
	uint64_t call_count; /* Calls that were seen being made and have not returned, outermost first. */
	uint64_t return_addresses[SNAPSHOT_CALLS];
};

#endif
