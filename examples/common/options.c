/* SPDX-License-Identifier: MIT */
#include "common/options.h"

#include "common/filters.h"
#include "common/protection.h"
#include "common/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum shared_key {
	KEY_FORMAT = FIRST_SHARED_KEY,
	KEY_VERSION,
	KEY_JOBS,
	KEY_ORDER_MEMORY,
	KEY_OFF_CPU,
	KEY_INLINE,
	KEY_NO_INLINE,
	KEY_MAX_STACK,
	KEY_STITCH_LBR,
	KEY_JOIN_STACKS,
	KEY_SYMFS,
	KEY_KALLSYMS,
	KEY_BUILDID_DIR,
	KEY_DEBUG_PATH,
	KEY_DEBUGINFOD,
	KEY_NO_DEMANGLE,
	KEY_SIGNATURES,
	KEY_DEMANGLE,
	KEY_NO_PAGER,
	KEY_COLOR,
	KEY_STDIO_COLOR,
	KEY_HEADER,
	KEY_HEADER_ONLY
};

/* One thread reads the samples in order, and more than a few others cannot keep it any busier. */
enum { MOST_USEFUL_JOBS = 8, MOST_JOBS = 257 };

/* In the order of the bits of enum format. */
static const char *const format_names[] = {"text", "json", "folded", "svg", "pprof", "firefox"};

static const struct argp_option input_options[] = {
	{"input", 'i', "FILE", 0, "The recording: perf.data by default, - for standard input", 0},
	{"jobs", KEY_JOBS, "N", 0, "Use N threads in all (default: one for each CPU, up to 8)", 0},
	{"order-memory", KEY_ORDER_MEMORY, "MIB", 0, "Hold this much of a pipe to order it (default 256)", 0},
	{"off-cpu", KEY_OFF_CPU, NULL, 0, "Add the event offcpu-time: how long threads were switched out", 0},
	{"quiet", 'q', NULL, 0, "Print no warnings or hints", 0},
	{"no-pager", KEY_NO_PAGER, NULL, 0, "Write straight to the terminal", 0},
	{"force", 'f', NULL, OPTION_HIDDEN, NULL, 0},
	{0},
};

static const struct argp_option output_options[] = {
	{"output", 'o', "FILE", 0, "Write to this file", 0},
	{"format", KEY_FORMAT, "FORMAT", 0, "What to write (default text)", 0},
	{"version", KEY_VERSION, NULL, 0, "Print the library's release", -1},
	{0},
};

static const struct argp_option stack_options[] = {
	{"inline", KEY_INLINE, NULL, 0, "Show inlined calls, from debug information", 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0, "Do not show inlined calls (the default)", 0},
	{"max-stack", KEY_MAX_STACK, "N", 0, "Keep the innermost N frames (default 4096)", 0},
	{"stitch-lbr", KEY_STITCH_LBR, NULL, 0, "Recover calls that the LBR ring lost", 0},
	{"join-stacks", KEY_JOIN_STACKS, NULL, 0, "Complete cut DWARF stacks from earlier samples", 0},
	{0},
};

static const struct argp_option colour_options[] = {
	{"color", KEY_COLOR, "WHEN", 0, "Colour what is hot; one of: auto, always, never", 0},
	{"stdio-color", KEY_STDIO_COLOR, "WHEN", OPTION_ARG_OPTIONAL | OPTION_HIDDEN, NULL, 0},
	{0},
};

static const struct argp_option header_options[] = {
	{"header", KEY_HEADER, NULL, 0, "Start with what the recording says of its machine and events", 0},
	{"header-only", KEY_HEADER_ONLY, NULL, 0, "Print only that", 0},
	{"show-info", 'I', NULL, 0, "Add CPUs, caches and memory nodes to it", 0},
	{0},
};

static const struct argp_option name_options[] = {
	{"symfs", KEY_SYMFS, "DIR", 0, "Take this folder as the recorded machine's root", 0},
	{"kallsyms", KEY_KALLSYMS, "FILE", 0, "The recorded kernel's symbol list", 0},
	{"vmlinux", 'k', "FILE", 0, "The recorded kernel's image", 0},
	{"buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache (default ~/.debug)", 0},
	{"debug-path", KEY_DEBUG_PATH, "DIR", 0, "Also look here for objects and debug files; can be repeated", 0},
	{"debuginfod", KEY_DEBUGINFOD, NULL, 0, "Ask the servers of DEBUGINFOD_URLS for missing files", 0},
	{"no-demangle", KEY_NO_DEMANGLE, NULL, 0, "Leave C++ and Rust names as the linker has them", 0},
	{"signatures", KEY_SIGNATURES, NULL, 0, "Show the parameters of C++ functions, which tell overloads apart", 0},
	{"demangle", KEY_DEMANGLE, NULL, OPTION_HIDDEN, NULL, 0},
	{0},
};

uint64_t parse_count(const struct argp_state *state, const char *text, uint64_t least, uint64_t most)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, 10);

	if (errno != 0 || end == text || *end || *text == '-' || value < least || value > most)
		argp_error(state, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, safe(text), least, most);
	return value;
}

double parse_real(const struct argp_state *state, const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= least && value <= most))
		argp_error(state, "'%s' is not a number from %g to %g", safe(text), least, most);
	return value;
}

char *argument_or_next_word(struct argp_state *state, char *argument)
{
	if (argument || state->next >= state->argc || state->argv[state->next][0] == '-')
		return argument;
	return state->argv[state->next++];
}

size_t parse_word(const struct argp_state *state, const char *option, const char *text, const char *words)
{
	size_t index = 0;

	for (const char *word = words; *word; index++) {
		const size_t length = strcspn(word, ",");

		if (strlen(text) == length && strncmp(text, word, length) == 0)
			return index;
		word += length + strspn(word + length, ", ");
	}
	argp_error(state, "%s takes one of: %s; not '%s'", option, words, safe(text));
	return 0;
}

static void choose_format(const struct argp_state *state, const char *name)
{
	struct options *options = state->input;

	for (size_t i = 0; i < sizeof format_names / sizeof *format_names; i++) {
		if (strcmp(name, format_names[i]) == 0 && (options->formats & 1U << i)) {
			options->format = (enum format)(1U << i);
			return;
		}
	}
	argp_error(state, "this program has no format '%s'", safe(name));
}

/* Shell completion takes an option's values from the words after "one of:". */
static char *list_formats(int key, const char *text, void *input)
{
	const struct options *options = input;
	const char *separator = "; one of: ";
	char *longer = NULL;
	size_t size;

	if (!text)
		return NULL;

	FILE *out = must_have(open_memstream(&longer, &size));

	fputs(text, out);
	for (size_t i = 0; key == KEY_FORMAT && options && i < sizeof format_names / sizeof *format_names; i++) {
		if (options->formats & 1U << i) {
			fprintf(out, "%s%s", separator, format_names[i]);
			separator = ", ";
		}
	}
	fclose(out);
	return longer;
}

static error_t parse_shared(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'i':
		if (options->input_count > 0 && !(options->groups & OPTIONS_MANY_INPUTS))
			argp_error(state, "this program reads one recording");
		options->inputs[options->input_count++] = argument;
		break;
	case KEY_ORDER_MEMORY:
		options->session.order_memory = parse_count(state, argument, 1, UINT32_MAX) << 20;
		break;
	case KEY_JOBS:
		options->jobs = (size_t)parse_count(state, argument, 1, MOST_JOBS);
		break;
	case 'f': /* perf needs it for another user's file. */
		break;
	case 'o':
		options->output = strcmp(argument, "-") != 0 ? argument : NULL;
		break;
	case 'q':
		options->is_quiet = true;
		break;
	case KEY_NO_PAGER:
		options->pages = false;
		break;
	case KEY_COLOR:
	case KEY_STDIO_COLOR:
		argument = argument_or_next_word(state, argument);
		options->colours = argument
					   ? (enum colours)parse_word(state, "--color", argument, "auto, always, never")
					   : COLOURS_ALWAYS;
		break;
	case KEY_FORMAT:
		choose_format(state, argument);
		break;
	case KEY_VERSION:
		printf("%s (libperfanalysis) %s\n", program_invocation_short_name, pfa_version());
		exit(EXIT_DONE);
	case KEY_INLINE:
	case KEY_NO_INLINE:
		options->inlines = key == KEY_INLINE;
		break;
	case KEY_MAX_STACK:
		options->session.max_stack = parse_count(state, argument, 1, UINT16_MAX);
		break;
	case KEY_JOIN_STACKS:
		options->session.flags |= PFA_SESSION_JOIN_STACKS;
		break;
	case KEY_OFF_CPU:
		options->session.flags |= PFA_SESSION_OFF_CPU;
		break;
	case KEY_STITCH_LBR:
		options->session.flags |= PFA_SESSION_STITCH_LBR;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_header(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	(void)argument;
	if (key == KEY_HEADER_ONLY)
		options->shows_header_only = true;
	else if (key == 'I')
		options->header_flags = PFA_ENVIRONMENT_EXPORT_TOPOLOGY;
	else if (key != KEY_HEADER)
		return ARGP_ERR_UNKNOWN;
	options->shows_header = true;
	return 0;
}

static error_t parse_names(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case KEY_SYMFS:
		options->context.symfs = argument;
		break;
	case KEY_KALLSYMS:
		options->context.kallsyms = argument;
		break;
	case 'k':
		options->context.vmlinux = argument;
		break;
	case KEY_BUILDID_DIR:
		options->context.build_id_cache = argument;
		break;
	case KEY_DEBUG_PATH:
		options->debug_paths[options->debug_path_count++] = argument;
		break;
	case KEY_DEBUGINFOD:
		options->context.flags |= PFA_CONTEXT_DEBUGINFOD;
		break;
	case KEY_DEMANGLE:
		options->context.flags &= ~(uint64_t)PFA_CONTEXT_NO_DEMANGLE;
		break;
	case KEY_SIGNATURES:
		options->context.flags |= PFA_CONTEXT_SIGNATURES;
		break;
	case KEY_NO_DEMANGLE:
		options->context.flags |= PFA_CONTEXT_NO_DEMANGLE;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

struct parsing {
	struct options *options;
	void *own;
	size_t child_count;
};

static error_t hand_out_inputs(int key, char *argument, struct argp_state *state)
{
	const struct parsing *parsing = state->input;

	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = parsing->own;
	state->child_inputs[1] = (void *)parsing->options->refusals;
	for (size_t i = 2; i < parsing->child_count; i++)
		state->child_inputs[i] = parsing->options;
	return 0;
}

static void warn_unless_folder(const char *path)
{
	struct stat status;

	if (path && *path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
		advise("warning: %s is not a folder", path);
}

static void choose_pager_and_colours(struct options *options)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	const bool is_for_a_person = options->format == FORMAT_TEXT && !options->output && isatty(STDOUT_FILENO) &&
				     !(terminal && strcmp(terminal, "dumb") == 0);

	options->pages &= is_for_a_person;
	options->has_colours = options->colours == COLOURS_ALWAYS ||
			       (options->colours == COLOURS_AUTO && is_for_a_person && !(no_colour && *no_colour));
}

static void finish_parsing(struct options *options)
{
	if (options->input_count == 0)
		options->inputs[options->input_count++] = "perf.data";
	options->session.worker_count = options->jobs - 1;
	protect_inputs(options);
	choose_pager_and_colours(options);
	if (options->is_quiet)
		silence_advice();
	warn_unless_folder(options->context.symfs);
	warn_unless_folder(options->context.build_id_cache);
	for (size_t i = 0; i < options->debug_path_count; i++)
		warn_unless_folder(options->debug_paths[i]);
}

static size_t default_jobs(void)
{
	cpu_set_t allowed;

	/* The call fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > MOST_USEFUL_JOBS)
		return MOST_USEFUL_JOBS;
	return (size_t)CPU_COUNT(&allowed);
}

void options_parse(struct options *options, const struct argp *program, void *own, int argc, char **argv)
{
	static const struct argp input = {.options = input_options, .parser = parse_shared},
				 output = {.options = output_options,
					   .parser = parse_shared,
					   .help_filter = list_formats},
				 colours = {.options = colour_options, .parser = parse_shared},
				 stacks = {.options = stack_options, .parser = parse_shared},
				 header = {.options = header_options, .parser = parse_header},
				 names = {.options = name_options, .parser = parse_names};
	const struct argp refusals = refusal_parser(options->refusals);
	const bool reads_recordings = options->groups & (OPTIONS_INPUT | OPTIONS_MANY_INPUTS);
	/* Of two options with one name or letter, argp takes the earlier. */
	struct argp_child children[10] = {
		{program, 0, NULL, 0},
		{&refusals, 0, NULL, 0},
		{&output, 0, NULL, 0},
		{&filter_parser, 0, "Filters:", 11},
		{&names, 0, "Finding names:", 12},
	};
	struct parsing parsing = {options, own, 5};

	if (reads_recordings)
		children[parsing.child_count++] = (struct argp_child){&input, 0, NULL, 0};
	if (options->groups & OPTIONS_STACKS)
		children[parsing.child_count++] = (struct argp_child){&stacks, 0, "Stacks:", 10};
	if (options->groups & OPTIONS_COLOURS)
		children[parsing.child_count++] = (struct argp_child){&colours, 0, NULL, 0};
	if (options->groups & OPTIONS_HEADER)
		children[parsing.child_count++] = (struct argp_child){&header, 0, "The recording's header:", 9};

	/* Everything shown is UTF-8, whatever the user's locale, and columns are measured accordingly. */
	setlocale(LC_CTYPE, "C.UTF-8");
	options->format = FORMAT_TEXT;
	options->jobs = reads_recordings ? default_jobs() : 1;
	options->pages = reads_recordings;
	options->inputs = must_have(calloc((size_t)argc + 1, sizeof *options->inputs));
	options->debug_paths = must_have(calloc((size_t)argc + 1, sizeof *options->debug_paths));
	options->context = (pfa_context_options){
		.size = sizeof options->context, .flags = PFA_CONTEXT_SPLIT_DWARF, .debug_paths = options->debug_paths};
	options->session = (pfa_session_options){.size = sizeof options->session, .context = &options->context};
	argp_err_exit_status = EXIT_BAD_USAGE;
	if (argp_parse(&(struct argp){.parser = hand_out_inputs, .children = children}, argc, argv, ARGP_IN_ORDER, NULL,
		       &parsing) != 0)
		exit(EXIT_BAD_USAGE);
	free((void *)refusals.options);
	finish_parsing(options);
}

void options_exit(struct options *options)
{
	pfa_filter_put(options->filter);
	free(options->inputs);
	free(options->debug_paths);
	free(options->time_shares);
	for (size_t i = 0; i < options->list_file_count; i++)
		free(options->list_files[i]);
	free(options->list_files);
}
