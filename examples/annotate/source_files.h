/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_ANNOTATE_SOURCE_FILES_H
#define PFA_EXAMPLES_ANNOTATE_SOURCE_FILES_H

#include <stdint.h>

/* The source files that were asked for so far, readable or not. A zeroed one is empty. */
struct source_files {
	const char *prefix; /* Paths, and then their shorter and shorter ends, are tried under it first. */
	struct source_file *files;
};

/* The text of a line, with tabs expanded but not yet escaped, until the next call. NULL if it cannot be read. */
const char *source_line(struct source_files *sources, const char *path, uint32_t number);

void source_files_exit(struct source_files *sources);

#endif
