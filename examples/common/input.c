/* SPDX-License-Identifier: MIT */
#include "common/input.h"

#include "common/terminal.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PULLS_PER_LOOK_AT_THE_CLOCK = 1024, FIRST_PROGRESS_MS = 500, NEXT_PROGRESS_MS = 100 };

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool input_open(struct input *input, const struct options *options, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	pfa_source *source;

	*input = (struct input){.path = standard ? "standard input" : path,
				.error = {.size = sizeof input->error},
				.shows_progress = isatty(STDERR_FILENO),
				.next_progress = milliseconds() + FIRST_PROGRESS_MS};
	input->status = standard ? pfa_source_open_descriptor(STDIN_FILENO, NULL, &source, &input->error)
				 : pfa_source_open_file(path, NULL, &source, &input->error);
	if (input->status == PFA_OK)
		input->status = pfa_session_new(source, &options->session, &input->session, &input->error);
	pfa_source_put(source);
	if (input->status != PFA_OK)
		complain("%s", input->error.message);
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

const pfa_sample *input_next(struct input *input)
{
	const pfa_sample *sample = NULL;

	if (input->status == PFA_OK)
		input->status = pfa_session_next_sample(input->session, &sample, &input->error);
	if (!sample)
		hide_progress(input);
	else if (input->shows_progress && ++input->pulls % PULLS_PER_LOOK_AT_THE_CLOCK == 0 &&
		 milliseconds() >= input->next_progress)
		show_progress(input);
	return sample;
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

enum exit_status input_close(struct input *input)
{
	hide_progress(input);
	print_warnings(pfa_session_context(input->session));
	if (input->status < 0)
		complain("%s", input->error.message);
	pfa_session_put(input->session);
	input->session = NULL;
	return input->status < 0 ? EXIT_BAD_INPUT : EXIT_DONE;
}
