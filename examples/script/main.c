/* SPDX-License-Identifier: MIT */
/* Prints every sample of a recording, like perf script. */
#include "common/input.h"
#include "common/unnamed.h"
#include "script/sample_writer.h"

#include <unistd.h>

enum { KEY_SRCLINE = 256 };

struct script {
	struct options options;
	bool with_lines, hides_stacks;
	FILE *out;
	struct json json;
	pfa_histogram *names; /* For the closing hint. */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct script *script = state->input;

	(void)argument;
	if (key == KEY_SRCLINE)
		script->with_lines = true;
	else if (key == 'G')
		script->hides_stacks = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static pfa_status print_sample(struct script *script, const pfa_sample *sample, pfa_error *error)
{
	uint32_t lines = script->with_lines ? PFA_RESOLVE_LINES : 0;
	struct named_sample named = {.sample = sample, .with_lines = script->with_lines};
	pfa_stack *stack = NULL;
	size_t frame_count;
	int passes;
	pfa_status status = pfa_filter_test(script->options.filter, sample, &passes, error);

	if (status != PFA_OK || !passes)
		return status;
	status = pfa_histogram_add(script->names, sample, error);
	if (status == PFA_OK)
		status = pfa_sample_frame(sample, lines, &named.frame, error);
	if (status == PFA_OK && !script->hides_stacks)
		status = pfa_sample_stack(sample, &stack, error);
	/* Without a recorded stack, the calls inlined at the sampled address are still worth showing. */
	if (stack && (pfa_stack_end(stack) != PFA_STACK_NOT_RECORDED || script->options.inlines)) {
		status = pfa_stack_resolve(stack, lines | (script->options.inlines ? PFA_RESOLVE_INLINES : 0),
					   &frame_count, error);
		named.stack = stack;
	}
	if (status != PFA_OK)
		return status;
	return script->options.format == FORMAT_JSON ? write_json_sample(&script->json, &named, error)
						     : write_text_sample(script->out, &named, error);
}

static enum exit_status run(struct script *script)
{
	struct input input;

	if (!input_open(&input, &script->options, script->options.inputs[0]))
		return EXIT_BAD_INPUT;
	script->out = output_open(&script->options);
	if (!script->out) {
		input_close(&input);
		return EXIT_BAD_INPUT;
	}
	/* Lines that scroll by are progress enough. */
	if (isatty(fileno(script->out)))
		input.shows_progress = false;
	json_init(&script->json, script->out);
	input.status = pfa_histogram_new(input.session, "dso,symbol", NULL, &script->names, &input.error);
	for (const pfa_sample *sample; !ferror(script->out) && (sample = input_next(&input));)
		input.status = print_sample(script, sample, &input.error);
	json_exit(&script->json);

	enum exit_status status = input_close(&input);

	if (pfa_histogram_sort(script->names, NULL) == PFA_OK)
		hint_at_unnamed(script->names);
	pfa_histogram_put(script->names);
	return output_close(&script->options, script->out, status);
}

int main(int argc, char **argv)
{
	static const struct argp_option own_options[] = {
		{"srcline", KEY_SRCLINE, NULL, 0, "Show source files and lines, from debug information", 0},
		{"hide-call-graph", 'G', NULL, 0, "Leave stacks out", 0},
		{0},
	};
	static const struct argp program = {
		.options = own_options,
		.parser = parse_option,
		.doc = "Prints each sample of a perf recording in time order, with its stack and branches, as text or "
		       "json.",
	};
	struct script script = {
		.options = {.groups = OPTIONS_INPUT | OPTIONS_STACKS, .formats = FORMAT_TEXT | FORMAT_JSON}};

	options_parse(&script.options, &program, &script, argc, argv);

	enum exit_status status = run(&script);

	options_exit(&script.options);
	return (int)status;
}
