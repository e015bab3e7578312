/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_SCRIPT_ARGUMENTS_H
#define PFA_EXAMPLES_SCRIPT_ARGUMENTS_H

#include "common/options.h"
#include "script/perf_fields.h"

enum time_base { TIME_RECORDED, TIME_SINCE_FIRST, TIME_SINCE_PREVIOUS };

/* The command line of pfa-script. */
struct arguments {
	struct options options;
	struct field_choice fields;
	bool with_lines, hides_stacks, has_nanoseconds, has_full_paths;
	enum time_base time_base;
	const char *last_functions; /* A list with commas: stacks end at these. NULL for none. */
	const char *switch_on, *switch_off;
	bool shows_switching_samples;
	unsigned shown_records; /* record_group bits */
};

/* Parses, or exits with EXIT_BAD_USAGE. `arguments` must not move afterwards. Release it with options_exit(). */
void arguments_parse(struct arguments *arguments, int argc, char **argv);

#endif
