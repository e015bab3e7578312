/* SPDX-License-Identifier: MIT */
#include "diff/arguments.h"

#include "common/filters.h"
#include "common/terminal.h"

#include <string.h>

enum key {
	KEY_CHILDREN = 256,
	KEY_NO_CHILDREN,
	KEY_NORMALIZE,
	KEY_FAIL_ABOVE,
	KEY_PERCENT_LIMIT,
	KEY_HIDE_NOISE,
	KEY_COUNT_SAMPLES
};

#define HIGHEST_LIMIT 1e9

static const struct argp_option own_options[] = {
	{"normalize", KEY_NORMALIZE, NULL, 0, "Compare shares of the total, for runs of different lengths", 0},
	{"fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
	 "End with status 3 if a row or the total grew, beyond noise, by more than this much of the old total", 0},
	{"count-samples", KEY_COUNT_SAMPLES, NULL, 0, "Weigh exported stacks by samples, not by periods", 0},
	{NULL, 0, NULL, 0, "Rows:", 1},
	{"sort", 's', "KEY,...", 0, "Match rows by these keys (default dso,symbol)", 0},
	{"children", KEY_CHILDREN, NULL, 0, "Order rows by the change of their children totals", 0},
	{"no-children", KEY_NO_CHILDREN, NULL, 0, "Do not compare children totals", 0},
	{"percent-limit", KEY_PERCENT_LIMIT, "PERCENT", 0, "Leave out changes below this much of the old total", 0},
	{"hide-noise", KEY_HIDE_NOISE, NULL, 0, "Leave out changes that sampling noise could explain", 0},
	{"baseline-only", 'b', NULL, 0, "Leave out rows that only the new recording has", 0},
	{"period", 'p', NULL, 0, "Show periods with all their digits", 0},
	{NULL, 'C', "NAME,...", OPTION_HIDDEN, NULL, 0},
	{0},
};

static const struct refusal diff_refusals[] = {
	{"compute", 'c', "absolute and relative changes are both shown; for perf's shares use --normalize"},
	{"order", 0, "two recordings are compared, largest change first; see --children"},
	{"formula", 'F', "--period shows what the changes are worked out from"},
	{"percentage", 0, "percentages are of what passes the filters"},
	{"field-separator", 't', "use --format json"},
	{"cycles-hist", 0, "use --sort dso_from,symbol_from,block, which compares the cycles of blocks"},
	{"stream", 0, "use --format folded or --format svg, which compare whole stacks"},
	{"verbose", 'v', "use pfa-report --explain"},
	{"dump-raw-trace", 'D', "use pfa-script --format json"},
	{"modules", 'm', "modules are always read; leave it out"},
	{NULL, 0, NULL},
};

/* perf diff spells --comms as -C, which is --cpus in the other programs. */
static void add_comms(const struct argp_state *state, struct options *options, char *list)
{
	struct argp_state shared = *state;

	shared.input = options;
	filter_parser.parser('c', list, &shared);
}

/* As in perf, the recordings default to the last two that perf record made. */
static void choose_recordings(const struct argp_state *state, struct options *options)
{
	if (options->input_count > 2)
		argp_error(state, "this program compares two recordings");
	if (options->input_count < 2) {
		options->inputs[1] = options->input_count == 1 ? options->inputs[0] : "perf.data";
		options->inputs[0] = "perf.data.old";
		options->input_count = 2;
	}
	if (strcmp(options->inputs[0], "-") == 0 && strcmp(options->inputs[1], "-") == 0)
		argp_error(state, "only one recording can come from standard input");
}

static void finish(const struct argp_state *state, struct arguments *arguments)
{
	struct options *options = &arguments->options;

	choose_recordings(state, options);
	if (options->time_share_count > 0)
		argp_error(state, "--time takes percentages only for a single recording");
	if (options->output && *options->output && !options->output[strspn(options->output, "0123456789")])
		argp_error(state, "-o names the output here, and is not perf's --order; write ./%s for such a file",
			   options->output);
	if (arguments->table_option && !shows_tables(arguments))
		argp_error(state, "--%s is for the formats text and json", arguments->table_option);
	if (arguments->counts_samples && shows_tables(arguments))
		argp_error(state, "--count-samples is for the formats folded and svg");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct diff_style *style = &arguments->style;

	switch (key) {
	case 's':
		arguments->keys = argument;
		break;
	case 'C':
		add_comms(state, &arguments->options, argument);
		break;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		arguments->children = key == KEY_CHILDREN ? CHILDREN_FIRST : CHILDREN_NEVER;
		break;
	case KEY_NORMALIZE:
		style->is_normalized = true;
		break;
	case KEY_FAIL_ABOVE:
		if (strlen(argument) > 1 && argument[strlen(argument) - 1] == '%')
			argument[strlen(argument) - 1] = '\0';
		arguments->limit = parse_real(state, argument, 0, HIGHEST_LIMIT);
		arguments->has_limit = true;
		break;
	case KEY_COUNT_SAMPLES:
		arguments->counts_samples = true;
		break;
	case KEY_PERCENT_LIMIT:
		style->least_percent = parse_real(state, argument, 0, HIGHEST_LIMIT);
		arguments->table_option = "percent-limit";
		break;
	case KEY_HIDE_NOISE:
		style->hides_noise = true;
		arguments->table_option = "hide-noise";
		break;
	case 'b':
		style->hides_new_rows = true;
		arguments->table_option = "baseline-only";
		break;
	case 'p':
		style->shows_all_digits = true;
		arguments->table_option = "period";
		break;
	case ARGP_KEY_ARG:
		arguments->options.inputs[arguments->options.input_count++] = argument;
		break;
	case ARGP_KEY_SUCCESS:
		finish(state, arguments);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	static const struct argp program = {
		.options = own_options,
		.parser = parse_option,
		.args_doc = "[[OLD] NEW]",
		.doc = "Compares two perf recordings, which may be of different builds, and shows what changed: as "
		       "text or "
		       "json, as folded stacks with two weights, or as an svg flame graph. OLD is perf.data.old by "
		       "default, "
		       "and NEW is perf.data.",
	};

	*arguments = (struct arguments){
		.options = {.groups = OPTIONS_MANY_INPUTS | OPTIONS_STACKS | OPTIONS_COLOURS,
			    .formats = FORMAT_TEXT | FORMAT_JSON | FORMAT_FOLDED | FORMAT_SVG,
			    .refusals = diff_refusals},
		.keys = "dso,symbol",
	};
	options_parse(&arguments->options, &program, arguments, argc, argv);
	arguments->style.colours = arguments->options.has_colours;
	arguments->style.hides_headings = arguments->options.is_quiet;
}
