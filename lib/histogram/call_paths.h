/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_CALL_PATHS_H
#define PFA_HISTOGRAM_CALL_PATHS_H

#include "base/context.h"
#include "counts/weight.h"

#include <perfanalysis/frame.h>
#include <perfanalysis/histogram.h>

/*
 * The stacks of one table as sorted paths of numbers, root first. Paths that start alike are then neighbours, so one
 * pass over them gives folded stacks, a flame graph or a call graph.
 */

/* A function at a site, which is one distinct frame of the stored stacks: its own function, or one inlined there. */
struct call {
	pfa_dso *dso;
	pfa_symbol *symbol;
	uint32_t flags; /* PFA_FRAME_INLINED, _STITCHED and _KERNEL. */
	uint32_t site;
	uint32_t rank; /* Its position in the order of call_paths_rank(). Calls that compare equal have the same. */
	/* Only a call graph with a pfa_tree_detail fills these in. */
	uint32_t line;
	const char *file;
	uint64_t elf_address;
};

struct call_path {
	const uint32_t *steps; /* The root that was given for its row, then a number for each call. */
	uint32_t length;
	uint32_t row;
	struct weight weight;
};

struct call_paths {
	pfa_context *context;
	pfa_histogram *histogram;
	ARRAY(struct call) calls;
	uint32_t *first_call;	/* For each site, and one past the last. A site's calls come outermost first. */
	uint32_t *call_of_rank; /* The first call that has each rank. */
	size_t rank_count;
	uint32_t *steps;
	struct call_path *paths;
	size_t count;
};

enum { PATHS_AHEAD = 12 };

enum path_steps { STEPS_ARE_CALLS, STEPS_ARE_RANKS };

/* These three are false if memory ran out. call_paths_exit() is due either way. */

/* Lists the calls of a sorted histogram. */
bool call_paths_init(struct call_paths *paths, pfa_context *context, pfa_histogram *histogram);
bool call_paths_rank(struct call_paths *paths, int (*compare)(const struct call *left, const struct call *right));
bool call_paths_sort(struct call_paths *paths, size_t table, const uint32_t *root_of_row, enum path_steps steps);

void call_paths_exit(struct call_paths *paths);

/* The call that stands for a step of a path that was sorted with STEPS_ARE_RANKS. */
static inline const struct call *call_paths_call_of_rank(const struct call_paths *paths, size_t rank)
{
	return &paths->calls.items[paths->call_of_rank[rank]];
}

/* How many steps a path shares with the one before it. It expects to be asked about the next paths in turn. */
static inline uint32_t call_paths_shared(const struct call_paths *paths, size_t index)
{
	const struct call_path *path = &paths->paths[index];
	const uint32_t comparable = index > 0 ? MIN(path->length, path[-1].length) : 0;
	uint32_t shared = 0;

	if (index + PATHS_AHEAD < paths->count) {
		const struct call_path *later = &path[PATHS_AHEAD];

		prefetch(later->steps);
		prefetch(later->steps + later->length / 2);
		prefetch(later->steps + later->length - 1);
	}
	while (shared < comparable && path->steps[shared] == path[-1].steps[shared])
		shared++;
	return shared;
}

/* By name, then by the object's path. What has none comes last. */
int compare_call_names(const struct call *left, const struct call *right);

#endif
