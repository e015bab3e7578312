/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_COMMON_REPORT_H
#define PFA_EXAMPLES_COMMON_REPORT_H

#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>
#include <stdio.h>

/* How a sorted histogram is shown. A zeroed one gives every row and no trees. */
struct report_style {
	bool children;
	bool branches;
	double least_percent; /* Lighter rows are left out. */
	size_t most_rows;     /* Per event; 0 for all. */
	bool trees;
	enum pfa_tree_kind tree_kind;
	double least_tree_percent;
};

pfa_status report_print_text(pfa_histogram *histogram, const struct report_style *style, FILE *out, pfa_error *error);
pfa_status report_print_json(pfa_histogram *histogram, const struct report_style *style, FILE *out, pfa_error *error);

/* The number of a table's rows that the style shows. */
size_t report_row_count(const pfa_histogram *histogram, size_t table, const struct report_style *style);

/* Builds a row's tree, or sets `node_count` to 0 if the style gives it none. */
pfa_status report_tree(pfa_histogram *histogram, size_t table, size_t row, const struct report_style *style,
		       size_t *node_count, pfa_error *error);

/* A column's heading, and a row's escaped text in it, which lasts until the next call. */
const char *report_heading(enum pfa_key key);
const char *report_cell(const pfa_row *row, enum pfa_key key);

#endif
