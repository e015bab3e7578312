/* SPDX-License-Identifier: MIT */
#include "common/input.h"

#include "common/filters.h"
#include "common/interruption.h"
#include "common/terminal.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PULLS_PER_LOOK_AT_THE_CLOCK = 1024, FIRST_PROGRESS_MS = 500, NEXT_PROGRESS_MS = 100 };

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t input_fact(const struct input *input, const char *name)
{
	const char *value = pfa_environment_fact(pfa_session_environment(input->session), name);

	return value ? strtoull(value, NULL, 10) : 0;
}

/* Damage is reported by the pass that follows this one. */
static void scan_for_times(const char *path, uint64_t *first, uint64_t *last)
{
	pfa_session *session = NULL;
	const pfa_sample *sample;
	pfa_source *source;

	*first = UINT64_MAX;
	if (pfa_source_open_file(path, NULL, &source, NULL) == PFA_OK)
		pfa_session_new(source, NULL, &session, NULL);
	while (pfa_session_next_sample(session, &sample, NULL) == PFA_OK) {
		*first = sample->time < *first ? sample->time : *first;
		*last = sample->time > *last ? sample->time : *last;
	}
	pfa_session_put(session);
	pfa_source_put(source);
}

static pfa_status filter_by_time_shares(struct input *input, const struct options *options, const char *path)
{
	uint64_t first = input_fact(input, "first_sample_time"), last = input_fact(input, "last_sample_time");
	struct stat status;

	if (last == 0 && strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
	    (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		scan_for_times(path, &first, &last);
	if (last == 0 && first != UINT64_MAX)
		return pfa_error_set(&input->error, PFA_ERROR_UNSUPPORTED,
				     "--time takes percentages only for a file whose samples have times; give seconds");
	return add_time_shares(options, first < last ? first : last, last, &input->error);
}

bool input_open(struct input *input, const struct options *options, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	pfa_source *source;

	*input = (struct input){.path = standard ? "standard input" : path,
				.error = {.size = sizeof input->error},
				.shows_progress = !options->is_quiet && isatty(STDERR_FILENO),
				.next_progress = milliseconds() + FIRST_PROGRESS_MS};
	input->status = standard ? pfa_source_open_descriptor(STDIN_FILENO, NULL, &source, &input->error)
				 : pfa_source_open_file(path, NULL, &source, &input->error);
	if (input->status == PFA_OK)
		input->status = pfa_session_new(source, &options->session, &input->session, &input->error);
	if (input->status == PFA_OK && options->time_share_count > 0)
		input->status = filter_by_time_shares(input, options, path);
	if (input->status == PFA_OK) {
		input->is_pipe = interruption_watch(source);
	} else {
		complain("%s", input->error.message);
		pfa_session_put(input->session);
	}
	pfa_source_put(source);
	return input->status == PFA_OK;
}

static void show_progress(struct input *input)
{
	const pfa_statistics *totals = pfa_session_statistics(input->session);

	input->next_progress = milliseconds() + NEXT_PROGRESS_MS;
	input->progress_is_visible = true;
	fprintf(stderr, "\r\033[KReading %.40s: %" PRIu64 " samples", safe(input->path), totals->samples);
	if (totals->total_bytes > 0)
		fprintf(stderr, ", %.0f%%", percent(totals->bytes, totals->total_bytes));
}

static void hide_progress(struct input *input)
{
	if (input->progress_is_visible)
		fputs("\r\033[K", stderr);
	input->progress_is_visible = false;
}

static inline void note_pull(struct input *input, bool has_more)
{
	if (!has_more)
		hide_progress(input);
	else if (input->shows_progress && ++input->pulls % PULLS_PER_LOOK_AT_THE_CLOCK == 0 &&
		 milliseconds() >= input->next_progress)
		show_progress(input);
}

const pfa_sample *input_next(struct input *input)
{
	const pfa_sample *sample = NULL;

	if (input->status == PFA_OK)
		input->status = pfa_session_next_sample(input->session, &sample, &input->error);
	note_pull(input, sample);
	return sample;
}

void input_add_all(struct input *input, pfa_histogram *histogram)
{
	if (input->status != PFA_OK)
		return;
	if (!input->shows_progress) {
		input->status = pfa_histogram_add_all(histogram, input->session, &input->error);
		return;
	}
	while ((input->status = pfa_histogram_add_for(histogram, input->session, NEXT_PROGRESS_MS, &input->error)) ==
	       PFA_AGAIN) {
		if (milliseconds() >= input->next_progress)
			show_progress(input);
	}
	hide_progress(input);
}

const pfa_record *input_next_record(struct input *input)
{
	const pfa_record *record = NULL;

	if (input->status == PFA_OK)
		input->status = pfa_session_next_record(input->session, &record, &input->error);
	note_pull(input, record);
	return record;
}

bool input_has_stacks(const struct input *input)
{
	const pfa_event *event;

	for (size_t i = 0; (event = pfa_environment_event(pfa_session_environment(input->session), i)); i++) {
		if ((event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ||
		    (event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			return true;
	}
	return false;
}

/* Its events count and never sample. In a pipe nothing else tells it from an empty recording. */
static bool is_from_perf_stat(const struct input *input)
{
	const pfa_environment *environment = pfa_session_environment(input->session);
	const pfa_event *event;

	for (size_t i = 0; (event = pfa_environment_event(environment, i)); i++) {
		if (event->period > 0 || event->frequency > 0 || event->samples > 0)
			return false;
	}
	return pfa_environment_event_count(environment) > 0;
}

enum exit_status input_close(struct input *input)
{
	interruption_unwatch();
	hide_progress(input);
	if (is_from_perf_stat(input))
		advise("note: %s has counts and no samples, as from perf stat record; read it with perf stat report, "
		       "or sample with perf record",
		       input->path);
	print_warnings(pfa_session_context(input->session));
	if (input->status < 0)
		complain("%s", input->error.message);
	pfa_session_put(input->session);
	input->session = NULL;
	return input->status < 0 ? EXIT_BAD_INPUT : EXIT_DONE;
}
