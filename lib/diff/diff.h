/* SPDX-License-Identifier: MIT */
#ifndef PFA_DIFF_DIFF_H
#define PFA_DIFF_DIFF_H

#include "diff/diff_values.h"
#include "diff/noise.h"

enum { MEASURES = PFA_MEASURE_CHILDREN + 1 };

struct diff_row {
	struct weight weights[MEASURES][SIDES];
	pfa_diff_change changes[MEASURES];
	uint32_t number;		   /* Its position before the rows are sorted. */
	const struct diff_value *values[]; /* For each key, and then NULL. */
};

/* A stack that either side has. Its steps are as in histogram/call_paths.h, and each is a position in `frames`. */
struct diff_stack {
	const uint32_t *steps;
	uint32_t length;
	uint32_t shared; /* How many steps it shares with the stack before it. */
	struct weight weights[SIDES];
};

struct diff_table {
	pfa_compared_table public;
	size_t sources[SIDES]; /* The position of its table in each histogram. */
	struct noise_model noise;
	pfa_diff_change total;
	ARRAY(struct diff_row *) rows;
	ARRAY(struct diff_stack) stacks; /* In the order of their names, root first. */
	uint32_t *steps[SIDES];		 /* What the stacks point into. */
};

struct pfa_diff {
	struct refcount refs;
	pfa_context *context; /* Its own, so that it outlives both histograms and can move to another thread. */
	uint64_t flags;
	bool has_children;
	bool has_roots; /* A key of a thread or CPU gives the first step of a stack a name. */
	struct diff_values values;
	ARRAY(const char *) keys;
	ARRAY(char *) warnings;
	ARRAY(struct diff_table) tables;
	ARRAY(struct diff_name *) frames; /* Escaped, and sorted. */
};

#endif
