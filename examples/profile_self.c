/* SPDX-License-Identifier: MIT */
/* A program that profiles one phase of its own work. */
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <stdlib.h>

enum { NUMBERS = 1 << 20, SHOWN_ROWS = 5 };

static int compare_numbers(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

	return (a > b) - (a < b);
}

static void work(void)
{
	static unsigned numbers[NUMBERS];

	for (unsigned i = 0; i < NUMBERS; i++)
		numbers[i] = i * 2654435761U;
	qsort(numbers, NUMBERS, sizeof *numbers, compare_numbers);
}

static void print_top(const pfa_histogram *histogram, size_t index)
{
	const pfa_table *table = pfa_histogram_table(histogram, index);
	const pfa_row *row;

	printf("%llu samples of %s\n", (unsigned long long)table->samples, table->event);
	for (size_t i = 0; i < SHOWN_ROWS && (row = pfa_histogram_row(histogram, index, i)); i++) {
		char name[200];

		pfa_text_escape(row->symbol ? pfa_symbol_name(row->symbol) : "[unknown]", 0, name, sizeof name);
		printf("%6.2f%%  %s\n", 100.0 * (double)row->period / (double)table->period, name);
	}
}

int main(void)
{
	pfa_error error = {.size = sizeof error};
	pfa_source *source = NULL;
	pfa_session *session = NULL;
	pfa_histogram *histogram = NULL;
	const pfa_sample *sample;

	/* Without options, the target is this process. Its rings hold some seconds; pull meanwhile for longer work. */
	pfa_status status = pfa_source_open_live(NULL, &source, &error);

	if (status == PFA_OK) {
		work();
		status = pfa_source_control(source, PFA_SOURCE_STOP, &error);
	}
	if (status == PFA_OK)
		status = pfa_session_new(source, NULL, &session, &error);
	if (status == PFA_OK)
		status = pfa_histogram_new(session, "symbol", NULL, &histogram, &error);
	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, &error)) == PFA_OK)
		status = pfa_histogram_add(histogram, sample, &error);
	if (status == PFA_END)
		status = pfa_histogram_sort(histogram, &error);
	for (size_t i = 0; status == PFA_OK && i < pfa_histogram_table_count(histogram); i++)
		print_top(histogram, i);
	if (status != PFA_OK)
		fprintf(stderr, "profile_self: %s\n", error.message);
	pfa_histogram_put(histogram);
	pfa_session_put(session);
	pfa_source_put(source);
	return status == PFA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
