/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_SCRIPT_TRACE_TEXT_H
#define PFA_EXAMPLES_SCRIPT_TRACE_TEXT_H

#include "script/trace_expression.h"

/* Prints tracepoint samples as their `print fmt` says. A zeroed one is ready for use. */
struct trace_text {
	struct parsed_format {
		bool is_parsed;
		struct print_format format;
	} * formats; /* Indexed as the events. */
	size_t format_count, parsed_bytes;
	char *chars;
	size_t length, capacity;
	size_t added; /* For this sample, with what a precision cut off again. Its limit bounds the work. */
};

void trace_text_exit(struct trace_text *text);

/* Lends the unescaped text until the next call. NULL if the format is not understood, or does not fit the sample. */
const char *trace_text_of(struct trace_text *text, const pfa_sample *sample);

#endif
