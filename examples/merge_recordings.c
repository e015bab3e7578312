/* SPDX-License-Identifier: MIT */
/* Reads each recording on a thread of its own, and prints the folded stacks of them all. */
#include <perfanalysis/perfanalysis.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/** [job] */
struct job {
	pthread_t thread;
	const char *path;
	pfa_histogram *histogram;
	pfa_error error;
};

/* The histogram outlives its session, and is all that the main thread gets. */
static void *read_recording(void *user)
{
	const pfa_histogram_options stacks = {.size = sizeof stacks, .flags = PFA_HISTOGRAM_STACKS};
	struct job *job = user;
	pfa_source *source = NULL;
	pfa_session *session = NULL;

	if (pfa_source_open_file(job->path, NULL, &source, &job->error) == PFA_OK &&
	    pfa_session_new(source, NULL, &session, &job->error) == PFA_OK &&
	    pfa_histogram_new(session, "comm", &stacks, &job->histogram, &job->error) == PFA_OK)
		pfa_histogram_add_all(job->histogram, session, &job->error);
	pfa_session_put(session);
	pfa_source_put(source);
	return NULL;
}
/** [job] */

int main(int argc, char **argv)
{
	struct job *jobs = calloc((size_t)argc, sizeof *jobs);
	pfa_error error = {.size = sizeof error};
	int started = 0;

	for (; jobs && started < argc - 1; started++) {
		jobs[started] = (struct job){.path = argv[started + 1], .error = error};
		if (pthread_create(&jobs[started].thread, NULL, read_recording, &jobs[started]) != 0)
			break;
	}
	if (started == 0 || started < argc - 1)
		pfa_error_set(&error, PFA_ERROR_ARGUMENT, argc > 1 ? "cannot start a thread" : "name some recordings");
	for (int i = 0; i < started; i++) {
		pthread_join(jobs[i].thread, NULL);
		if (error.code == PFA_OK)
			error = jobs[i].error;
		if (error.code == PFA_OK && i > 0)
			pfa_histogram_merge(jobs[0].histogram, jobs[i].histogram, &error);
	}
	if (started > 0 && error.code == PFA_OK)
		pfa_histogram_export_to_descriptor(jobs[0].histogram, PFA_EXPORT_FOLDED, NULL, STDOUT_FILENO, &error);
	if (error.code != PFA_OK)
		fprintf(stderr, "%s\n", error.message);
	for (int i = 0; i < started; i++)
		pfa_histogram_put(jobs[i].histogram);
	free(jobs);
	return error.code != PFA_OK;
}
