/* SPDX-License-Identifier: MIT */
#include "common/terminal.h"
#include "diff/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_PERIOD = 8, LONG_PERIOD = 16, PERCENTAGE = 9, WIDEST_KEY = 40 };

#define GREW_COLOUR "\033[31m"
#define SHRANK_COLOUR "\033[32m"

struct printer {
	const pfa_diff *diff;
	const struct diff_style *style;
	FILE *out;
	size_t table;
	bool counts_time; /* Its periods are nanoseconds. */
	int period_width;
	size_t key_count;
	size_t *key_widths;
};

struct number {
	char text[48];
};

static bool counts_nanoseconds(const char *event)
{
	static const char *const clocks[] = {"cpu-clock", "task-clock", "offcpu-time"};

	for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
		if (strncmp(event, clocks[i], strlen(clocks[i])) == 0)
			return true;
	}
	return false;
}

/* Three digits and a unit, as in "1.25s" or "340M". */
static struct number format_amount(const struct printer *printer, double amount, bool has_sign)
{
	static const char *const times[] = {"ns", "us", "ms", "s", NULL};
	static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
	const char *const *const units = printer->counts_time ? times : counts, *const *unit = units;
	const char *sign = amount < 0 ? "-" : has_sign ? "+" : "";
	double size = amount < 0 ? -amount : amount;
	struct number number = {"0"};

	if (size < 0.5)
		return number;
	if (printer->style->shows_all_digits) {
		snprintf(number.text, sizeof number.text, "%s%.0f", sign, size);
		return number;
	}
	for (; size >= 999.5 && unit[1]; unit++)
		size /= 1000;
	snprintf(number.text, sizeof number.text, "%s%.*f%s", sign,
		 unit == units || size >= 99.95 ? 0
		 : size >= 9.995		? 1
						: 2,
		 size, *unit);
	return number;
}

static struct number format_period(const struct printer *printer, uint64_t period)
{
	struct number number;

	if (!printer->style->shows_all_digits)
		return format_amount(printer, (double)period, false);
	snprintf(number.text, sizeof number.text, "%" PRIu64, period);
	return number;
}

static struct number format_percentage(const pfa_diff_change *change, double percentage)
{
	struct number number = {"0"};

	/* It is infinite where the old period is 0, and no quotient of periods comes near this. */
	if (percentage > 1e30)
		return (struct number){"new"};
	if (change->absolute != 0)
		snprintf(number.text, sizeof number.text, "%+.*f%%", percentage >= 999.995 ? 0 : 2, percentage);
	return number;
}

static struct number format_relative(const pfa_diff_change *change)
{
	return change->old_samples > 0 && change->new_samples == 0 ? (struct number){"gone"}
								   : format_percentage(change, change->relative);
}

static bool is_noise(const pfa_diff_change *change)
{
	return change->absolute != 0 && !(change->flags & PFA_CHANGE_BEYOND_NOISE);
}

static void print_change(const struct printer *printer, const pfa_diff_change *change, bool with_share)
{
	const bool has_colour = printer->style->colours && (change->flags & PFA_CHANGE_BEYOND_NOISE);

	if (has_colour)
		fputs(change->absolute > 0 ? GREW_COLOUR : SHRANK_COLOUR, printer->out);
	fprintf(printer->out, " %*s %*s", printer->period_width, format_amount(printer, change->absolute, true).text,
		PERCENTAGE, format_relative(change).text);
	if (with_share)
		fprintf(printer->out, " %*s", PERCENTAGE, format_percentage(change, change->percent).text);
	fprintf(printer->out, "%s %c", has_colour ? PLAIN_COLOUR : "", is_noise(change) ? '~' : ' ');
}

/* The last column is neither padded nor cut. */
static void print_key(const struct printer *printer, size_t key, const char *text)
{
	fputs(key == 0 ? " " : "  ", printer->out);
	if (key + 1 < printer->key_count)
		print_fitted(printer->out, text, printer->key_widths[key]);
	else
		fprintf(printer->out, "%s\n", text);
}

static const char *cell(const struct printer *printer, size_t row, size_t key)
{
	return safe(value_name(pfa_diff_row_value(printer->diff, printer->table, row, key)));
}

static void measure_keys(const struct printer *printer, size_t row_count)
{
	for (size_t key = 0; key + 1 < printer->key_count; key++) {
		size_t widest = text_width(safe(pfa_diff_key_name(printer->diff, key)));

		for (size_t row = 0; row < row_count && widest < WIDEST_KEY; row++) {
			const size_t width = row_is_shown(printer->diff, printer->table, row, printer->style)
						     ? text_width(cell(printer, row, key))
						     : 0;

			widest = width > widest ? width : widest;
		}
		printer->key_widths[key] = widest < WIDEST_KEY ? widest : WIDEST_KEY;
	}
}

static void print_headings(const struct printer *printer)
{
	const pfa_diff_change *total = pfa_diff_total_change(printer->diff, printer->table);
	const int width = printer->period_width;
	FILE *out = printer->out;

	fprintf(out, "%s: %s in %" PRIu64 " samples, was %s in %" PRIu64,
		safe(pfa_diff_table(printer->diff, printer->table)->new_event),
		format_period(printer, total->new_period).text, total->new_samples,
		format_period(printer, total->old_period).text, total->old_samples);
	if (printer->style->is_normalized)
		fputs("; changes are of shares", out);
	else if (total->absolute != 0)
		fprintf(out, "; %s%s", format_relative(total).text, is_noise(total) ? ", within noise" : "");
	fprintf(out, "\n\n%*s %*s %*s %*s %*s  ", width, "Old", width, "New", width, "Change", PERCENTAGE, "Relative",
		PERCENTAGE, "Of total");
	if (printer->style->children)
		fprintf(out, " %*s %*s  ", width, "Children", PERCENTAGE, "Relative");
	for (size_t key = 0; key < printer->key_count; key++)
		print_key(printer, key, safe(pfa_diff_key_name(printer->diff, key)));
}

/* Returns whether it marked any change as noise. */
static bool print_table(struct printer *printer)
{
	const pfa_compared_table *table = pfa_diff_table(printer->diff, printer->table);
	bool has_noise = false;

	printer->counts_time = counts_nanoseconds(table->new_event) && !printer->style->counts_branches;
	measure_keys(printer, (size_t)table->row_count);
	if (!printer->style->hides_headings)
		print_headings(printer);
	for (size_t row = 0; row < table->row_count && !ferror(printer->out); row++) {
		const pfa_diff_change *self = pfa_diff_row_change(printer->diff, printer->table, row, PFA_MEASURE_SELF);
		const pfa_diff_change *children =
			pfa_diff_row_change(printer->diff, printer->table, row, PFA_MEASURE_CHILDREN);

		if (!row_is_shown(printer->diff, printer->table, row, printer->style))
			continue;
		fprintf(printer->out, "%*s %*s", printer->period_width, format_period(printer, self->old_period).text,
			printer->period_width, format_period(printer, self->new_period).text);
		print_change(printer, self, true);
		if (printer->style->children)
			print_change(printer, children, false);
		for (size_t key = 0; key < printer->key_count; key++)
			print_key(printer, key, cell(printer, row, key));
		has_noise |= is_noise(self) || is_noise(children);
	}
	return has_noise;
}

void diff_print_text(const pfa_diff *diff, const struct diff_style *style, FILE *out)
{
	struct printer printer = {.diff = diff,
				  .style = style,
				  .out = out,
				  .period_width = style->shows_all_digits ? LONG_PERIOD : SHORT_PERIOD};
	bool has_noise = false, has_tables = false;

	while (pfa_diff_key_name(diff, printer.key_count))
		printer.key_count++;
	printer.key_widths = must_have(calloc(printer.key_count + 1, sizeof *printer.key_widths));
	for (; printer.table < pfa_diff_table_count(diff); printer.table++) {
		if (pfa_diff_table(diff, printer.table)->row_count == 0)
			continue;
		fputs(has_tables ? "\n" : "", out);
		has_noise |= print_table(&printer);
		has_tables = true;
	}
	if (has_noise && !style->hides_headings)
		fputs("\n~ Sampling noise could explain this change.\n", out);
	if (!has_tables && !style->hides_headings)
		fputs("No samples.\n", out);
	free(printer.key_widths);
}
