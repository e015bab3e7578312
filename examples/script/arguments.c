/* SPDX-License-Identifier: MIT */
#include "script/arguments.h"

#include "script/records.h"

enum key {
	KEY_SRCLINE = 256,
	KEY_NS,
	KEY_FULL_SOURCE_PATH,
	KEY_RELTIME,
	KEY_DELTATIME,
	KEY_STOP_BT,
	KEY_SWITCH_ON,
	KEY_SWITCH_OFF,
	KEY_SHOW_ON_OFF_EVENTS,
	KEY_SHOW_RECORDS = 512 /* Plus a record_group. */
};

static const struct argp_option own_options[] = {
	{"srcline", KEY_SRCLINE, NULL, 0, "Show source files and lines, from debug information", 0},
	{"hide-call-graph", 'G', NULL, 0, "Leave stacks out", 0},
	{"stop-bt", KEY_STOP_BT, "NAME,...", 0, "End stacks at these functions", 0},
	{"reltime", KEY_RELTIME, NULL, 0, "Count times from the first line", 0},
	{"deltatime", KEY_DELTATIME, NULL, 0, "Count each time from the line before", 0},
	{"switch-on", KEY_SWITCH_ON, "EVENT", 0, "Leave samples out until one of this event", 0},
	{"switch-off", KEY_SWITCH_OFF, "EVENT", 0, "Leave samples out after one of this event", 0},
	{"show-on-off-events", KEY_SHOW_ON_OFF_EVENTS, NULL, 0, "Show the samples that switch on and off too", 0},
	{NULL, 0, NULL, 0, "Records besides samples:", 1},
	{"show-task-events", KEY_SHOW_RECORDS + RECORDS_TASK, NULL, 0, "Forks, exits and new names", 0},
	{"show-mmap-events", KEY_SHOW_RECORDS + RECORDS_MMAP, NULL, 0, "New maps", 0},
	{"show-switch-events", KEY_SHOW_RECORDS + RECORDS_SWITCH, NULL, 0, "Context switches", 0},
	{"show-lost-events", KEY_SHOW_RECORDS + RECORDS_LOST, NULL, 0, "Losses", 0},
	{"show-namespace-events", KEY_SHOW_RECORDS + RECORDS_NAMESPACE, NULL, 0, "The namespaces of tasks", 0},
	{"show-cgroup-events", KEY_SHOW_RECORDS + RECORDS_CGROUP, NULL, 0, "The paths of cgroups", 0},
	{"show-bpf-events", KEY_SHOW_RECORDS + RECORDS_BPF, NULL, 0, "BPF programs that come and go", 0},
	{"show-round-events", KEY_SHOW_RECORDS + RECORDS_ROUND, NULL, 0, "The ends of the recorder's rounds", 0},
	{NULL, 0, NULL, 0, "perf's text:", 2},
	{"fields", 'F', "[TYPE:]FIELD,...", 0,
	 "Print these fields as perf script does; +FIELD and -FIELD change its default list", 0},
	{"ns", KEY_NS, NULL, 0, "Give times in nanoseconds, as the other formats always do", 0},
	{"full-source-path", KEY_FULL_SOURCE_PATH, NULL, 0, "Give whole source paths, as the other formats always do",
	 0},
	{0},
};

#define NO_SCRIPTS "read the lines of --format json, or use the Python package perfanalysis"
#define NO_TRACES "instruction traces are not decoded; perf inject --itrace turns them into samples"
#define NO_GUESTS "guest samples are shown without names"
#define NO_DUMP "use --format json with the --show-*-events options"

static const struct refusal refusals[] = {
	{"script", 's', NO_SCRIPTS},
	{"gen-script", 'g', NO_SCRIPTS},
	{"list", 'l', NO_SCRIPTS},
	{"dlfilter", 0, NO_SCRIPTS},
	{"dlarg", 0, NO_SCRIPTS},
	{"list-dlfilters", 0, NO_SCRIPTS},
	{"all-cpus", 'a', "give it to perf record"},
	{"dump-raw-trace", 'D', NO_DUMP},
	{"dump-unsorted-raw-trace", 0, NO_DUMP},
	{"debug-mode", 0, "lost and misordered records are always reported"},
	{"verbose", 'v', "pfa-report --explain tells why names are missing"},
	{"Latency", 'L', "a program can read the field common_flags with pfa_event_find_field()"},
	{"itrace", 0, NO_TRACES},
	{"call-trace", 0, NO_TRACES},
	{"call-ret-trace", 0, NO_TRACES},
	{"insn-trace", 0, NO_TRACES},
	{"graph-function", 0, NO_TRACES},
	{"show-text-poke-events", 0, NO_TRACES},
	{"xed", 0, "pfa-annotate shows instructions"},
	{"max-blocks", 0, "pfa-annotate shows instructions"},
	{"addr-range", 0, "choose functions with --symbols"},
	{"per-event-dump", 0, "run once for each event, with --events and -o"},
	{"show-kernel-path", 0, "pfa-report --explain lists the files that names come from"},
	{"demangle-kernel", 0, "the kernel's names are demangled like all others"},
	{"guestmount", 0, NO_GUESTS},
	{"guestkallsyms", 0, NO_GUESTS},
	{"guestmodules", 0, NO_GUESTS},
	{"guestvmlinux", 0, NO_GUESTS},
	{"guest-code", 0, NO_GUESTS},
	{0},
};

static void check_combination(struct arguments *arguments, struct argp_state *state)
{
	if (arguments->options.format != FORMAT_TEXT && (arguments->fields.is_used || arguments->options.shows_header))
		argp_error(state, "-F and --header are for the format text");
	if (arguments->options.format == FORMAT_FIREFOX &&
	    (arguments->shown_records != 0 || arguments->last_functions || arguments->time_base != TIME_RECORDED))
		argp_error(state, "--show-*-events, --stop-bt, --reltime and --deltatime are for text and json");
	if (arguments->with_lines && arguments->fields.is_used)
		argp_error(state, "with -F, ask for lines with the field srcline");
}

static void set_time_base(struct arguments *arguments, const struct argp_state *state, enum time_base base)
{
	if (arguments->time_base != TIME_RECORDED && arguments->time_base != base)
		argp_error(state, "--reltime and --deltatime do not go together");
	arguments->time_base = base;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case KEY_SRCLINE:
		arguments->with_lines = true;
		break;
	case 'G':
		arguments->hides_stacks = true;
		break;
	case KEY_STOP_BT:
		arguments->last_functions = argument;
		break;
	case KEY_RELTIME:
	case KEY_DELTATIME:
		set_time_base(arguments, state, key == KEY_RELTIME ? TIME_SINCE_FIRST : TIME_SINCE_PREVIOUS);
		break;
	case KEY_SWITCH_ON:
		arguments->switch_on = argument;
		break;
	case KEY_SWITCH_OFF:
		arguments->switch_off = argument;
		break;
	case KEY_SHOW_ON_OFF_EVENTS:
		arguments->shows_switching_samples = true;
		break;
	case 'F':
		field_choice_parse(&arguments->fields, state, argument);
		break;
	case KEY_NS:
		arguments->has_nanoseconds = true;
		break;
	case KEY_FULL_SOURCE_PATH:
		arguments->has_full_paths = true;
		break;
	case ARGP_KEY_END:
		check_combination(arguments, state);
		break;
	default:
		if (key <= KEY_SHOW_RECORDS || key > KEY_SHOW_RECORDS + RECORDS_ROUND)
			return ARGP_ERR_UNKNOWN;
		arguments->shown_records |= (unsigned)(key - KEY_SHOW_RECORDS);
	}
	return 0;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	static const struct argp program = {
		.options = own_options,
		.parser = parse_option,
		.doc = "Prints each sample of a perf recording in time order, with its stack and branches.",
	};

	*arguments = (struct arguments){.options = {.groups = OPTIONS_INPUT | OPTIONS_STACKS | OPTIONS_HEADER,
						    .formats = FORMAT_TEXT | FORMAT_JSON | FORMAT_FIREFOX,
						    .refusals = refusals}};
	options_parse(&arguments->options, &program, arguments, argc, argv);
	if (arguments->options.format == FORMAT_FIREFOX && arguments->hides_stacks)
		arguments->options.session.max_stack = 1;
}
