/* SPDX-License-Identifier: MIT */
/* Prints the call stack of each sample in a recording, with inlined calls and source lines. */
#include <inttypes.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>

/** [stack] */
static pfa_status print_stack(const pfa_sample *sample, pfa_error *error)
{
	pfa_stack *stack;
	size_t count;
	pfa_status status = pfa_sample_stack(sample, &stack, error);

	if (status == PFA_OK)
		status = pfa_stack_resolve(stack, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, &count, error);
	if (status != PFA_OK)
		return status;
	printf("stack %" PRIu64 ": %s\n", pfa_stack_id(stack), pfa_stack_end_text(pfa_stack_end(stack)));
	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, i);
		char name[200], file[200];

		pfa_text_escape(frame->symbol ? pfa_symbol_name(frame->symbol) : pfa_reason_text(frame->reason), 0,
				name, sizeof name);
		pfa_text_escape(frame->file ? frame->file : "?", 0, file, sizeof file);
		printf("\t%" PRIx64 " %s %s:%" PRIu32 "\n", frame->address, name, file, frame->line);
	}
	return PFA_OK;
}
/** [stack] */

int main(int argc, char **argv)
{
	pfa_error error = {.size = sizeof error};
	pfa_source *source = NULL;
	pfa_session *session = NULL;
	const pfa_sample *sample;
	pfa_status status = pfa_source_open_file(argc > 1 ? argv[1] : "perf.data", NULL, &source, &error);

	if (status == PFA_OK)
		status = pfa_session_new(source, NULL, &session, &error);
	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, &error)) == PFA_OK)
		status = print_stack(sample, &error);
	if (status != PFA_END)
		fprintf(stderr, "%s\n", error.message);
	pfa_session_put(session);
	pfa_source_put(source);
	return status != PFA_END;
}
