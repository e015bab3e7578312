/* SPDX-License-Identifier: MIT */
#include "table/lines.h"

#include "common/terminal.h"

size_t report_row_count(const pfa_histogram *histogram, size_t table, const struct report_style *style)
{
	uint64_t total = pfa_histogram_table(histogram, table)->period;
	const pfa_row *row;
	size_t count = 0;

	while ((style->most_rows == 0 || count < style->most_rows) &&
	       (row = pfa_histogram_row(histogram, table, count)) &&
	       percent(style->children ? row->children_period : row->period, total) >= style->least_percent)
		count++;
	return count;
}

uint64_t lines_total(const struct lines *lines, size_t table)
{
	const pfa_table *totals = pfa_histogram_table(lines->histogram, table);

	return totals->period + (lines->style->counts_filtered ? totals->filtered_period : 0);
}

/* A member of a group can be without samples, and then orders nothing. */
static size_t choose_main_table(const struct lines *lines)
{
	const size_t end = lines->first_table + lines->table_count;
	size_t table =
		lines->first_table + (lines->style->main_event < lines->table_count ? lines->style->main_event : 0);

	for (size_t next = lines->first_table;
	     next < end && pfa_histogram_table(lines->histogram, table)->samples == 0;)
		table = next++;
	return table;
}

pfa_status lines_init(struct lines *lines, pfa_histogram *histogram, const struct report_style *style,
		      size_t first_table, size_t table_count, pfa_error *error)
{
	*lines = (struct lines){
		.histogram = histogram, .style = style, .first_table = first_table, .table_count = table_count};
	lines->main_table = choose_main_table(lines);

	const uint64_t counted = pfa_histogram_table(histogram, lines->main_table)->period;
	const double scale = counted > 0 ? (double)lines_total(lines, lines->main_table) / (double)counted : 1;
	const pfa_view_options options = {.size = sizeof options,
					  .flags = style->hierarchy ? PFA_VIEW_HIERARCHY : 0U,
					  .first_table = first_table,
					  .table_count = table_count,
					  .main_table = lines->main_table - first_table,
					  .min_percent = style->least_percent * scale,
					  .order = style->order,
					  .symbol_part = style->symbol_part};
	const pfa_status status = pfa_view_new(histogram, &options, &lines->view, error);

	lines->count = pfa_view_line_count(lines->view);
	if (style->most_rows > 0 && lines->count > style->most_rows)
		lines->count = style->most_rows;
	return status;
}

pfa_status lines_build_tree(const struct lines *lines, size_t index, size_t *node_count, pfa_error *error)
{
	const struct report_style *style = lines->style;
	const pfa_report_line *line = pfa_view_line(lines->view, index, lines->main_table - lines->first_table);
	const uint64_t own_period = style->children ? line->children_period : line->period;
	const uint64_t whole = style->tree.shape == TREE_FRACTAL ? own_period : lines_total(lines, lines->main_table);
	const double least = (double)whole * style->tree.least_percent / 100;

	*node_count = 0;
	if (!style->trees || line->table != lines->main_table ||
	    (style->hierarchy && pfa_histogram_key_name(lines->histogram, line->depth + 1)))
		return PFA_OK;
	return pfa_histogram_tree(lines->histogram, line->table, line->row, style->tree.kind | style->tree.detail,
				  least < 0x1p64 ? (uint64_t)least : UINT64_MAX, node_count, error);
}
