/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_ANNOTATE_SOURCE_FILES_H
#define PFA_EXAMPLES_ANNOTATE_SOURCE_FILES_H

#include <perfanalysis/dso.h>
#include <stdint.h>
#include <time.h>

/* The source files that were asked for so far, readable or not. A zeroed one is empty. */
struct source_files {
	const char *prefix; /* Paths, and then their shorter and shorter ends, are tried under it first. */
	time_t built;	    /* When the lines were compiled, or 0. A newer file gets a warning. */
	struct source_file *files;
};

/* The time of the file that gave the object its lines, or 0. */
time_t time_of_lines(const pfa_dso *dso);

/* The text of a line, with tabs expanded but not yet escaped, until the next call. NULL if it cannot be read. */
const char *source_line(struct source_files *sources, const char *path, uint32_t number);

void source_files_exit(struct source_files *sources);

#endif
