/* SPDX-License-Identifier: MIT */
/* Prints the sampled instructions of the hottest function in a recording. */
#include <inttypes.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>

/** [annotate] */
static pfa_status print_hottest(pfa_session *session, pfa_annotation *annotation, pfa_error *error)
{
	const pfa_instruction *instruction;
	const pfa_listing *listing;
	const pfa_sample *sample;
	size_t symbol_count = 0;
	pfa_status status = PFA_OK;

	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, error)) == PFA_OK)
		status = pfa_annotation_add(annotation, sample, error);
	if (status == PFA_END)
		status = pfa_annotation_sort(annotation, 0, &symbol_count, error);
	if (status == PFA_OK && symbol_count > 0)
		status = pfa_annotation_list(annotation, pfa_annotation_symbol(annotation, 0)->symbol, 0, 0, &listing,
					     error);
	for (size_t i = 0; status == PFA_OK && (instruction = pfa_annotation_instruction(annotation, i)); i++) {
		if (instruction->samples > 0)
			printf("%8" PRIu64 "  %" PRIx64 ": %s\n", instruction->samples, instruction->address,
			       instruction->text ? instruction->text : "");
	}
	return status;
}
/** [annotate] */

int main(int argc, char **argv)
{
	pfa_error error = {.size = sizeof error};
	pfa_source *source = NULL;
	pfa_session *session = NULL;
	pfa_annotation *annotation = NULL;
	int failed = pfa_source_open_file(argc > 1 ? argv[1] : "perf.data", NULL, &source, &error) ||
		     pfa_session_new(source, NULL, &session, &error) ||
		     pfa_annotation_new(session, NULL, &annotation, &error) ||
		     print_hottest(session, annotation, &error);

	if (failed)
		fprintf(stderr, "%s\n", error.message);
	pfa_annotation_put(annotation);
	pfa_session_put(session);
	pfa_source_put(source);
	return failed;
}
