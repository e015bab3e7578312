/* SPDX-License-Identifier: MIT */
/* Prints the ten hottest functions of each event in a recording. */
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>

static void print_table(const pfa_histogram *histogram, size_t index)
{
	const pfa_table *table = pfa_histogram_table(histogram, index);
	char name[200];

	/* Names from a profile are arbitrary bytes. */
	pfa_text_escape(table->event, 0, name, sizeof name);
	printf("%s\n", name);
	for (size_t i = 0; i < 10 && i < table->row_count; i++) {
		const pfa_row *row = pfa_histogram_row(histogram, index, i);

		pfa_text_escape(row->symbol ? pfa_symbol_name(row->symbol) : "[unknown]", 0, name, sizeof name);
		printf("%6.2f%%  %s\n", 100.0 * (double)row->period / (double)table->period, name);
	}
}

int main(int argc, char **argv)
{
	pfa_error error = {sizeof error, 0, 0, ""};
	pfa_source *source = NULL;
	pfa_session *session = NULL;
	pfa_histogram *histogram = NULL;
	const pfa_sample *sample;
	pfa_status status = pfa_source_open_file(argc > 1 ? argv[1] : "perf.data", NULL, &source, &error);

	if (status == PFA_OK)
		status = pfa_session_new(source, NULL, &session, &error);
	if (status == PFA_OK)
		status = pfa_histogram_new(session, "symbol", NULL, &histogram, &error);
	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, &error)) == PFA_OK)
		status = pfa_histogram_add(histogram, sample, &error);
	if (status == PFA_END)
		status = pfa_histogram_sort(histogram, &error);
	for (size_t i = 0; status == PFA_OK && i < pfa_histogram_table_count(histogram); i++)
		print_table(histogram, i);
	if (status != PFA_OK)
		fprintf(stderr, "%s\n", error.message);

	pfa_histogram_put(histogram);
	pfa_session_put(session);
	pfa_source_put(source);
	return status != PFA_OK;
}
