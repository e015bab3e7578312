/* SPDX-License-Identifier: MIT */
/* Runs a command and writes a flame graph of it: flame_graph OUT.svg COMMAND... */
#include <fcntl.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int out = argc > 2 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;

	if (out < 0) {
		fputs("usage: flame_graph OUT.svg COMMAND..., where OUT.svg can be written\n", stderr);
		return 2;
	}

	/** [profile] */
	const pfa_live_options live = {
		.size = sizeof live, .command = (const char *const *)argv + 2, .stacks = PFA_LIVE_STACKS_FRAME_POINTER};
	const pfa_histogram_options stacks = {.size = sizeof stacks,
					      .flags = PFA_HISTOGRAM_STACKS | PFA_HISTOGRAM_INLINES};
	pfa_error error = {.size = sizeof error};
	pfa_source *source = NULL;
	pfa_session *session = NULL;
	pfa_histogram *histogram = NULL;
	int failed = pfa_source_open_live(&live, &source, &error) || pfa_session_new(source, NULL, &session, &error) ||
		     pfa_histogram_new(session, "comm", &stacks, &histogram, &error) ||
		     pfa_histogram_add_all(histogram, session, &error) ||
		     pfa_histogram_export_to_descriptor(histogram, PFA_EXPORT_FLAME_GRAPH, NULL, out, &error);
	/** [profile] */

	if (failed)
		fprintf(stderr, "%s\n", error.message);
	pfa_histogram_put(histogram);
	pfa_session_put(session);
	pfa_source_put(source);
	return close(out) != 0 || failed;
}
