/* SPDX-License-Identifier: MIT */
/* The options that pfa-report shares with perf report. */
#include "running.h"
#include "support/specimen.h"

#include <string.h>

#define SELF REPORT "-q --no-children "

/* Two processes, at 5, 6, 7 and 8 microseconds, and then a sample without a name. */
static void save_processes(void)
{
	struct recorder recorder = {0};

	skip_without_programs();
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CPU);
	add_exec(&recorder, 10, "app");
	add_functions(&recorder, 10, "main parse map<a,b> a;b");
	add_fork(&recorder, 10, 20, 20);
	add_comm(&recorder, 20, 20, "helper");
	add_calls(&recorder, 10, "012", 40);
	add_calls(&recorder, 10, "02", 10);
	recorder.cpu = 3;
	add_calls(&recorder, 20, "03", 30);
	add_calls(&recorder, 20, "01", 15);
	add_calls(&recorder, 20, "09", 5);
	save(&recorder);
}

static const struct {
	const char *arguments, *output;
} reports[] = {
	{"-s sym", "  50.00%         2  map<a,b>\n  30.00%         1  a;b\n  15.00%         1  parse\n"
		   "   5.00%         1  [unknown]\n"},
	{"-F period,sym -t , --percent-limit 10", "50,map<a.b>\n30,a;b\n15,parse\n"},
	{"-F sym,overhead -t ' | ' -U", "a;b | 31.58%\nmap<a,b> | 52.63%\nparse | 15.79%\n"},
	{"-F sample -s comm -t :", "2:app\n3:helper\n"},
	{"-F comm -n --show-total-period -t :", "app:2:50\nhelper:3:50\n"},
	{"-F +period -s cpu -t :", "50.00%:2:50:0\n50.00%:3:50:3\n"},
	{"-s +cpu -t : --symbol-filter pars", "15.00%:1:helper:perf-10.map:parse:3\n"},
	{"-s overhead,sym -t : --percent-limit 15", "50.00%:2:map<a,b>\n30.00%:1:a;b\n15.00%:1:parse\n"},
	{"-s sym,overhead -t : --percent-limit 15", "30.00%:1:a;b\n50.00%:2:map<a,b>\n15.00%:1:parse\n"},
	{"-F overhead,sym,comm -w 7,5,4 --percent-limit 50", " 50.00%  ma...  app \n"},
	{"-F period,time -s time -t : --time-quantum 2us", "40:0.000004\n40:0.000006\n20:0.000008\n"},
	{"-F period,comm -s comm -t : -p ^pa", "40:app:parse\n10:app:[other]\n15:helper:parse\n35:helper:[other]\n"},
	{"-F overhead,sample -s comm -t : -p ^pa -x", "72.73%:1:app:parse\n27.27%:1:helper:parse\n"},
	{"-F period,comm -t : -C 1-3", "50:helper\n"},
	{"-F overhead,comm -t : -c app --percentage absolute", "50.00%:app\n"},
	{"-F period,comm -t : -d perf-10.map -S parse,main", "15:helper\n"},
	{"-F period,comm -t : --time 50%/2", "50:helper\n"},
	{"-F period,sym -t : --time 0%-10%,60%-80%", "40:map<a,b>\n15:parse\n"},
	{"-H -s comm,sym --percent-limit 10", "  50.00%         2  app\n  50.00%         2    map<a,b>\n"
					      "  50.00%         3  helper\n  30.00%         1    a;b\n"
					      "  15.00%         1    parse\n"},
	{"-F sym -g folded --symbol-filter ,", "map<a,b>\n40.00% map<a,b>;parse;main\n10.00% map<a,b>;main\n"},
	{"-F sym -g folded,0,1,count -G --symbol-filter ,", "map<a,b>\n1 main;parse;map<a,b>\n"},
	{"-F sym -g folded,period --symbol-filter ';'", "a;b\n30 a\\x3bb;main\n"},
	{"-F sym -g flat,20 --symbol-filter ,",
	 "map<a,b>\n            40.00%\n                map<a,b>\n                parse\n                main\n\n"},
	{"-F sym -g fractal --symbol-filter ,", "map<a,b>\n            map<a,b>\n            |- 80.00% parse\n"
						"            |  main\n            `- 20.00% main\n\n"},
	{"-F sym -g graph,0,1,period --symbol-filter ,",
	 "map<a,b>\n            map<a,b>\n            `- 40 parse\n               main\n\n"},
	{"-F sym -G --symbol-filter ,", "map<a,b>\n            main\n            |- 40.00% parse\n"
					"            |  map<a,b>\n            `- 10.00% map<a,b>\n\n"},
	{"-F sym -G -g none --symbol-filter ,", "map<a,b>\n"},
	{"-F overhead,sym --color always --percent-limit 50", "\033[1;31m  50.00%\033[0m  map<a,b>\n"},
};

START_TEST(options_shape_the_table)
{
	save_processes();
	ck_assert_str_eq(shell(SELF "%s 2>&1", reports[_i].arguments), reports[_i].output);
}
END_TEST

START_TEST(headings_follow_the_options)
{
	save_processes();
	assert_contains(shell(REPORT "-H 2>&1"), "\n\nOverhead   Samples  Command / Object / Symbol\n");
	assert_contains(
		shell(REPORT "-t , --show-total-period -s sym -U"),
		"# cpu-clock: 4 samples, period 95\n# The filters left out 1 more. Percentages are of the 95.00% "
		"that remains.\n# Children,Self,Samples,Period,Symbol\n100.00%,0.00%,0,0,main\n");
	assert_contains(shell(REPORT "-F overhead_children,sym 2>&1"), "Children  Symbol\n 100.00%  main\n");
	assert_contains(shell(REPORT "-s comm,overhead,sym -t : 2>&1"), "Symbol\n50.00%:50.00%:2:app:map<a,b>\n");
	assert_contains(shell(REPORT "-s sym,overhead --format json 2>&1"), "\"rows\":[{\"symbol\":\"a;b\"");
	assert_contains(shell(REPORT "--header 2>&1"), "# ========\n#\ncpu-clock: 5 samples");

	const char *header = shell(REPORT "--header-only -i - <pipe.data 2>&1");

	assert_contains(header, "# event : name = cpu-clock");
	ck_assert_ptr_null(strstr(header, "Overhead"));
}
END_TEST

START_TEST(a_group_stands_side_by_side)
{
	struct recorder recorder = {0};
	const struct perf_event_attr attr = {.sample_type = USUAL_FIELDS, .sample_id_all = 1, .sample_period = 1};
	const char *const names[] = {"cycles", "misses", "faults"};

	skip_without_programs();
	for (size_t i = 0; i < LENGTH_OF(names); i++)
		add_event(&recorder, names[i], attr);
	if (_i == 1)
		add_group(&recorder, "pair", 0, 2);
	add_functions(&recorder, 10, "a b");
	for (size_t i = 0; i < LENGTH_OF(names); i++)
		add_sample(&recorder,
			   (struct test_sample){.event = i, .pid = 10, .ip = FUNCTION(i % 2), .period = i + 1});
	save(&recorder);
	ck_assert_str_eq(shell(SELF "--group -F period,sym -t ,"),
			 _i == 0 ? "1 0 3,a\n0 2 0,b\n" : "1 0,a\n0 2,b\n\n3,a\n");
	assert_contains(shell(SELF "--group-sort-idx 1 -F period,sym -t ,"), _i == 0 ? "0 2 0,b\n1 " : "0 2,b\n1 ");
	assert_contains(shell(REPORT "--group"), "[0] cycles: 1 samples, period 1\n[1] misses: 1 samples, period 2\n");
	assert_contains(shell(REPORT "--group"), "\nOverhead[0] Overhead[1] ");
	ck_assert_str_eq(shell(SELF "--group --no-group -F period,sym -t ,"), "1,a\n\n2,b\n\n3,a\n");
}
END_TEST

START_TEST(nothing_is_accepted_and_ignored)
{
	static const char *const cases[][2] = {
		{"-H --format json", "--hierarchy is for tables in the format text"},
		{"--header --format svg", "--header is for"},
		{"-F sym --format folded", "--fields is for tables in the formats text and json"},
		{"-g flat --format json", "for the format text"},
		{"-H --children", "does not go with"},
		{"-F overhead_children --no-children", "do not go together"},
		{"-t , -w 3", "do not go together"},
		{"-t .", "cannot be empty or hold"},
		{"-s dso --symbol-filter x", "needs the key symbol"},
		{"-s overhead_sys", "sort by dso"},
		{"-F nonsense", "no key 'nonsense'"},
		{"-s ,", "needs a key"},
		{"-g branch", "use -b"},
		{"-g sideways", "not 'sideways'"},
		{"--time 50%/3", "no slice 3"},
	};

	save_processes();
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		assert_outcome(format(REPORT "%s", cases[i][0]), 2, cases[i][1]);
}
END_TEST

START_TEST(a_block_can_start_at_offset_zero)
{
	const struct test_branch branches[] = {{0x1010, 0x1040, 5 << 4, 0}, {0x1050, 0x1000, 0, 0}};
	struct recorder recorder = {0};

	skip_without_programs();
	add_usual_event(&recorder, PERF_SAMPLE_BRANCH_STACK);
	recorder.events[0].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	add_map(&recorder, 10, 0x1000, 0x1000, 0, "/raw");
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = 0x1044, .branches = branches, .branch_count = 2});
	save(&recorder);
	assert_contains(shell(REPORT "-q --total-cycles"), "  0x0-0x10\n");
	assert_contains(shell(REPORT "-q --total-cycles --format json"),
			"\"block\":{\"start\":\"0x0\",\"end\":\"0x10\"}");
}
END_TEST

START_TEST(every_key_is_printed_under_its_name)
{
	struct recorder recorder = {0};
	const char *key;

	skip_without_programs();
	record_specimen(&recorder);
	save(&recorder);
	shell("cp \"$BUILD_ROOT/tests/support/specimen.elf\" specimen.so");
	for (size_t i = 0; (key = pfa_known_key_name(i)); i++)
		assert_contains(shell(SELF "-s %s --format json", key), format("\"rows\":[{\"%s\":", key));
	assert_contains(shell(SELF "-g srcline"), " specimen.c:");
	assert_contains(shell(SELF "-g address --full-source-path"), "/specimen.c:");
	assert_contains(shell(SELF "-g address --format json"), "\",\"address\":\"0x");
}
END_TEST

START_TEST(mem_mode_weighs_accesses_by_latency)
{
	struct recorder recorder = {0};

	save_processes();
	assert_outcome(REPORT "--mem-mode", 1, "no data addresses");
	assert_outcome(REPORT "--mem-mode -b", 2, "do not go with");
	assert_outcome(REPORT "-p '('", 2, "not a regular expression");
	assert_outcome(REPORT "--time-quantum 1ms", 2, "needs the key time");
	assert_outcome(REPORT "-s time --time-quantum 0ms", 2, "not a length of time");
	add_usual_event(&recorder, PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT);
	add_functions(&recorder, 10, "main load");
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = FUNCTION(0), .period = 9, .other = 25 - 14});
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = FUNCTION(1), .period = 1, .other = 75 - 14});
	save(&recorder);
	assert_contains(shell(SELF "--mem-mode -t :"), "75.00%:1:75:[unknown]:load:perf-10.map:");
	assert_outcome(REPORT "-s parent", 1, "no stacks");
}
END_TEST

START_TEST(page_faults_name_the_variables_that_they_touch)
{
	skip_without_programs();
	skip_without_program("perf");
	skip_without_perf_events();
	write_text("touch.c", "static volatile char table[64 << 12];\n"
			      "int main(void) { for (int i = 0; i < 64; i++) table[i << 12] = 1; }\n");
	shell("gcc touch.c -o touch && perf record -q -N -o perf.data -e page-faults:u -c 1 -d ./touch");
	assert_contains(shell(PROGRAMS "pfa-report -q -F sym,symbol_daddr,dso_daddr -t :"), "main:table:touch\n");
}
END_TEST

START_TEST(a_field_of_a_tracepoint_is_a_key)
{
	struct recorder recorder = {0};
	struct bytes raw = {0};

	skip_without_programs();
	put_u32(&raw, (uint32_t)-7);
	add_tracepoint(&recorder, "test:step", "\tfield:int change;\toffset:0;\tsize:4;\tsigned:1;\n", 0);
	add_sample(&recorder, (struct test_sample){.pid = 10, .raw = &raw});
	free(raw.items);
	save(&recorder);
	assert_contains(shell(REPORT "-s change -t ,"), "# Overhead,Samples,change\n100.00%,1,-7\n");
	assert_contains(shell(REPORT "-s change --format json -i - <pipe.data"), "[{\"change\":-7,\"samples\":1,");
	assert_outcome(REPORT "-s chance", 2, "the fields change");
}
END_TEST

/* script(1) gives the program a terminal. */
START_TEST(a_terminal_gets_a_pager_and_colours)
{
	static const struct {
		const char *environment, *arguments;
		bool pages, colours;
	} cases[] = {
		{"", "", true, true},
		{"NO_COLOR=1", "", true, false},
		{"NO_COLOR=1", "--color always", true, true},
		{"", "--no-pager --color never", false, false},
		{"TERM=dumb", "", false, false},
		{"", "--format json", false, false},
	};

	save_processes();
	skip_without_program("script");

	const char *output = shell("env -u NO_COLOR -u PERF_PAGER SHELL=/bin/sh TERM=xterm PAGER='sed s/^/paged:/' %s "
				   "script -qec '" REPORT "%s' /dev/null </dev/null",
				   cases[_i].environment, cases[_i].arguments);

	assert_contains(output, "map<a,b>");
	ck_assert_int_eq(strstr(output, "paged:") != NULL, cases[_i].pages);
	ck_assert_int_eq(strstr(output, "\033[1;31m") != NULL, cases[_i].colours);
}
END_TEST

/* Without the marks of user and kernel code, which differ, and without padding. */
#define PLAINLY " | sed -E '/^$/d; s/\\[[.k]\\] ?//; s/ +/ /g; s/ *, */,/g; s/^ | $//g'"

/* The functions of libc have aliases, and perf drops the column of a filter with one value. */
#define OWN_CODE "-d workload,x "

START_TEST(perf_gives_the_same_rows)
{
	static const char *const cases[] = {
		OWN_CODE "--group -F overhead,sample,period,sym -t , -g none",
		OWN_CODE "--group -F sample,comm -s dso -g none",
		OWN_CODE "--group -F sample,sym -g none -S sift_down,make_word",
		OWN_CODE "--no-group -F sample,sym -g none -c workload,x -C 0-$(($(nproc --all) - 1))",
		OWN_CODE "--no-group -F sample,sym -g none --time 0%-10%,50%-75%",
		OWN_CODE "--no-group -F sample,sym -g none --time 25%/2",
		"--group --hierarchy -n -g none --percent-limit 15",
		/* The caller of main is in libc. If it has no name, perf prints its address and we its object. */
		OWN_CODE "--no-group -s sym -n -g folded,0,count --max-stack 2 | "
			 "sed -E 's/;(0x[0-9a-f]+|\\[unknown\\] in .*)$/;?/'",
		/* The frames outside main are in libc. */
		OWN_CODE "--no-group -s sym -n -g folded,0,period -G | "
			 "sed -E 's/^([0-9]+) (.*;main|[^;]*;)/\\1 /'",
	};

	skip_without_programs();
	skip_without_perf_events();
	skip_without_program("perf");
	/* A stray sample in a PLT stub would get names and callers that depend on perf's version. */
	shell("cc -O0 -fno-plt \"$SOURCE_ROOT/examples/workload.c\" -o workload");
	/* With build ids in its maps, which is now the default, perf notes no first and last time for percentages. */
	shell("perf record -q --no-buildid-cache --no-bpf-event --no-buildid-mmap --sample-cpu -g "
	      "-e '{cpu-clock:u,task-clock:u}' ./workload 5 >/dev/null");
	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		const char *options =
			format("-q --no-children --no-inline --percentage relative %s" PLAINLY " | sort", cases[i]);
		const char *ours = format("%s", shell(PROGRAMS "pfa-report %s", options));
		const char *theirs = shell("perf report --stdio 2>/dev/null %s", options);

		ck_assert_msg(*ours && strcmp(ours, theirs) == 0, "%s gives\n%.900s\nand in perf\n%.900s", cases[i],
			      ours, theirs);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, options_shape_the_table, 0, LENGTH_OF(reports));
	tcase_add_test(tests, headings_follow_the_options);
	tcase_add_loop_test(tests, a_group_stands_side_by_side, 0, 2);
	tcase_add_test(tests, nothing_is_accepted_and_ignored);
	tcase_add_test(tests, a_block_can_start_at_offset_zero);
	tcase_add_test(tests, every_key_is_printed_under_its_name);
	tcase_add_test(tests, mem_mode_weighs_accesses_by_latency);
	tcase_add_test(tests, page_faults_name_the_variables_that_they_touch);
	tcase_add_test(tests, a_field_of_a_tracepoint_is_a_key);
	tcase_add_loop_test(tests, a_terminal_gets_a_pager_and_colours, 0, 6);
	tcase_add_test(tests, perf_gives_the_same_rows);
}
