/* SPDX-License-Identifier: MIT */
/* Sums the samples of one or more recordings into tables, like perf report. */
#include "common/input.h"
#include "common/pager.h"
#include "common/terminal.h"
#include "common/unnamed.h"
#include "report/arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>

struct report {
	struct arguments arguments;
	pfa_histogram *total;
	uint64_t start_time, end_time; /* On the wall clock, over all recordings; 0 if unknown. */
	size_t *group_sizes;	       /* For each event of the first recording, whose tables come first. */
	size_t event_count;
	FILE *headers; /* They wait in memory, since the pager starts only when all is read. */
	char *header_text;
	size_t header_size;
	FILE *out;
	bool has_unsuitable_input;
	bool has_unknown_key; /* Only the recording tells, since a tracepoint's fields are keys. */
};

/* Without a recorded wall clock, the last sample is taken to be as old as the file. */
static void note_span(struct report *report, const struct input *input, uint64_t first, uint64_t last)
{
	uint64_t wall = input_fact(input, "clock_wall_time");
	uint64_t end = wall ? wall + (last - input_fact(input, "clock_time")) : input_fact(input, "finished");

	if (last < first || end <= last - first)
		return;
	if (report->start_time == 0 || end - (last - first) < report->start_time)
		report->start_time = end - (last - first);
	if (end > report->end_time)
		report->end_time = end;
}

static void count_rest(struct report *report, struct input *input, const pfa_sample *sample, pfa_histogram *histogram)
{
	uint64_t first = input_fact(input, "first_sample_time"), last = input_fact(input, "last_sample_time");

	/* Only the time of a pprof profile needs a look at each sample, and only if the recording does not give it. */
	if (sample && report->arguments.options.format == FORMAT_PPROF && last == 0) {
		for (first = sample->time; sample; sample = input_next(input)) {
			last = sample->time;
			input->status = pfa_histogram_add(histogram, sample, &input->error);
		}
	} else if (sample) {
		input->status = pfa_histogram_add(histogram, sample, &input->error);
		input_add_all(input, histogram);
	}
	note_span(report, input, first, last);
}

static bool has_memory_accesses(const struct input *input)
{
	const pfa_event *event;

	for (size_t i = 0; (event = pfa_environment_event(pfa_session_environment(input->session), i)); i++) {
		if (event->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC))
			return true;
	}
	return false;
}

/* False, after a complaint, if the recording lacks what the options are about. */
static bool suits_options(const struct arguments *arguments, const struct input *input)
{
	if (arguments->is_mem_mode && !has_memory_accesses(input))
		complain("%s has no data addresses for --mem-mode; record with perf mem record or -d", input->path);
	else if (fields_have_key(&arguments->fields, "parent") && !input_has_stacks(input))
		complain("%s has no stacks to find a parent in; record with -g", input->path);
	else
		return true;
	return false;
}

/* Returns what was readable, which can be NULL. */
static pfa_histogram *count_samples(struct report *report, struct input *input)
{
	struct arguments *arguments = &report->arguments;
	const pfa_sample *sample = input_next(input);
	pfa_histogram *histogram;

	if (!sample && input->status < 0)
		return NULL;
	if (!suits_options(arguments, input)) {
		report->has_unsuitable_input = true;
		return NULL;
	}
	/* The first recording decides for all, since only histograms of one kind can be merged. */
	if (!report->total)
		arguments_adapt_to_recording(arguments, input_has_stacks(input));

	const uint64_t flags = arguments->histogram_flags | (report->total ? PFA_HISTOGRAM_ANY_FIELD : 0U);
	const pfa_histogram_options options = {.size = sizeof options,
					       .flags = flags,
					       .filter = arguments->options.filter,
					       .time_quantum = arguments->time_quantum,
					       .parent = arguments->parent};

	input->status = pfa_histogram_new(input->session, arguments->fields.keys, &options, &histogram, &input->error);
	report->has_unknown_key |= input->status == PFA_ERROR_ARGUMENT;
	if (input->status == PFA_OK)
		count_rest(report, input, sample, histogram);
	if (!arguments->style.branches && !arguments->fields.sort && arguments->options.format == FORMAT_TEXT &&
	    input_fact(input, "branch_mode"))
		advise("note: %s also has branches; see them with -b or --total-cycles", input->path);
	return histogram;
}

static pfa_status write_bytes(void *out, const uint8_t *bytes, size_t size, pfa_error *error)
{
	(void)error;
	return fwrite(bytes, 1, size, out) == size ? PFA_OK : PFA_ERROR_MEMORY;
}

static pfa_status note_header(struct report *report, const struct input *input, pfa_error *error)
{
	if (!report->headers)
		report->headers = must_have(open_memstream(&report->header_text, &report->header_size));
	return pfa_environment_export(pfa_session_environment(input->session), report->arguments.options.header_flags,
				      write_bytes, report->headers, error);
}

static void note_groups(struct report *report, const struct input *input)
{
	const pfa_environment *environment = pfa_session_environment(input->session);

	report->event_count = pfa_environment_event_count(environment);
	report->group_sizes = must_have(calloc(report->event_count + 1, sizeof *report->group_sizes));
	for (size_t i = 0; i < report->event_count; i++) {
		const pfa_event *event = pfa_environment_event(environment, i);

		report->group_sizes[i] = event->leader == i ? event->group_size : 1;
	}
}

/* As in perf, all events make one group if the recording has none. */
static void choose_event_groups(struct report *report)
{
	const size_t count = pfa_histogram_table_count(report->total);
	size_t *sizes = report->group_sizes = must_have(reallocarray(report->group_sizes, count + 1, sizeof *sizes));
	bool has_groups = false;

	for (size_t i = 0; i < count; i++) {
		if (i >= report->event_count || sizes[i] == 0 || sizes[i] > count - i)
			sizes[i] = 1;
		has_groups |= sizes[i] > 1;
	}
	if (!has_groups)
		sizes[0] = count;
	report->arguments.style.group_sizes = sizes;
}

static pfa_status add_to_total(struct report *report, struct input *input, pfa_error *error)
{
	pfa_histogram *histogram = count_samples(report, input);
	pfa_status status = PFA_OK;

	if (!histogram)
		return status;
	/* What was tried for an object does not survive a merge. */
	if (report->arguments.explains && (status = pfa_histogram_sort(histogram, error)) == PFA_OK)
		explain_objects(histogram, report->out);
	if (!report->total) {
		report->total = pfa_histogram_get(histogram);
		note_groups(report, input);
	} else if (!report->arguments.explains) {
		status = pfa_histogram_merge(report->total, histogram, error);
	}
	pfa_histogram_put(histogram);
	return status;
}

static enum exit_status add_recording(struct report *report, const char *path)
{
	const struct arguments *arguments = &report->arguments;
	pfa_error error = {.size = sizeof error};
	pfa_status status = PFA_OK;
	struct input input;

	if (!input_open(&input, &arguments->options, path))
		return EXIT_BAD_INPUT;
	if (!report->out && !(report->out = output_open(&arguments->options))) {
		input_close(&input);
		return EXIT_BAD_INPUT;
	}
	/* A pipe has described itself by its first sample. */
	if (arguments->options.shows_header_only)
		input_next(&input);
	else
		status = add_to_total(report, &input, &error);
	if (status == PFA_OK && arguments->options.shows_header)
		status = note_header(report, &input, &error);
	if (status != PFA_OK)
		complain("%s", error.message);
	return input_close(&input) == EXIT_DONE && status == PFA_OK && !report->has_unsuitable_input ? EXIT_DONE
												     : EXIT_BAD_INPUT;
}

static void name_events_left_out(const pfa_histogram *histogram)
{
	const pfa_table *table, *shown = NULL;

	for (size_t i = 0; (table = pfa_histogram_table(histogram, i)); i++) {
		if (table->samples > 0 && shown)
			advise("note: this shows %s and leaves out %s; choose with --events", shown->event,
			       table->event);
		else if (table->samples > 0)
			shown = table;
	}
}

static void note_if_all_is_filtered(const pfa_histogram *histogram)
{
	const pfa_table *table;
	uint64_t filtered = 0;

	for (size_t i = 0; (table = pfa_histogram_table(histogram, i)); i++) {
		if (table->samples > 0)
			return;
		filtered += table->filtered_samples;
	}
	if (filtered > 0)
		advise("note: the filters left out all %" PRIu64 " samples; they test a sample, not its callers",
		       filtered);
}

/* It has no default, so that the compiler asks for the case of a new format. */
static enum pfa_export_format export_format_of(enum format format)
{
	switch (format) {
	case FORMAT_FOLDED:
		return PFA_EXPORT_FOLDED;
	case FORMAT_SVG:
		return PFA_EXPORT_FLAME_GRAPH;
	case FORMAT_PPROF:
		return PFA_EXPORT_PPROF;
	case FORMAT_TEXT:
	case FORMAT_JSON:
	case FORMAT_FIREFOX:
		break;
	}
	abort();
}

static pfa_status export_total(struct report *report, pfa_error *error)
{
	const pfa_export_options options = {.size = sizeof options,
					    .flags = report->arguments.counts_samples ? PFA_EXPORT_COUNT_SAMPLES : 0,
					    .start_time = report->start_time,
					    .duration = report->end_time - report->start_time};
	const enum pfa_export_format format = export_format_of(report->arguments.options.format);
	pfa_status status =
		pfa_histogram_export_to_descriptor(report->total, format, &options, fileno(report->out), error);

	if (format != PFA_EXPORT_PPROF)
		name_events_left_out(report->total);
	return status;
}

static pfa_status write_total(struct report *report, pfa_error *error)
{
	if (!shows_tables(&report->arguments))
		return export_total(report, error);

	pfa_status status = pfa_histogram_sort(report->total, error);

	if (status != PFA_OK)
		return status;
	if (report->arguments.shows_groups)
		choose_event_groups(report);
	if (report->arguments.options.format == FORMAT_JSON)
		return report_print_json(report->total, &report->arguments.style, report->out, error);
	return report_print_text(report->total, &report->arguments.style, report->out, error);
}

static enum exit_status run(struct report *report)
{
	enum exit_status status = EXIT_DONE;
	pfa_error error = {.size = sizeof error};

	for (size_t i = 0; i < report->arguments.options.input_count && !report->has_unknown_key; i++) {
		if (add_recording(report, report->arguments.options.inputs[i]) != EXIT_DONE)
			status = report->has_unknown_key ? EXIT_BAD_USAGE : EXIT_BAD_INPUT;
	}
	if (report->headers || (report->total && !report->arguments.explains))
		pager_start(&report->arguments.options);
	if (report->headers && fclose(report->headers) == 0)
		fwrite(report->header_text, 1, report->header_size, report->out);
	if (report->total && !report->arguments.explains) {
		if (write_total(report, &error) != PFA_OK) {
			/* As with any filter, a reader that has seen enough is not worth a message. */
			if (error.system_error != EPIPE)
				complain("%s", error.message);
			output_spoil();
			status = EXIT_BAD_INPUT;
		}
		note_if_all_is_filtered(report->total);
		hint_at_unnamed(report->total);
	}
	pfa_histogram_put(report->total);
	free(report->group_sizes);
	free(report->header_text);
	return report->out ? output_close(&report->arguments.options, report->out, status) : status;
}

int main(int argc, char **argv)
{
	struct report report = {0};

	arguments_parse(&report.arguments, argc, argv);

	enum exit_status status = run(&report);

	arguments_exit(&report.arguments);
	return (int)status;
}
