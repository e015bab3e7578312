/* SPDX-License-Identifier: MIT */
#include "common/terminal.h"
#include "table/tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_INNER_COLUMN = 48, INDENT_OF_A_LEVEL = 2, LONGEST_COUNT = 48 };

/* A column as it is printed. In a group, a column of counts is printed once for each event. */
struct printed_column {
	struct column column;
	size_t table;
	size_t width;
	bool is_cut; /* Otherwise it is the last, and takes what room it needs. */
	/* The count that was formatted last. Most lines of a long report have the same counts as the one before. */
	const pfa_report_line *line;
	char text[LONGEST_COUNT];
	const char *colour;
};

struct page {
	struct lines lines;
	const struct report_style *style;
	FILE *out;
	struct printed_column *columns;
	size_t column_count;
	bool is_group; /* More than one of its tables has samples. */
};

static bool has_blocks(const pfa_histogram *histogram)
{
	for (size_t key = 0; pfa_histogram_key_name(histogram, key); key++) {
		if (pfa_histogram_key(histogram, key) == PFA_KEY_BLOCK)
			return true;
	}
	return false;
}

static size_t usual_columns(const pfa_histogram *histogram, const struct report_style *style, struct column *columns)
{
	size_t count = 0;

	if (style->children)
		columns[count++] = (struct column){.kind = COLUMN_CHILDREN};
	columns[count++] = (struct column){.kind = COLUMN_OVERHEAD};
	columns[count++] = (struct column){.kind = COLUMN_SAMPLES};
	if (has_blocks(histogram))
		columns[count++] = (struct column){.kind = COLUMN_MEAN_CYCLES};
	for (size_t key = 0; count < MOST_COLUMNS && pfa_histogram_key_name(histogram, key); key++)
		columns[count++] = (struct column){COLUMN_KEY, key};
	return count;
}

static bool has_samples(const pfa_histogram *histogram, size_t table)
{
	return pfa_histogram_table(histogram, table)->samples > 0;
}

static const char *count_heading(const struct page *page, const struct printed_column *printed, char *buffer)
{
	const char *const headings[] = {
		[COLUMN_CHILDREN] = "Children",
		[COLUMN_OVERHEAD] = page->style->children ? "Self" : "Overhead",
		[COLUMN_SAMPLES] = page->style->branches ? "Branches" : "Samples",
		[COLUMN_PERIOD] = "Period",
		[COLUMN_MEAN_CYCLES] = "Avg cycles",
	};

	if (!page->is_group)
		return headings[printed->column.kind];
	snprintf(buffer, LONGEST_COUNT, "%s[%zu]", headings[printed->column.kind],
		 printed->table - page->lines.first_table);
	return buffer;
}

static size_t measure_count(const struct page *page, const struct printed_column *printed)
{
	static const size_t least_widths[] = {[COLUMN_CHILDREN] = 8,
					      [COLUMN_OVERHEAD] = 8,
					      [COLUMN_SAMPLES] = 9,
					      [COLUMN_PERIOD] = 14,
					      [COLUMN_MEAN_CYCLES] = 10};
	char buffer[LONGEST_COUNT];
	const size_t heading = strlen(count_heading(page, printed, buffer));

	return heading > least_widths[printed->column.kind] ? heading : least_widths[printed->column.kind];
}

static const char *key_text(const struct page *page, const pfa_report_line *line, size_t key)
{
	return report_cell(page->lines.histogram, line->table, line->row, key, page->style->full_paths);
}

static size_t measure_key(const struct page *page, size_t key)
{
	size_t width = text_width(report_heading(page->lines.histogram, key));

	for (size_t i = 0; i < page->lines.count && width < WIDEST_INNER_COLUMN; i++) {
		const size_t needed = text_width(key_text(page, pfa_view_line(page->lines.view, i, 0), key));

		width = needed > width ? needed : width;
	}
	return width < WIDEST_INNER_COLUMN ? width : WIDEST_INNER_COLUMN;
}

static void add_count_columns(struct page *page, struct column column, size_t width)
{
	const struct lines *lines = &page->lines;

	for (size_t table = lines->first_table; table < lines->first_table + lines->table_count; table++) {
		struct printed_column printed = {.column = column, .table = table};

		printed.width = width > 0 ? width : measure_count(page, &printed);
		if (has_samples(lines->histogram, table))
			page->columns[page->column_count++] = printed;
	}
}

/* A hierarchy has all its keys in one last column, which is not among these. */
static void lay_out_columns(struct page *page)
{
	const struct report_style *style = page->style;
	struct column usual[MOST_COLUMNS];
	const struct column *columns = style->column_count > 0 ? style->columns : usual;
	const size_t count =
		style->column_count > 0 ? style->column_count : usual_columns(page->lines.histogram, style, usual);

	page->columns = must_have(calloc(MOST_COLUMNS + COLUMN_KEY * page->lines.table_count, sizeof *page->columns));
	for (size_t i = 0; i < count; i++) {
		const bool is_cut = !style->separator && (i + 1 < count || style->widths[i] > 0);

		if (columns[i].kind != COLUMN_KEY)
			add_count_columns(page, columns[i], style->widths[i]);
		else if (!style->hierarchy)
			page->columns[page->column_count++] = (struct printed_column){
				.column = columns[i],
				.table = page->lines.first_table,
				.width = is_cut && style->widths[i] == 0 ? measure_key(page, columns[i].key)
									 : style->widths[i],
				.is_cut = is_cut};
	}
}

/* As in perf, a separator inside a cell becomes a dot. */
static void print_unpadded(const struct page *page, const char *text)
{
	const char *separator = page->style->separator;

	for (const char *found; separator && (found = strstr(text, separator)); text = found + strlen(separator))
		fprintf(page->out, "%.*s.", (int)(found - text), text);
	fputs(text, page->out);
}

static void print_gap(const struct page *page, const struct printed_column *printed)
{
	if (printed == page->columns)
		return;
	/* As in perf, the counts of a group's events make one separated field. */
	if (printed->column.kind != COLUMN_KEY && printed->column.kind == printed[-1].column.kind)
		fputc(' ', page->out);
	else if (page->style->separator)
		fputs(page->style->separator, page->out);
	else
		fputs(printed->column.kind == COLUMN_KEY || printed[-1].column.kind == COLUMN_KEY ? "  " : " ",
		      page->out);
}

static void print_cell(const struct page *page, const struct printed_column *printed, const char *text,
		       const char *colour)
{
	print_gap(page, printed);
	if (colour)
		fputs(colour, page->out);
	if (printed->column.kind != COLUMN_KEY && !page->style->separator && strlen(text) < printed->width)
		print_blanks(page->out, printed->width - strlen(text));
	if (printed->is_cut)
		print_fitted(page->out, text, printed->width);
	else
		print_unpadded(page, text);
	if (colour)
		fputs(PLAIN_COLOUR, page->out);
}

static void format_count(const struct page *page, struct printed_column *printed, const pfa_report_line *line)
{
	const enum column_kind kind = printed->column.kind;

	printed->line = line;
	if (kind == COLUMN_CHILDREN || kind == COLUMN_OVERHEAD) {
		const double share = percent(kind == COLUMN_CHILDREN ? line->children_period : line->period,
					     lines_total(&page->lines, printed->table));

		snprintf(printed->text, sizeof printed->text, "%.2f%%", share);
		printed->colour = page->style->colours ? heat_colour(share) : NULL;
	} else if (kind == COLUMN_MEAN_CYCLES) {
		snprintf(printed->text, sizeof printed->text, "%.1f", percent(line->period, line->samples) / 100);
	} else {
		snprintf(printed->text, sizeof printed->text, "%" PRIu64,
			 kind == COLUMN_SAMPLES ? line->samples : line->period);
	}
}

static void print_count(const struct page *page, struct printed_column *printed, const pfa_report_line *line)
{
	const pfa_report_line *last = printed->line;

	if (!last || last->samples != line->samples || last->period != line->period ||
	    last->children_period != line->children_period)
		format_count(page, printed, line);
	print_cell(page, printed, printed->text, printed->colour);
}

static const char *gap_before_hierarchy(const struct page *page)
{
	return page->style->separator ? page->style->separator : "  ";
}

static void print_line(const struct page *page, size_t index)
{
	const pfa_report_line *line = pfa_view_line(page->lines.view, index, 0);

	for (struct printed_column *printed = page->columns; printed < page->columns + page->column_count; printed++) {
		if (printed->column.kind == COLUMN_KEY)
			print_cell(page, printed, key_text(page, line, printed->column.key), NULL);
		else
			print_count(page, printed,
				    pfa_view_line(page->lines.view, index, printed->table - page->lines.first_table));
	}
	if (page->style->hierarchy) {
		fprintf(page->out, "%s%*s", gap_before_hierarchy(page), (int)line->depth * INDENT_OF_A_LEVEL, "");
		print_unpadded(page, key_text(page, line, line->depth));
	}
	fputc('\n', page->out);
}

/* Scripts that read perf's separated columns skip the lines that start with this. */
static const char *comment_mark(const struct report_style *style)
{
	return style->separator ? "# " : "";
}

static void print_title(const struct page *page, size_t index)
{
	const pfa_table *table = pfa_histogram_table(page->lines.histogram, index);

	fputs(comment_mark(page->style), page->out);
	if (page->is_group)
		fprintf(page->out, "[%zu] ", index - page->lines.first_table);
	fprintf(page->out, "%s: %" PRIu64 " %s, %s %" PRIu64 "\n", safe(table->event), table->samples,
		page->style->branches ? "branches" : "samples", has_blocks(page->lines.histogram) ? "cycles" : "period",
		table->period);
	if (table->filtered_samples == 0)
		return;
	fprintf(page->out, "%sThe filters left out %" PRIu64 " more. ", comment_mark(page->style),
		table->filtered_samples);
	if (page->style->counts_filtered)
		fputs("Percentages are of all.\n", page->out);
	else
		fprintf(page->out, "Percentages are of the %.2f%% that remains.\n",
			percent(table->period, table->period + table->filtered_period));
}

static void print_headings(const struct page *page)
{
	const struct lines *lines = &page->lines;
	char buffer[LONGEST_COUNT];

	for (size_t table = lines->first_table; table < lines->first_table + lines->table_count; table++) {
		if (has_samples(lines->histogram, table))
			print_title(page, table);
	}
	fputs(page->style->separator ? comment_mark(page->style) : "\n", page->out);
	for (const struct printed_column *printed = page->columns; printed < page->columns + page->column_count;
	     printed++)
		print_cell(page, printed,
			   printed->column.kind == COLUMN_KEY ? report_heading(lines->histogram, printed->column.key)
							      : count_heading(page, printed, buffer),
			   NULL);
	for (size_t key = 0; page->style->hierarchy && pfa_histogram_key_name(lines->histogram, key); key++)
		fprintf(page->out, "%s%s", key == 0 ? gap_before_hierarchy(page) : " / ",
			report_heading(lines->histogram, key));
	fputc('\n', page->out);
}

static pfa_status print_page(struct page *page, pfa_error *error)
{
	pfa_status status = PFA_OK;

	lay_out_columns(page);
	if (!page->style->hides_headings)
		print_headings(page);
	for (size_t i = 0; i < page->lines.count && status == PFA_OK && !ferror(page->out); i++) {
		print_line(page, i);
		status = print_tree(&page->lines, i, page->out, error);
	}
	free(page->columns);
	return status;
}

pfa_status report_print_text(pfa_histogram *histogram, const struct report_style *style, FILE *out, pfa_error *error)
{
	pfa_status status = PFA_OK;
	bool printed = false;

	for (size_t first = 0, count; first < pfa_histogram_table_count(histogram) && status == PFA_OK;
	     first += count) {
		size_t sampled = 0;

		count = style->group_sizes ? style->group_sizes[first] : 1;
		for (size_t table = first; table < first + count; table++)
			sampled += has_samples(histogram, table);
		if (sampled == 0)
			continue;
		if (printed)
			fputc('\n', out);
		printed = true;

		struct page page = {.style = style, .out = out, .is_group = sampled > 1};

		status = lines_init(&page.lines, histogram, style, first, count, error);
		if (status == PFA_OK)
			status = print_page(&page, error);
		pfa_view_put(page.lines.view);
	}
	if (!printed && !style->hides_headings)
		fprintf(out, "%s%s\n", comment_mark(style),
			has_blocks(histogram) ? "No branches with cycle counts."
			: style->branches     ? "No branches."
					      : "No samples.");
	return status;
}
