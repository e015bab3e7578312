/* SPDX-License-Identifier: MIT */
/* pfa-script -F, beside the installed perf and on recordings of other hardware. */
#include "support/sessions.h"

#include <string.h>
#include <unistd.h>

#define SCRIPT "\"$BUILD_ROOT\"/examples/pfa-script -q "

static void save(struct recorder *recorder)
{
	write_file("perf.data", as_file(recorder)->items, as_file(recorder)->count);
	recorder_exit(recorder);
}

/* We keep the columns of perf 6.1. Later releases have wider ones, and name an unknown memory level only once. */
static bool is_our_perf(void)
{
	skip_without_program("perf");
	return strncmp(shell("perf version"), "perf version 6.1.", 17) == 0;
}

static void assert_as_perf(const char *options)
{
	shell(SCRIPT "%s >ours", options);
	shell("perf script -i perf.data --no-inline 2>/dev/null %s >theirs", options);
	ck_assert_msg(*shell("head -1 theirs"), "%s: perf prints nothing", options);

	const char *difference =
		shell("%s | head -20",
		      is_our_perf() ? "diff ours theirs" : "sed 's,LVL N/A or N/A,LVL N/A,' ours | diff -w - theirs");

	ck_assert_msg(!*difference, "%s:\n%.3000s", options, difference);
}

static void record(const char *options)
{
	skip_without_program("perf");
	skip_without_perf_events();
	write_text("app.c", "char table[1 << 20];\n"
			    "void touch(void) { for (int i = 0; i < 1 << 20; i += 4096) table[i] = 1; }\n"
			    "void spin(void) { for (volatile long i = 0; i < 10000000; i++); }\n"
			    "void middle(void) { spin(); touch(); }\n"
			    "int main(void) { middle(); spin(); return 0; }\n");
	shell("cc -g -O0 app.c -o app && perf record -q -N --no-bpf-event -o perf.data %s ./app", options);
}

START_TEST(real_samples_are_printed_as_perf_prints_them)
{
	static const struct {
		const char *recorded, *printed[8];
	} cases[] = {
		{"-e cpu-clock:u -k monotonic --sample-cpu",
		 {"-F +pid", "-F +misc,+tod --ns", "-F -sym,-symoff,-period", "-F pid,ip,srcline", "-F time --reltime",
		  "-F time --deltatime --ns", "-F ip,srcline --full-source-path"}},
		{"-e cpu-clock:u -g",
		 {"-F +pid --stop-bt main", "-F comm,ip,sym --max-stack 2", "-F +pid -G", "-F comm,period"}},
		{"-e cpu-clock:u --call-graph dwarf", {"-F +pid --stop-bt main", "-F ip,uregs -G"}},
		{"-e page-faults:u -c 10 -d --data-page-size --code-page-size",
		 {"-F +addr,+data_src,+data_page_size,+code_page_size", "-F addr,sym,dso,ip"}},
		{"-e cpu-clock:u,page-faults/call-graph=fp,period=10/u",
		 {"-F +pid --stop-bt main", "-F sw:comm,event", "-F event,time -F hw:ip"}},
	};

	record(cases[_i].recorded);
	for (const char *const *options = cases[_i].printed; *options; options++)
		assert_as_perf(format("%s --symbols spin,touch", *options));
}
END_TEST

#define ALL_RECORDS                                                                                                    \
	"--show-task-events --show-mmap-events --show-switch-events --show-lost-events "                               \
	"--show-namespace-events --show-cgroup-events"

START_TEST(real_records_are_printed_as_perf_prints_them)
{
	record(_i == 0 ? "-e cpu-clock:u --switch-events sh -c 'sleep 0.01; $0'"
		       : "-e cpu-clock:u -d --sample-cpu --buildid-mmap");
	assert_as_perf("-F comm,pid,tid,time,misc " ALL_RECORDS);
	assert_as_perf("-F ip --show-mmap-events");
}
END_TEST

START_TEST(records_that_need_privileges_are_too)
{
	struct recorder recorder = {.swapped = _i};

	add_usual_event(&recorder, PERF_SAMPLE_CPU);
	add_exec(&recorder, 10, "app");
	add_fork(&recorder, 10, 10, 11);
	add_switch(&recorder, 10, 11, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 123456);
	add_switch(&recorder, 10, 11, 0, 7);
	add_hit(&recorder, 10, 1);
	add_exit(&recorder, 10, 11);
	save(&recorder);
	if (_i == 0)
		assert_as_perf("-F comm,tid,cpu,misc " ALL_RECORDS);
	assert_contains(shell(SCRIPT "-F comm,tid,cpu,misc " ALL_RECORDS),
			"app    11 [000] Sp    PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid: 123456/123456\n");
}
END_TEST

START_TEST(real_tracepoints_are_printed_as_perf_prints_them)
{
	skip_without_perf_events();
	skip_unless(access("/sys/kernel/tracing/events/sched/sched_switch/format", R_OK) == 0,
		    "tracefs is not readable");
	record("-e 'sched:sched_process_*,sched:sched_stat_runtime,sched:sched_switch,raw_syscalls:*' sh -c 'sleep "
	       "0.01; $0'");
	assert_as_perf("-F comm,event,trace");
}
END_TEST

/* The text of a sample with these fields, or "small=-2 ..." if the format is not understood. */
static const char *trace_text(const char *print_format)
{
	struct recorder recorder = {0};
	struct bytes raw = {0};

	add_tracepoint(&recorder, "a:b",
		       format("\tfield:short small;\toffset:0;\tsize:2;\tsigned:1;\n"
			      "\tfield:u16 bits;\toffset:2;\tsize:2;\tsigned:0;\n"
			      "\tfield:char name[4];\toffset:4;\tsize:4;\tsigned:0;\n"
			      "\tfield:u8 ip[4];\toffset:8;\tsize:4;\tsigned:0;\n\nprint fmt: %s\n",
			      print_format),
		       0);
	put_u16(&raw, (uint16_t)-2);
	put_u16(&raw, 0x15);
	put_bytes(&raw, "a\033cd\177\0\0\1", 8);
	add_sample(&recorder, (struct test_sample){.pid = 10, .raw = &raw});
	free(raw.items);
	save(&recorder);
	return shell(SCRIPT "-F trace");
}

#define PLAIN_FIELDS "small=-2 bits=21 name=a\\x1bcd ip=[127,0,0,1]"

START_TEST(print_formats_are_evaluated_as_c)
{
	static const struct {
		const char *format, *text;
	} cases[] = {
		{"\"%d %hu %04d|%-5x|%#o %3s %.1s%% %c\" \"!\\n\", REC->small, REC->small, REC->small, REC->bits, 8, "
		 "\"x\", REC->name, 'z'",
		 "-2 65534 -002|15   |010   x a% z!"},
		{"\"%d %d %lu %d\", 1 + 2 * 3 << 1 | 1, (REC)->small < 0 ? -7 / 2 : 1, (u8)REC->small, !REC->ip[1] && "
		 "~0",
		 "15 -3 254 1"},
		{"\"%s %s %s\", __print_flags(REC->bits, \"|\", {1, \"A\"}, {NAME, \"B\"}, {(gfp_t)(1UL << 2), "
		 "\"C\"}), "
		 "__print_symbolic(REC->bits, {21, \"yes\"}), __print_symbolic(3, {21, \"yes\"})",
		 "A|C|0x10 yes 0x3"},
		{"\"%pI4 %p %ps %s\", REC->ip, (void *)0, (void *)REC->bits, REC->name",
		 "127.0.0.1 (nil) 0x15 a\\x1bcd"},
		{"\"%ld\", (1 << 63) / -1", "-9223372036854775808"},
		{"\"%d\", 1 / (REC->bits - 21)", PLAIN_FIELDS},
		{"\"%d %d\", REC->ip[4]", PLAIN_FIELDS},
		{"\"%n%s\", 1", PLAIN_FIELDS},
		{"\"%999999999999d\", 1", PLAIN_FIELDS},
		{"\"%s\", __print_hex(REC->ip, 4)", PLAIN_FIELDS},
	};

	ck_assert_str_eq(trace_text(cases[_i].format), format("%s\n", cases[_i].text));
}
END_TEST

START_TEST(deep_print_formats_do_not_overflow_the_stack)
{
	static const char *const pieces[] = {"(", "1?1:", "REC->bits+"};
	const char *repeated = pieces[_i];

	while (strlen(repeated) < 50000)
		repeated = format("%s%s", repeated, repeated);
	ck_assert_str_eq(trace_text(format("\"%%d\", %s1", repeated)), PLAIN_FIELDS "\n");
}
END_TEST

/* Each table yields 80,000 bytes, of which the precision keeps one. */
START_TEST(text_that_is_cut_off_counts_towards_the_limit)
{
	const char *table = format(", __print_flags(31, \"%20000s\", {1, \"A\"}, {2, \"\"}, {4, \"\"}, {8, \"\"})", "");

	ck_assert_str_eq(trace_text(format("\"%%.1s%%.1s\"%s%s", table, table)), "AA\n");
	ck_assert_str_eq(trace_text(format("\"%%.1s%%.1s%%.1s%%.1s\"%s%s%s%s", table, table, table, table)),
			 PLAIN_FIELDS "\n");
}
END_TEST

/* Only simulated hardware is at hand, so each bit of a data source and of a branch's flags gets random values. */
START_TEST(hardware_fields_are_spelt_as_perf_spells_them)
{
	struct recorder recorder = {0};
	uint64_t seed = 1;

	add_usual_event(&recorder,
			PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_BRANCH_STACK);
	add_exec(&recorder, 10, "app");
	add_map(&recorder, 10, 0x1000, 0x1000, 0x3000, "/gone");
	for (int i = 0; i < 300; i++) {
		const uint64_t dense = next_random(&seed), sparse = dense & dense >> 21 & next_random(&seed);
		const uint64_t flags = (next_random(&seed) & 0xffffc) | (uint64_t)(i % 3) | (uint64_t)(i % 13) << 20;
		const struct test_branch branch = {0x1010, 0x1800, flags, 0};

		add_sample(&recorder, (struct test_sample){.pid = 10,
							   .ip = 0x1000,
							   .other = sparse & 0x7ffffffffff,
							   .branches = &branch,
							   .branch_count = 1});
	}
	save(&recorder);
	assert_as_perf("-F addr,weight");
	/* Later releases have more words for these. */
	if (is_our_perf()) {
		/* perf cuts this field short, and we do not. */
		assert_as_perf("-F data_src | cut -c 1-99 | sed 's/ *$//'");
		assert_as_perf("-F brstack");
		assert_as_perf("-F ip,brstackoff,dso");
	}
}
END_TEST

static void save_two_events(const char *perf_version)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_usual_event(&recorder, 0);
	recorder.events[1].name = "on";
	put_string(section(&recorder, SECTION_VERSION), perf_version);
	add_exec(&recorder, 10, "a\nb");
	add_map(&recorder, 10, 0x1000, 0x1000, 0x3000, "/gone");
	for (size_t i = 0; i < 5; i++)
		add_sample(&recorder, (struct test_sample){.event = i % 2, .pid = 10, .ip = 0x1008, CHAIN(0x1008)});
	save(&recorder);
}

START_TEST(stacks_have_the_addresses_of_the_perf_that_recorded)
{
	save_two_events(_i == 0 ? "6.1.3" : "6.12.0");
	ck_assert_str_eq(shell(SCRIPT "-F comm,ip,dso --time ,0.000004"),
			 format("a\\x0ab \n\t            %s (/gone)\n\n          a\\x0ab              1008 (/gone)\n",
				_i == 0 ? "3008" : "1008"));
}
END_TEST

START_TEST(an_event_switches_samples_on_and_off)
{
	save_two_events("6.1");
	ck_assert_str_eq(shell(SCRIPT "-F time,event --switch-on on --switch-off on"), "    0.000005: cpu-clock: \n");
	ck_assert_str_eq(shell(SCRIPT "-F time --switch-off on --show-on-off-events | xargs"), "0.000003: 0.000004:\n");
}
END_TEST

START_TEST(what_cannot_be_printed_is_refused_with_advice)
{
	static const struct {
		const char *options;
		int status;
		const char *message;
	} cases[] = {
		{"-F comm,nonsense", 2, "there is no field 'nonsense'"},
		{"-F +insn", 2, "pfa-annotate shows instructions"},
		{"-F comm,+tid", 2, "either a whole list, or fields with + and -"},
		{"-F sw:trace", 2, "only tracepoints"},
		{"-F comm --format json", 2, "are for the format text"},
		{"-s x.py", 2, "perf's --script is not available: read the lines of --format json"},
		{"--itrace=i100", 2, "perf inject --itrace"},
		{"-F +brstack", 1, "needs a recording made with perf record -b"},
		{"-F tod", 1, "perf record -k"},
		{"--switch-on absent", 1, "no event 'absent'"},
	};
	int status;

	save_two_events("6.1");
	assert_contains(shell_status(&status, SCRIPT "%s 2>&1", cases[_i].options), cases[_i].message);
	ck_assert_int_eq(status, cases[_i].status);
}
END_TEST

START_TEST(a_pipe_has_a_header_too)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	put_string(section(&recorder, SECTION_HOSTNAME), "far");
	add_hit(&recorder, 10, 1);
	write_file("pipe.data", as_pipe(&recorder)->items, as_pipe(&recorder)->count);
	save(&recorder);
	for (const char *const *input = (const char *[]){"perf.data", "- <pipe.data", NULL}; *input; input++) {
		ck_assert_str_eq(shell(SCRIPT "-F tid --header -i %s | grep 'far\\|^ '", *input),
				 "# hostname : far\n   10 \n");
		ck_assert_str_eq(shell(SCRIPT "-F tid --header-only -i %s | grep 'far\\|^ '", *input),
				 "# hostname : far\n");
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, real_samples_are_printed_as_perf_prints_them, 0, 5);
	tcase_add_loop_test(tests, real_records_are_printed_as_perf_prints_them, 0, 2);
	tcase_add_loop_test(tests, records_that_need_privileges_are_too, 0, 2);
	tcase_add_test(tests, real_tracepoints_are_printed_as_perf_prints_them);
	tcase_add_loop_test(tests, print_formats_are_evaluated_as_c, 0, 10);
	tcase_add_loop_test(tests, deep_print_formats_do_not_overflow_the_stack, 0, 3);
	tcase_add_test(tests, text_that_is_cut_off_counts_towards_the_limit);
	tcase_add_test(tests, hardware_fields_are_spelt_as_perf_spells_them);
	tcase_add_loop_test(tests, stacks_have_the_addresses_of_the_perf_that_recorded, 0, 2);
	tcase_add_test(tests, an_event_switches_samples_on_and_off);
	tcase_add_loop_test(tests, what_cannot_be_printed_is_refused_with_advice, 0, 10);
	tcase_add_test(tests, a_pipe_has_a_header_too);
}
