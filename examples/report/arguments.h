/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_REPORT_ARGUMENTS_H
#define PFA_EXAMPLES_REPORT_ARGUMENTS_H

#include "common/options.h"
#include "report/call_graph_option.h"
#include "report/fields.h"

enum choice { AS_RECORDED, YES, NO };

struct arguments {
	struct options options;
	struct report_style style;
	struct fields fields;
	enum choice children;
	enum tree_order tree_order;
	bool explains, counts_samples, hides_unresolved, has_call_graph, has_widths;
	bool shows_groups;
	const char *text_option, *table_option; /* One that was given and needs the format text; or text or json. */
	bool is_mem_mode, excludes_other;
	const char *parent;
	uint64_t time_quantum, histogram_flags;
};

/* Ends the program at bad usage. `arguments` must not move afterwards. */
void arguments_parse(struct arguments *arguments, int argc, char **argv);

/* Completes the style and sets `histogram_flags`, which depend on the recording. */
void arguments_adapt_to_recording(struct arguments *arguments, bool has_stacks);

void arguments_exit(struct arguments *arguments);

static inline bool shows_tables(const struct arguments *arguments)
{
	return arguments->options.format == FORMAT_TEXT || arguments->options.format == FORMAT_JSON;
}

#endif
