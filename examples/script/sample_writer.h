/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_SCRIPT_SAMPLE_WRITER_H
#define PFA_EXAMPLES_SCRIPT_SAMPLE_WRITER_H

#include "common/json.h"

#include <perfanalysis/perfanalysis.h>

/* A sample with the names that are to be shown. */
struct named_sample {
	const pfa_sample *sample;
	const pfa_frame *frame;
	const pfa_stack *stack; /* Resolved. NULL if none was recorded or wanted. */
	bool with_lines;
};

pfa_status write_text_sample(FILE *out, const struct named_sample *named, pfa_error *error);
pfa_status write_json_sample(struct json *json, const struct named_sample *named, pfa_error *error);

#endif
