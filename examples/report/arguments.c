/* SPDX-License-Identifier: MIT */
#include "report/arguments.h"

#include "common/filters.h"
#include "common/terminal.h"
#include "report/refusals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum key {
	KEY_CHILDREN = 256,
	KEY_NO_CHILDREN,
	KEY_TOTAL_CYCLES,
	KEY_NO_BRANCH_STACK,
	KEY_PERCENT_LIMIT,
	KEY_PERCENTAGE,
	KEY_SYMBOL_FILTER,
	KEY_SRCLINE,
	KEY_TIME_QUANTUM,
	KEY_MEM_MODE,
	KEY_EXPLAIN,
	KEY_COUNT_SAMPLES,
	KEY_SHOW_TOTAL_PERIOD,
	KEY_FULL_SOURCE_PATH,
	KEY_GROUP,
	KEY_NO_GROUP,
	KEY_GROUP_SORT_INDEX,
	KEY_ALWAYS_SO
};

enum { WIDEST_COLUMN = 4096 };

#define DEFAULT_TREE_PERCENT 0.5

static const struct argp_option own_options[] = {
	{"count-samples", KEY_COUNT_SAMPLES, NULL, 0, "Weigh exported stacks by samples, not by periods", 0},
	{"explain", KEY_EXPLAIN, NULL, 0, "List the files that were tried for each object's names", 0},
	{NULL, 0, NULL, 0, "Rows:", 1},
	{"sort", 's', "KEY,...", 0, "Tell rows apart by these keys; +KEY adds to the usual ones", 0},
	{"srcline", KEY_SRCLINE, NULL, 0, "Add the key srcline", 0},
	{"time-quantum", KEY_TIME_QUANTUM, "TIME", 0, "The step of the key time, in s, ms, us or ns (100ms)", 0},
	{"parent", 'p', "REGEX", 0, "Add the key parent: the innermost function of the stack that matches", 0},
	{"exclude-other", 'x', NULL, 0, "Leave out the samples without a parent", 0},
	{"mem-mode", KEY_MEM_MODE, NULL, 0, "List memory accesses, weighed by their latency", 0},
	{"children", KEY_CHILDREN, NULL, 0, "Credit callers too (the default if stacks were recorded)", 0},
	{"no-children", KEY_NO_CHILDREN, NULL, 0, "Credit only the sampled function", 0},
	{"branch-stack", 'b', NULL, 0, "Count the recorded branches", 0},
	{"no-branch-stack", KEY_NO_BRANCH_STACK, NULL, OPTION_HIDDEN, NULL, 0},
	{"total-cycles", KEY_TOTAL_CYCLES, NULL, 0, "List the blocks of code that took the most cycles", 0},
	{"percent-limit", KEY_PERCENT_LIMIT, "PERCENT", 0, "Leave lighter rows out", 0},
	{"symbol-filter", KEY_SYMBOL_FILTER, "TEXT", 0, "Show only the rows whose function has this in its name", 0},
	{"hide-unresolved", 'U', NULL, 0, "Leave out the samples and rows without a function's name", 0},
	{"call-graph", 'g', "HOW,...", OPTION_ARG_OPTIONAL,
	 "Draw a call tree under each row. HOW is the least percentage to show (0.5), then the most branches, or any "
	 "of: graph, fractal, flat, folded, none, caller, callee, function, srcline, address, percent, period, count",
	 0},
	{"inverted", 'G', NULL, 0, "Draw call trees from callers down to callees", 0},
	{NULL, 0, NULL, 0, "Layout:", 2},
	{"fields", 'F', "KEY,...", 0, "Show these columns; +KEY adds to the usual ones", 0},
	{"show-nr-samples", 'n', NULL, 0, "Show the column of samples even with --fields", 0},
	{"show-total-period", KEY_SHOW_TOTAL_PERIOD, NULL, 0, "Add a column with the sum of periods", 0},
	{"percentage", KEY_PERCENTAGE, "BASE", 0,
	 "Percentages are of what passes the filters (the default) or of all; one of: relative, absolute", 0},
	{"hierarchy", 'H', NULL, 0, "Nest the keys, with a subtotal for each value", 0},
	{"group", KEY_GROUP, NULL, 0, "Show the events of a group side by side; all, if there is no group", 0},
	{"no-group", KEY_NO_GROUP, NULL, OPTION_HIDDEN, NULL, 0},
	{"group-sort-idx", KEY_GROUP_SORT_INDEX, "N", 0, "The same, sorted by the event at this position", 0},
	{"field-separator", 't', "TEXT", 0, "Put this between columns, and do not pad them", 0},
	{"column-widths", 'w', "WIDTH,...", 0, "Give the columns these widths; 0 measures one", 0},
	{"full-source-path", KEY_FULL_SOURCE_PATH, NULL, 0, "Show source files with their folders", 0},
	/* These ask perf for what this program does in any case. */
	{"stdio", KEY_ALWAYS_SO, NULL, OPTION_HIDDEN, NULL, 0},
	{"skip-empty", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
	{0},
};

/* Shell completion takes an option's values from the words after "any of:". */
static char *list_keys(int key, const char *text, void *input)
{
	char *longer = NULL;
	size_t size;

	(void)input;
	if (!text)
		return NULL;

	FILE *out = must_have(open_memstream(&longer, &size));

	fputs(text, out);
	if (key == 's') {
		fputs("; any of: overhead, overhead_children, sample, period", out);
		for (size_t i = 0; pfa_known_key_name(i); i++)
			fprintf(out, ", %s", pfa_known_key_name(i));
	}
	fclose(out);
	return longer;
}

static const char *usual_keys(const struct arguments *arguments)
{
	if (arguments->explains)
		return "dso,symbol";
	if (arguments->fields.adds_blocks)
		return "dso_from,symbol_from,block";
	if (arguments->style.branches)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	if (arguments->is_mem_mode && shows_tables(arguments))
		return "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat";
	if (shows_tables(arguments))
		return "comm,dso,symbol";
	/* An export takes its functions from the stacks, so a row for each would only cost time. */
	return arguments->options.format == FORMAT_PPROF ? "comm,pid,tid" : "comm";
}

static void check_format(const struct argp_state *state, const struct arguments *arguments)
{
	const struct options *options = &arguments->options;
	const struct tree_style *tree = &arguments->style.tree;

	if (arguments->explains && options->format != FORMAT_TEXT)
		argp_error(state, "--explain writes text");
	if (arguments->text_option && (options->format != FORMAT_TEXT || arguments->explains))
		argp_error(state, "--%s is for tables in the format text", arguments->text_option);
	if (options->shows_header && (options->format != FORMAT_TEXT || arguments->explains))
		argp_error(state, "--header is for tables in the format text");
	if (arguments->table_option && (!shows_tables(arguments) || arguments->explains))
		argp_error(state, "--%s is for tables in the formats text and json", arguments->table_option);
	if (options->format != FORMAT_TEXT &&
	    (tree->shape != TREE_GRAPH || tree->value != TREE_PERCENT || tree->most_branches > 0))
		argp_error(state, "a shape, value or limit in -g is for the format text");
	if (!shows_tables(arguments) && tree->detail != 0)
		argp_error(state, "-g srcline and -g address are for the formats text and json");
	if (options->format == FORMAT_PPROF && !options->output && isatty(STDOUT_FILENO))
		argp_error(state, "a pprof profile is binary; name a file for it with -o");
}

static void check_combination(const struct argp_state *state, struct arguments *arguments)
{
	const struct fields *fields = &arguments->fields;
	struct report_style *style = &arguments->style;
	const bool has_function = fields_have_key(fields, "symbol") || fields_have_key(fields, "symbol_from");

	style->branches |= fields->counts_branches;
	if (fields_have(fields, COLUMN_CHILDREN) && arguments->children == NO)
		argp_error(state, "overhead_children and --no-children do not go together");
	if (fields_have(fields, COLUMN_CHILDREN))
		arguments->children = YES;
	if (style->branches && (arguments->children == YES || style->trees || !shows_tables(arguments)))
		argp_error(state,
			   "branches have no stacks, so they can only be shown as tables, without children or trees");
	if (style->branches && (arguments->is_mem_mode || arguments->excludes_other))
		argp_error(state, "branches do not go with --mem-mode or --exclude-other");
	if (arguments->time_quantum != 0 && !fields_have_key(fields, "time"))
		argp_error(state, "--time-quantum needs the key time");
	if (style->hierarchy && (arguments->children == YES || fields->shown))
		argp_error(state, "--hierarchy does not go with --children or --fields");
	if (style->separator && arguments->has_widths)
		argp_error(state, "--field-separator and --column-widths do not go together");
	if (style->symbol_part && !has_function)
		argp_error(state, "--symbol-filter needs the key symbol");
	if (arguments->hides_unresolved && has_function && !style->symbol_part)
		style->symbol_part = "";
}

static void parse_widths(const struct argp_state *state, char *list, struct report_style *style)
{
	size_t count = 0;

	for (const char *width; (width = strsep(&list, ","));) {
		if (count == MOST_COLUMNS)
			argp_error(state, "a table has at most %d columns", MOST_COLUMNS);
		else
			style->widths[count++] = (size_t)parse_count(state, width, 0, WIDEST_COLUMN);
	}
}

/* As in perf, a number without a unit is of nanoseconds. */
static uint64_t parse_time_quantum(const struct argp_state *state, const char *text)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}, {"", 1}};
	char *unit;
	const double number = strtod(text, &unit);

	unit += strspn(unit, " ");
	for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
		const double nanoseconds = number * units[i].nanoseconds;

		if (strcmp(unit, units[i].name) == 0 && nanoseconds >= 1 && nanoseconds < 1e19)
			return (uint64_t)(nanoseconds + 0.5);
	}
	argp_error(state, "'%s' is not a length of time such as 10ms; the units are s, ms, us and ns", safe(text));
	return 0;
}

static const char *name_of_option(int key)
{
	const struct argp_option *option = own_options;

	while (option->key != key)
		option++;
	return option->name;
}

/* The options that only text has. */
static error_t parse_layout(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct report_style *style = &arguments->style;

	switch (key) {
	case KEY_PERCENTAGE:
		style->counts_filtered = parse_word(state, "--percentage", argument, "relative, absolute") == 1;
		break;
	case 'H':
		style->hierarchy = true;
		break;
	case KEY_GROUP_SORT_INDEX:
		style->main_event = (size_t)parse_count(state, argument, 0, UINT32_MAX);
		arguments->shows_groups = true;
		break;
	case KEY_GROUP:
		arguments->shows_groups = true;
		break;
	case 't':
		if (!*argument || strchr(argument, '.'))
			argp_error(state, "a separator cannot be empty or hold '.', which stands for it in names");
		style->separator = argument;
		break;
	case 'w':
		parse_widths(state, argument, style);
		arguments->has_widths = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	arguments->text_option = name_of_option(key);
	return 0;
}

/* The options that text and JSON have, and exports do not. */
static error_t parse_table_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case 'F':
		arguments->fields.shown = argument;
		break;
	case KEY_SHOW_TOTAL_PERIOD:
		arguments->fields.adds_period = true;
		break;
	case KEY_SYMBOL_FILTER:
		arguments->style.symbol_part = argument;
		break;
	case KEY_FULL_SOURCE_PATH:
		arguments->style.full_paths = true;
		break;
	case 'G':
		arguments->tree_order = ORDER_INVERTED;
		break;
	default:
		return parse_layout(key, argument, state);
	}
	arguments->table_option = name_of_option(key);
	return 0;
}

static void finish(const struct argp_state *state, struct arguments *arguments)
{
	if (arguments->explains)
		arguments->fields.sort = NULL;
	arguments->style.trees |= arguments->tree_order == ORDER_INVERTED && !arguments->has_call_graph;
	check_format(state, arguments);
	fields_parse(&arguments->fields, state, usual_keys(arguments));
	check_combination(state, arguments);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case 's':
		arguments->fields.sort = argument;
		break;
	case KEY_SRCLINE:
		arguments->fields.adds_lines = true;
		break;
	case KEY_TIME_QUANTUM:
		arguments->time_quantum = parse_time_quantum(state, argument);
		break;
	case 'p':
		arguments->parent = argument;
		arguments->fields.adds_parent = true;
		break;
	case 'x':
		arguments->excludes_other = arguments->fields.adds_parent = true;
		break;
	case KEY_MEM_MODE:
		arguments->is_mem_mode = true;
		break;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		arguments->children = key == KEY_CHILDREN ? YES : NO;
		break;
	case 'g':
		parse_call_graph(state, argument_or_next_word(state, argument), &arguments->style,
				 &arguments->tree_order);
		arguments->has_call_graph = true;
		break;
	case KEY_TOTAL_CYCLES:
		arguments->fields.adds_blocks = true;
		break;
	case 'b':
	case KEY_NO_BRANCH_STACK:
		arguments->style.branches = key == 'b';
		break;
	case KEY_PERCENT_LIMIT:
		arguments->style.least_percent = parse_real(state, argument, 0, 100);
		break;
	case 'U':
		add_to_filter(state, &arguments->options, "symbol_part", "");
		arguments->hides_unresolved = true;
		break;
	case KEY_EXPLAIN:
		arguments->explains = true;
		break;
	case KEY_COUNT_SAMPLES:
		arguments->counts_samples = true;
		break;
	case 'n':
		arguments->fields.adds_samples = true;
		break;
	case KEY_NO_GROUP:
		arguments->shows_groups = false;
		break;
	case KEY_ALWAYS_SO:
		break;
	case ARGP_KEY_ARG:
		argp_error(state,
			   "unexpected argument '%s'; name a recording with -i, or a function with --symbol-filter",
			   safe(argument));
		break;
	case ARGP_KEY_SUCCESS:
		finish(state, arguments);
		break;
	default:
		return parse_table_option(key, argument, state);
	}
	return 0;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	static const struct argp program = {
		.options = own_options,
		.parser = parse_option,
		.help_filter = list_keys,
		.doc = "Sums the samples of perf recordings into a table for each event, as text or json, or writes "
		       "their stacks as folded lines, an svg flame graph or a pprof profile. Give -i several times "
		       "to merge recordings.",
	};

	*arguments = (struct arguments){
		.options = {.groups = OPTIONS_MANY_INPUTS | OPTIONS_STACKS | OPTIONS_HEADER | OPTIONS_COLOURS,
			    .formats = FORMAT_TEXT | FORMAT_JSON | FORMAT_FOLDED | FORMAT_SVG | FORMAT_PPROF,
			    .refusals = report_refusals},
		.style = {.tree = {.least_percent = DEFAULT_TREE_PERCENT}},
	};
	options_parse(&arguments->options, &program, arguments, argc, argv);
	arguments->style.colours = arguments->options.has_colours;
	arguments->style.hides_headings = arguments->options.is_quiet;
}

void arguments_adapt_to_recording(struct arguments *arguments, bool has_stacks)
{
	struct report_style *style = &arguments->style;
	const bool usually_has_children =
		has_stacks && !style->hierarchy && !arguments->is_mem_mode && !fields_are_exact(&arguments->fields);
	const bool keeps_stacks = style->trees || !shows_tables(arguments);
	const bool needs_addresses =
		arguments->options.format == FORMAT_PPROF || (style->trees && style->tree.detail != 0);

	style->children = shows_tables(arguments) && !style->branches &&
			  (arguments->children == AS_RECORDED ? usually_has_children : arguments->children == YES);
	style->tree.kind = tree_kind_for(arguments->tree_order, style->children);
	fields_arrange(&arguments->fields, style);
	arguments->histogram_flags = (keeps_stacks ? PFA_HISTOGRAM_STACKS : 0U) |
				     (needs_addresses ? PFA_HISTOGRAM_FRAME_ADDRESSES : 0U) |
				     (arguments->options.inlines ? PFA_HISTOGRAM_INLINES : 0U) |
				     (arguments->is_mem_mode ? PFA_HISTOGRAM_BY_WEIGHT : 0U) |
				     (arguments->excludes_other ? PFA_HISTOGRAM_EXCLUDE_OTHER : 0U) |
				     (style->branches ? PFA_HISTOGRAM_BRANCHES : 0U);
	if (style->children)
		arguments->histogram_flags |= keeps_stacks ? PFA_HISTOGRAM_CHILDREN : PFA_HISTOGRAM_CHILDREN_TOTALS;
}

void arguments_exit(struct arguments *arguments)
{
	fields_exit(&arguments->fields);
	options_exit(&arguments->options);
}
