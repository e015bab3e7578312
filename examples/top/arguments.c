/* SPDX-License-Identifier: MIT */
#include "top/arguments.h"

#include "common/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	KEY_CALL_GRAPH = 256,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
	KEY_DECAY,
	KEY_DURATION,
	KEY_OFF_CPU,
	KEY_PERCENT_LIMIT,
	KEY_STDIO
};
enum { MOST_STACK_BYTES = 65528, MOST_RING_PAGES = 1 << 18 };

#define DEFAULT_DECAY 0.875
#define MOST_SECONDS 1e9

static const struct argp_option own_options[] = {
	{NULL, 0, NULL, 0, "What to sample (by default COMMAND, or else everything):", 1},
	{"all-cpus", 'a', NULL, 0, "Every process", 0},
	{"process", 'p', "PID,...", 0, "These running processes and their future children", 0},
	{"thread", 't', "TID,...", 0, "These running threads", 0},
	{"cgroup", 'G', "NAME,...", 0, "The tasks of these cgroups, and of those below them", 0},
	{"cpu", 'C', "LIST", 0, "Only on these CPUs, such as 0-3,8", 0},
	{"duration", KEY_DURATION, "SECONDS", 0, "Stop after this long", 0},
	{NULL, 0, NULL, 0, "How to sample:", 2},
	{"event", 'e', "EVENT,...", 0, "Such as cycles:u, sched:* or {cycles,branch-misses}; can be repeated", 0},
	{"freq", 'F', "HZ", 0, "Samples per second (default 4000)", 0},
	{"count", 'c', "N", 0, "Events per sample, in place of a frequency", 0},
	{NULL, 'g', NULL, 0, "Sample call stacks by frame pointers", 0},
	{"call-graph", KEY_CALL_GRAPH, "HOW", 0, "Sample call stacks by fp, lbr or dwarf[,BYTES]", 0},
	{"off-cpu", KEY_OFF_CPU, NULL, 0, "Also measure where threads wait, as the event offcpu-time; implies -g", 0},
	{"branch-any", 'b', NULL, 0, "Sample and count taken branches", 0},
	{"branch-filter", 'j', "FILTER,...", 0, "The same for some, such as any_call,u or any,counter", 0},
	{"mmap-pages", 'm', "N", 0, "Pages in each CPU's ring", 0},
	{NULL, 0, NULL, 0, "What to show:", 3},
	{"sort", 's', "KEY,...", 0, "Tell rows apart by these keys, as pfa-report does", 0},
	{"children", KEY_CHILDREN, NULL, 0, "Credit callers too (the default with stacks)", 0},
	{"no-children", KEY_NO_CHILDREN, NULL, 0, "Credit only the sampled function", 0},
	{"entries", 'E', "N", 0, "At most N rows for each event", 0},
	{"percent-limit", KEY_PERCENT_LIMIT, "PERCENT", 0, "Leave lighter rows out", 0},
	{"delay", 'd', "SECONDS", 0, "Between refreshes (default 2), or 0 for one report at the end", 0},
	{"decay", KEY_DECAY, "FACTOR", 0, "What remains of the counts at each refresh (default 0.875)", 0},
	{"zero", 'z', NULL, 0, "The same as --decay 0", 0},
	{"stdio", KEY_STDIO, NULL, 0, "Print plain reports even on a terminal", 0},
	{0},
};

static void add_tasks(const struct argp_state *state, char *list, int32_t **tasks, size_t *count)
{
	for (const char *number; (number = strsep(&list, ","));) {
		*tasks = must_have(reallocarray(*tasks, *count + 1, sizeof **tasks));
		(*tasks)[(*count)++] = (int32_t)parse_count(state, number, 1, INT32_MAX);
	}
}

static void add_cgroups(struct arguments *arguments, char *list)
{
	for (const char *name; (name = strsep(&list, ","));) {
		size_t count = (size_t)arguments->live.cgroup_count++;

		arguments->cgroups = must_have(reallocarray(arguments->cgroups, count + 1, sizeof *arguments->cgroups));
		arguments->cgroups[count] = name;
	}
}

static void add_events(struct arguments *arguments, const char *list)
{
	size_t length = arguments->events ? strlen(arguments->events) : 0;

	arguments->events = must_have(realloc(arguments->events, length + strlen(list) + 2));
	sprintf(arguments->events + length, "%s%s", length > 0 ? "," : "", list);
}

static void choose_stacks(const struct argp_state *state, pfa_live_options *live, char *choice)
{
	const char *kind = strsep(&choice, ",");

	if (strcmp(kind, "dwarf") == 0) {
		live->stacks = PFA_LIVE_STACKS_DWARF;
		live->stack_bytes = choice ? (uint32_t)parse_count(state, choice, 8, MOST_STACK_BYTES) : 0;
	} else if (!choice && (strcmp(kind, "fp") == 0 || strcmp(kind, "lbr") == 0)) {
		live->stacks = kind[0] == 'f' ? PFA_LIVE_STACKS_FRAME_POINTER : PFA_LIVE_STACKS_LBR;
	} else {
		argp_error(state, "--call-graph takes fp, lbr or dwarf[,BYTES]");
	}
}

/* The library judges the keys now, before a command is started. */
static void choose_keys_and_children(const struct argp_state *state, struct arguments *arguments)
{
	struct report_style *style = &arguments->style;
	bool has_stacks = arguments->live.stacks != PFA_LIVE_STACKS_NONE;
	/* The fields of tracepoints are known only once the events are open. */
	const pfa_histogram_options options = {
		.size = sizeof options,
		.flags = arguments->events && strchr(arguments->events, ':') ? PFA_HISTOGRAM_ANY_FIELD : 0U};
	pfa_error error = {.size = sizeof error};
	pfa_histogram *trial;

	if (!arguments->keys)
		arguments->keys = arguments->live.branches ? "comm,dso_from,symbol_from,symbol_to" : "comm,dso,symbol";
	if (pfa_histogram_new(NULL, arguments->keys, &options, &trial, &error) != PFA_OK)
		argp_error(state, "%s", safe(error.message));
	style->branches |= (pfa_histogram_flags(trial) & PFA_HISTOGRAM_BRANCHES) != 0;
	pfa_histogram_put(trial);
	if (style->branches && !arguments->live.branches)
		argp_error(state, "these keys need branches: add -b or -j");
	style->children = has_stacks && !style->branches && !arguments->without_children;
	arguments->histogram_flags = (style->children ? PFA_HISTOGRAM_CHILDREN_TOTALS : 0U) |
				     (arguments->options.inlines ? PFA_HISTOGRAM_INLINES : 0U);
}

static void choose_target(struct arguments *arguments)
{
	pfa_live_options *live = &arguments->live;

	live->pids = arguments->pids;
	live->tids = arguments->tids;
	live->events = arguments->events;
	live->cgroups = arguments->cgroups;
	/* perf wants -a beside -G, so people write both. */
	if (live->cgroups)
		live->flags &= ~(uint64_t)PFA_LIVE_SYSTEM;
	else if (!live->command && !live->pids && !live->tids)
		live->flags |= PFA_LIVE_SYSTEM;
}

static error_t parse_sampling(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	pfa_live_options *live = &arguments->live;

	switch (key) {
	case 'a':
		live->flags |= PFA_LIVE_SYSTEM;
		break;
	case 'p':
		add_tasks(state, argument, &arguments->pids, &live->pid_count);
		break;
	case 't':
		add_tasks(state, argument, &arguments->tids, &live->tid_count);
		break;
	case 'G':
		add_cgroups(arguments, argument);
		break;
	case 'C':
		live->cpus = argument;
		break;
	case 'e':
		add_events(arguments, argument);
		break;
	case 'F':
		live->frequency = parse_count(state, argument, 1, UINT32_MAX);
		break;
	case 'c':
		live->period = parse_count(state, argument, 1, INT64_MAX);
		break;
	case 'g':
		live->stacks = live->stacks ? live->stacks : PFA_LIVE_STACKS_FRAME_POINTER;
		break;
	case KEY_OFF_CPU:
		live->flags |= PFA_LIVE_OFF_CPU;
		arguments->options.session.flags |= PFA_SESSION_OFF_CPU;
		live->stacks = live->stacks ? live->stacks : PFA_LIVE_STACKS_FRAME_POINTER;
		break;
	case KEY_CALL_GRAPH:
		choose_stacks(state, live, argument);
		break;
	case 'b':
	case 'j':
		live->branches = key == 'j' ? argument : "any";
		break;
	case 'm':
		live->ring_bytes = parse_count(state, argument, 1, MOST_RING_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
		break;
	case ARGP_KEY_ARG:
		live->command = (const char *const *)&state->argv[state->next - 1];
		state->next = state->argc;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case 's':
		arguments->keys = argument;
		break;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		arguments->without_children = key == KEY_NO_CHILDREN;
		break;
	case 'E':
		arguments->style.most_rows = (size_t)parse_count(state, argument, 1, UINT32_MAX);
		break;
	case KEY_PERCENT_LIMIT:
		arguments->style.least_percent = parse_real(state, argument, 0, 100);
		break;
	case 'd':
		arguments->interval = parse_real(state, argument, 0, MOST_SECONDS);
		break;
	case KEY_DURATION:
		arguments->duration = parse_real(state, argument, 0.001, MOST_SECONDS);
		break;
	case KEY_DECAY:
	case 'z':
		arguments->decay = key == 'z' ? 0 : parse_real(state, argument, 0, 1);
		break;
	case KEY_STDIO:
		arguments->is_plain = true;
		break;
	case ARGP_KEY_SUCCESS:
		choose_target(arguments);
		choose_keys_and_children(state, arguments);
		break;
	default:
		return parse_sampling(key, argument, state);
	}
	return 0;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	static const struct argp program = {
		.options = own_options,
		.parser = parse_option,
		.args_doc = "[[--] COMMAND...]",
		.doc = "Shows where this machine, a process or a command spends its time, as it happens. Press ? for "
		       "the keys. Without a terminal, or with -o or --format json, it prints text or json reports: "
		       "one at the end, or for text without a command or a duration, one at each refresh.",
	};

	*arguments = (struct arguments){
		.options = {.groups = OPTIONS_STACKS, .formats = FORMAT_TEXT | FORMAT_JSON},
		.live = {.size = sizeof arguments->live},
		.interval = -1,
		.decay = DEFAULT_DECAY,
	};
	options_parse(&arguments->options, &program, arguments, argc, argv);
}

void arguments_exit(struct arguments *arguments)
{
	options_exit(&arguments->options);
	free(arguments->pids);
	free(arguments->tids);
	free(arguments->cgroups);
	free(arguments->events);
}
