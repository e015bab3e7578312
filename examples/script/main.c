/* SPDX-License-Identifier: MIT */
/* Prints every sample of a recording, like perf script. */
#include "common/input.h"
#include "common/pager.h"
#include "common/terminal.h"
#include "common/unnamed.h"
#include "script/printer.h"
#include "script/records.h"

#include <errno.h>
#include <unistd.h>

struct script {
	struct arguments arguments;
	struct input input;
	struct printer printer;
	pfa_timeline *timeline; /* With the format firefox, samples go here and not to the printer. */
	bool has_seen_sample;
	bool is_switched_off; /* By --switch-on and --switch-off. */
	/* For the closing hint. */
	pfa_histogram *unnamed;
	uint64_t named_samples;
};

static pfa_status check_event(const pfa_environment *environment, const char *name, pfa_error *error)
{
	const pfa_event *event;
	char message[256];

	for (size_t i = 0; name && (event = pfa_environment_event(environment, i)); i++) {
		if (strcmp(event->name, name) == 0)
			return PFA_OK;
	}
	if (!name)
		return PFA_OK;
	snprintf(message, sizeof message, "the recording has no event '%s' to switch on or off at", name);
	return pfa_error_set(error, PFA_ERROR_NOT_FOUND, message);
}

/* A pipe describes itself as it is read, so this waits for the first sample. */
static pfa_status prepare_for_first_sample(struct script *script, pfa_error *error)
{
	const pfa_environment *environment = pfa_session_environment(script->input.session);
	pfa_status status = check_event(environment, script->arguments.switch_on, error);

	script->has_seen_sample = true;
	if (status == PFA_OK)
		status = check_event(environment, script->arguments.switch_off, error);
	if (status == PFA_OK)
		status = printer_check_fields(&script->printer, error);
	return status == PFA_OK ? print_header(&script->printer, error) : status;
}

static bool passes_switches(struct script *script, const pfa_event *event)
{
	const char *awaited = script->is_switched_off ? script->arguments.switch_on : script->arguments.switch_off;

	if (!awaited || strcmp(event->name, awaited) != 0)
		return !script->is_switched_off;
	script->is_switched_off = !script->is_switched_off;
	return script->arguments.shows_switching_samples;
}

static pfa_status add_to_timeline(pfa_timeline *timeline, const pfa_sample *sample, enum naming *naming,
				  pfa_error *error)
{
	const pfa_frame *frame;
	const pfa_status status = pfa_sample_frame(sample, 0, &frame, error);

	if (status != PFA_OK)
		return status;
	*naming = frame->symbol ? NAME_FOUND : NAME_MISSING;
	return pfa_timeline_add(timeline, sample, error);
}

static pfa_status take_sample(struct script *script, const pfa_sample *sample, pfa_error *error)
{
	pfa_filter *filter = script->arguments.options.filter;
	pfa_status status = script->has_seen_sample ? PFA_OK : prepare_for_first_sample(script, error);
	int passes = status == PFA_OK && passes_switches(script, sample->event);
	enum naming naming = NAME_NOT_NEEDED;

	if (passes && filter)
		status = pfa_filter_test(filter, sample, &passes, error);
	if (status != PFA_OK || !passes)
		return status;
	status = script->timeline ? add_to_timeline(script->timeline, sample, &naming, error)
				  : print_sample(&script->printer, sample, &naming, error);
	script->named_samples += naming == NAME_FOUND;
	return status == PFA_OK && naming == NAME_MISSING ? pfa_histogram_add(script->unnamed, sample, error) : status;
}

static pfa_status take_record(struct script *script, const pfa_record *record, pfa_error *error)
{
	if (record->sample)
		return take_sample(script, record->sample, error);
	/* Under a filter, the timeline shows only the threads that have samples. */
	if (script->timeline)
		return script->arguments.options.filter ? PFA_OK
							: pfa_timeline_add_record(script->timeline, record, error);
	if (!(record_group_of(record) & script->arguments.shown_records))
		return PFA_OK;

	const pfa_status status = print_header(&script->printer, error);

	print_record(&script->printer, record);
	return status;
}

static void read_all(struct script *script)
{
	struct input *input = &script->input;
	const struct sink *sink = &script->printer.writer.sink;

	if (script->arguments.options.shows_header_only) {
		/* A pipe has described itself by its first sample. */
		if (!(pfa_environment_flags(pfa_session_environment(input->session)) & PFA_ENVIRONMENT_FINISHED))
			input_next(input);
	} else if (script->timeline || script->arguments.shown_records != 0) {
		for (const pfa_record *record; sink->failure == 0 && (record = input_next_record(input));)
			input->status = take_record(script, record, &input->error);
	} else {
		for (const pfa_sample *sample; sink->failure == 0 && (sample = input_next(input));)
			input->status = take_sample(script, sample, &input->error);
	}
	if (input->status >= 0)
		input->status = print_header(&script->printer, &input->error);
}

static void make_timeline(struct script *script)
{
	const struct arguments *arguments = &script->arguments;
	const pfa_timeline_options options = {.size = sizeof options,
					      .resolve_flags = (arguments->options.inlines ? PFA_RESOLVE_INLINES : 0U) |
							       (arguments->with_lines ? PFA_RESOLVE_LINES : 0U)};

	script->input.status =
		pfa_timeline_new(script->input.session, &options, &script->timeline, &script->input.error);
}

/* What came before damage is still worth showing. */
static void write_timeline(struct script *script)
{
	pfa_error error = {.size = sizeof error};

	if (pfa_timeline_export(script->timeline, PFA_EXPORT_FIREFOX, NULL, sink_take_export,
				&script->printer.writer.sink, &error) != PFA_OK) {
		output_spoil();
		script->input.status = error.code;
		script->input.error = error;
	}
	pfa_timeline_put(script->timeline);
}

static enum exit_status run(struct script *script)
{
	const struct options *options = &script->arguments.options;
	struct input *input = &script->input;

	if (!input_open(input, options, options->inputs[0]))
		return EXIT_BAD_INPUT;

	FILE *out = output_open(options);

	if (!out) {
		input_close(input);
		return EXIT_BAD_INPUT;
	}
	/* Lines that scroll by are progress enough. */
	if (isatty(fileno(out)))
		input->shows_progress = false;
	/* The lines of a recording that is still being made are shown as they come. */
	if (!input->is_pipe)
		pager_start(options);
	printer_init(&script->printer, &script->arguments, pfa_session_environment(input->session), out);
	script->is_switched_off = script->arguments.switch_on;
	input->status = pfa_histogram_new(input->session, "dso,symbol", NULL, &script->unnamed, &input->error);
	if (input->status == PFA_OK && options->format == FORMAT_FIREFOX)
		make_timeline(script);
	read_all(script);
	if (script->timeline)
		write_timeline(script);

	const int write_failure = printer_exit(&script->printer);
	const enum exit_status status = input_close(input);

	if (pfa_histogram_sort(script->unnamed, NULL) == PFA_OK)
		hint_at_unnamed_beside(script->unnamed, script->named_samples);
	pfa_histogram_put(script->unnamed);
	errno = write_failure;
	return output_close(options, out, status);
}

int main(int argc, char **argv)
{
	struct script script = {0};

	arguments_parse(&script.arguments, argc, argv);

	const enum exit_status status = run(&script);

	options_exit(&script.arguments.options);
	return (int)status;
}
