/* SPDX-License-Identifier: MIT */
/* Compares two recordings, like perf diff. */
#include "common/input.h"
#include "common/pager.h"
#include "common/terminal.h"
#include "common/unnamed.h"
#include "diff/arguments.h"

#include <errno.h>
#include <string.h>

enum { OLD, NEW, SIDES };

enum { MOST_REGRESSIONS_NAMED = 5, ROWS_SEARCHED_FOR_MOVES = 32 };

static uint64_t choose_flags(const struct arguments *arguments, const struct input *input)
{
	const bool has_use_for_children = shows_tables(arguments) || arguments->has_limit;
	const bool children =
		arguments->children == CHILDREN_FIRST ||
		(arguments->children == CHILDREN_AS_RECORDED && has_use_for_children && input_has_stacks(input));

	/* Children need the stacks here, so that a sample in both a function and its clone counts once. */
	return (children ? PFA_HISTOGRAM_CHILDREN : 0U) | (shows_tables(arguments) ? 0U : PFA_HISTOGRAM_STACKS) |
	       (arguments->options.inlines ? PFA_HISTOGRAM_INLINES : 0U);
}

static bool is_cut_short(const struct input *input)
{
	const pfa_warning *warning;

	for (size_t i = 0; (warning = pfa_context_warning(pfa_session_context(input->session), i)); i++) {
		if (warning->kind == PFA_WARNING_TRUNCATED)
			return true;
	}
	return false;
}

/* Sets `histogram` to what was readable, which can be NULL. */
static enum exit_status read_recording(const struct arguments *arguments, const char *path, pfa_histogram **histogram)
{
	struct input input;

	if (!input_open(&input, &arguments->options, path))
		return EXIT_BAD_INPUT;

	/* A pipe has described itself by its first sample. */
	const pfa_sample *sample = input_next(&input);
	pfa_histogram_options options = {
		.size = sizeof options, .flags = choose_flags(arguments, &input), .filter = arguments->options.filter};

	if (!sample && input.status < 0)
		return input_close(&input);
	input.status = pfa_histogram_new(input.session, arguments->keys, &options, histogram, &input.error);
	/* The keys may count branches, which have no callers. */
	if (input.status == PFA_ERROR_ARGUMENT && arguments->children == CHILDREN_AS_RECORDED) {
		options.flags &= ~(uint64_t)PFA_HISTOGRAM_CHILDREN;
		input.status = pfa_histogram_new(input.session, arguments->keys, &options, histogram, &input.error);
	}
	if (input.status == PFA_ERROR_ARGUMENT) {
		input_close(&input);
		return EXIT_BAD_USAGE;
	}
	if (input.status == PFA_OK && sample) {
		input.status = pfa_histogram_add(*histogram, sample, &input.error);
		input_add_all(&input, *histogram);
	}

	const char *doubt = !sample ? "has no samples" : is_cut_short(&input) ? "is cut short" : NULL;
	const enum exit_status status = input_close(&input);

	/* A benchmark that never ran, or was killed, must not pass for a fast one. */
	if (status == EXIT_DONE && doubt && arguments->has_limit) {
		complain("%s %s, so --fail-above cannot judge it", input.path, doubt);
		return EXIT_BAD_INPUT;
	}
	return status;
}

static void name_events_left_out(const pfa_diff *diff)
{
	const pfa_compared_table *table, *shown = NULL;

	for (size_t i = 0; (table = pfa_diff_table(diff, i)); i++) {
		if (table->row_count > 0 && shown)
			advise("note: this shows %s and leaves out %s; choose with --events", shown->new_event,
			       table->new_event);
		else if (table->row_count > 0)
			shown = table;
	}
}

static bool write_diff(const struct arguments *arguments, pfa_diff *diff, FILE *out)
{
	const pfa_export_options options = {.size = sizeof options,
					    .flags = arguments->counts_samples ? PFA_EXPORT_COUNT_SAMPLES : 0};
	const enum format format = arguments->options.format;
	pfa_error error = {.size = sizeof error};

	if (shows_tables(arguments)) {
		(format == FORMAT_JSON ? diff_print_json : diff_print_text)(diff, &arguments->style, out);
		return true;
	}
	name_events_left_out(diff);
	if (pfa_diff_export_to_descriptor(diff, format == FORMAT_FOLDED ? PFA_EXPORT_FOLDED : PFA_EXPORT_FLAME_GRAPH,
					  &options, fileno(out), &error) == PFA_OK)
		return true;
	/* As with any filter, a reader that has seen enough is not worth a message. */
	if (error.system_error != EPIPE)
		complain("%s", error.message);
	output_spoil();
	return false;
}

/* The value of a row's last key. */
static const pfa_diff_value *last_value(const pfa_diff *diff, size_t table, size_t row)
{
	size_t key = 0;

	while (pfa_diff_key_name(diff, key + 1))
		key++;
	return pfa_diff_row_value(diff, table, row, key);
}

/* Two builds are often called app-old and app-new, and then none of their functions match. */
static void hint_at_renamed_object(const pfa_diff *diff, size_t table)
{
	const uint64_t row_count = pfa_diff_table(diff, table)->row_count;
	const size_t count = row_count < ROWS_SEARCHED_FOR_MOVES ? (size_t)row_count : ROWS_SEARCHED_FOR_MOVES;

	for (size_t pair = 0; pair < count * count; pair++) {
		const pfa_diff_change *gone = pfa_diff_row_change(diff, table, pair / count, PFA_MEASURE_SELF);
		const pfa_diff_change *added = pfa_diff_row_change(diff, table, pair % count, PFA_MEASURE_SELF);
		const pfa_diff_value *before = last_value(diff, table, pair / count),
				     *after = last_value(diff, table, pair % count);

		if (gone->new_samples == 0 && added->old_samples == 0 &&
		    (gone->flags & added->flags & PFA_CHANGE_BEYOND_NOISE) && before->signature && after->signature &&
		    before->object && after->object && strcmp(before->signature, after->signature) == 0 &&
		    strcmp(before->object, after->object) != 0) {
			advise("hint: %s moved from %s to %s; --sort symbol matches functions whatever their objects",
			       before->text, before->object, after->object);
			return;
		}
	}
}

static bool is_regression(const pfa_diff_change *change, double limit)
{
	return (change->flags & PFA_CHANGE_BEYOND_NOISE) && change->percent > limit;
}

static void name_regressions(const pfa_diff *diff, size_t index, double limit)
{
	const pfa_compared_table *table = pfa_diff_table(diff, index);
	const pfa_diff_change *total = pfa_diff_total_change(diff, index);
	size_t named = 0;

	if (total->old_period == 0) {
		complain("regression in %s: the old recording has none of it", table->new_event);
		return;
	}
	if (is_regression(total, limit))
		complain("regression in %s: the total grew by %.2f%%", table->new_event, total->percent);
	/* Callers are named only where no function explains the regression by itself. */
	for (uint32_t measure = PFA_MEASURE_SELF; measure <= PFA_MEASURE_CHILDREN && named == 0; measure++) {
		for (size_t row = 0; row < table->row_count && named < MOST_REGRESSIONS_NAMED; row++) {
			const pfa_diff_change *change = pfa_diff_row_change(diff, index, row, measure);
			const char *name = value_name(last_value(diff, index, row));

			if (!is_regression(change, limit))
				continue;
			complain("regression in %s: %s%s grew by %.2f%% of the old total", table->new_event,
				 name ? name : "[unknown]", measure == PFA_MEASURE_CHILDREN ? " with its children" : "",
				 change->percent);
			named++;
		}
	}
}

static enum exit_status give_verdict(const struct arguments *arguments, const pfa_diff *diff)
{
	enum exit_status status = EXIT_DONE;
	const pfa_compared_table *table;

	for (size_t i = 0; (table = pfa_diff_table(diff, i)); i++) {
		hint_at_renamed_object(diff, i);
		if (arguments->has_limit && table->worst_regression > arguments->limit) {
			name_regressions(diff, i, arguments->limit);
			status = EXIT_REGRESSION;
		}
	}
	return status;
}

static enum exit_status compare(struct arguments *arguments, pfa_histogram *const histograms[SIDES], FILE *out)
{
	const pfa_diff_options options = {
		.size = sizeof options,
		.flags = (arguments->style.is_normalized ? PFA_DIFF_NORMALIZE : 0U) |
			 (arguments->children == CHILDREN_FIRST ? PFA_DIFF_BY_CHILDREN : 0U) |
			 (shows_tables(arguments) ? 0U : PFA_DIFF_STACKS),
	};
	const uint64_t common_flags = pfa_histogram_flags(histograms[OLD]) & pfa_histogram_flags(histograms[NEW]);
	pfa_error error = {.size = sizeof error};
	const char *warning;
	pfa_diff *diff;

	if (pfa_diff_new(histograms[OLD], histograms[NEW], &options, &diff, &error) != PFA_OK) {
		complain("%s", error.message);
		return EXIT_BAD_INPUT;
	}
	arguments->style.children = common_flags & PFA_HISTOGRAM_CHILDREN;
	arguments->style.counts_branches = common_flags & PFA_HISTOGRAM_BRANCHES;
	pager_start(&arguments->options);
	for (size_t i = 0; (warning = pfa_diff_warning(diff, i)); i++)
		advise("warning: %s", warning);

	const bool is_written = write_diff(arguments, diff, out);

	fflush(out);
	hint_at_unnamed(histograms[OLD]);
	hint_at_unnamed(histograms[NEW]);

	const enum exit_status status = is_written ? give_verdict(arguments, diff) : EXIT_BAD_INPUT;

	pfa_diff_put(diff);
	return status;
}

static enum exit_status run(struct arguments *arguments)
{
	pfa_histogram *histograms[SIDES] = {NULL, NULL};
	enum exit_status status = read_recording(arguments, arguments->options.inputs[OLD], &histograms[OLD]);

	if (histograms[OLD]) {
		const enum exit_status of_new =
			read_recording(arguments, arguments->options.inputs[NEW], &histograms[NEW]);

		status = of_new != EXIT_DONE ? of_new : status;
	}

	FILE *out = histograms[NEW] ? output_open(&arguments->options) : NULL;

	if (out) {
		/* What is left of a damaged recording is shown, but is no ground for a verdict. */
		arguments->has_limit &= status == EXIT_DONE;

		const enum exit_status outcome = compare(arguments, histograms, out);

		status = output_close(&arguments->options, out, status != EXIT_DONE ? status : outcome);
	} else if (status == EXIT_DONE) {
		status = EXIT_BAD_INPUT;
	}
	pfa_histogram_put(histograms[OLD]);
	pfa_histogram_put(histograms[NEW]);
	return status;
}

int main(int argc, char **argv)
{
	struct arguments arguments;

	arguments_parse(&arguments, argc, argv);

	const enum exit_status status = run(&arguments);

	options_exit(&arguments.options);
	return (int)status;
}
