/* SPDX-License-Identifier: MIT */
/* Timelines, read back with the JSON library. .ci/firefox gives one of them to the profiler's own parser. */
#include "unit/programs/running.h"

#include <string.h>
#include <yajl/yajl_tree.h>

#define IN_MIDDLE .ip = FUNCTION(1), CHAIN(PERF_CONTEXT_USER, FUNCTION(1), FUNCTION(0) + 1)

static struct recorder recorder;
static yajl_val profile;

static pfa_status collect(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)failure;
	put_bytes(user, bytes, size);
	return PFA_OK;
}

static void parse(const char *text)
{
	char problem[256];

	profile = yajl_tree_parse(text, problem, sizeof problem);
	ck_assert_msg(profile, "%s", problem);
}

/* The profile of the recorder. The export comes after the session is put. */
static const char *export_all(void)
{
	pfa_session_options options = *test_options();
	struct bytes out = {0};
	const pfa_record *record;
	pfa_timeline *timeline;

	options.flags = PFA_SESSION_OFF_CPU;

	pfa_session *session = open_bytes(as_file(&recorder), &options);

	assert_ok(pfa_timeline_new(session, NULL, &timeline, &error));
	while (pfa_session_next_record(session, &record, &error) == PFA_OK)
		assert_ok(pfa_timeline_add_record(timeline, record, &error));
	pfa_session_put(session);
	assert_ok(pfa_timeline_export(timeline, PFA_EXPORT_FIREFOX, NULL, collect, &out, &error));
	pfa_timeline_put(timeline);
	recorder_exit(&recorder);

	const char *text = format("%.*s", (int)out.count, (const char *)out.items);

	free(out.items);
	return text;
}

static void convert(void)
{
	parse(export_all());
}

/* The value at a path such as "threads.0.name". */
static yajl_val at(const char *path)
{
	yajl_val value = profile;

	for (const char *step = path; *step; step += strcspn(step, "."), step += *step == '.') {
		const char *key = format("%.*s", (int)strcspn(step, "."), step);
		const size_t index = strtoul(key, NULL, 10);

		if (YAJL_IS_ARRAY(value))
			value = index < value->u.array.len ? value->u.array.values[index] : NULL;
		else
			value = yajl_tree_get(value, (const char *[]){key, NULL}, yajl_t_any);
		ck_assert_msg(value, "there is no %s", path);
	}
	return value;
}

/* Lists get spaces between their items. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *text_of(yajl_val value)
{
	const char *text = "";

	if (!YAJL_IS_ARRAY(value))
		return YAJL_IS_STRING(value)   ? value->u.string
		       : YAJL_IS_NUMBER(value) ? value->u.number.r
		       : YAJL_IS_NULL(value)   ? "null"
		       : YAJL_IS_TRUE(value)   ? "true"
					       : "false";
	for (size_t i = 0; i < value->u.array.len; i++)
		text = format("%s%s%s", text, i > 0 ? " " : "", text_of(value->u.array.values[i]));
	return text;
}

#define TEXT(...) text_of(at(format(__VA_ARGS__)))
#define STRING(...) TEXT("shared.stringArray.%s", TEXT(__VA_ARGS__))

/* Leaf first, as "name/Category", with ":LINE" and a ">" for each level of inlining if there are any. */
static const char *stack_at(const char *index)
{
	const char *text = "";

	for (; strcmp(index, "null") != 0; index = TEXT("shared.stackTable.prefix.%s", index)) {
		const char *frame = TEXT("shared.stackTable.frame.%s", index),
			   *line = TEXT("shared.frameTable.line.%s", frame);

		text = format("%s%s%.*s%s/%s%s", text, *text ? " " : "",
			      (int)strtol(TEXT("shared.frameTable.inlineDepth.%s", frame), NULL, 10), ">>>>",
			      STRING("shared.funcTable.name.%s", TEXT("shared.frameTable.func.%s", frame)),
			      TEXT("meta.categories.%s.name", TEXT("shared.frameTable.category.%s", frame)),
			      strcmp(line, "null") != 0 ? format(":%s", line) : "");
	}
	return text;
}

static void check_columns(yajl_val table)
{
	const long long length =
		YAJL_GET_INTEGER(yajl_tree_get(table, (const char *[]){"length", NULL}, yajl_t_number));

	for (size_t i = 0; i < table->u.object.len; i++) {
		if (YAJL_IS_ARRAY(table->u.object.values[i]))
			ck_assert_int_eq((long long)table->u.object.values[i]->u.array.len, length);
	}
}

/* Every column of a table has the table's length. */
static void finish(void)
{
	for (size_t i = 0; i < at("shared")->u.object.len; i++) {
		if (YAJL_IS_OBJECT(at("shared")->u.object.values[i]))
			check_columns(at("shared")->u.object.values[i]);
	}
	for (size_t i = 0; i < at("threads")->u.array.len; i++) {
		check_columns(at(format("threads.%zu.samples", i)));
		check_columns(at(format("threads.%zu.markers", i)));
	}
	yajl_tree_free(profile);
}

static void go_to(uint64_t milliseconds)
{
	recorder.time = (100 + milliseconds) * MILLISECOND;
}

static void add_clock(void)
{
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	recorder.events[0].attr.freq = 0;
	recorder.events[0].attr.sample_period = MILLISECOND;
	recorder.events[0].attr.context_switch = 1;
}

static void record_everything(void)
{
	struct bytes raw = {0};

	add_clock();
	add_tracepoint(&recorder, "sched:sched_switch",
		       "\tfield:pid_t prev_pid;\toffset:0;\tsize:4;\tsigned:1;\n"
		       "\tfield:int prev_state;\toffset:4;\tsize:4;\tsigned:1;\n"
		       "\tfield:u64 type;\toffset:8;\tsize:8;\tsigned:0;\n",
		       PERF_SAMPLE_CALLCHAIN);
	add_exec(&recorder, 10, "app");
	add_functions(&recorder, 10, "main middle");
	add_kernel_symbol(&recorder, TEST_KERNEL_TEXT, 0x1000, "bpf_prog", false);
	go_to(0);
	add_sample(&recorder, (struct test_sample){.pid = 10, .period = MILLISECOND, IN_MIDDLE});
	put_u32(&raw, 10);
	put_u32(&raw, 1);
	put_u64(&raw, UINT64_MAX);
	go_to(1);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 10, .raw = &raw, IN_MIDDLE});
	free(raw.items);
	go_to(1);
	add_switch(&recorder, 10, 10, PERF_RECORD_MISC_SWITCH_OUT, -1);
	for (uint64_t time = 2; time <= 3; time++) {
		go_to(time);
		add_fork(&recorder, 10, 20, 20);
		add_comm(&recorder, 20, 20, "child");
		recorder.time += MILLISECOND / 4 - 2000;
		add_exit(&recorder, 20, 20);
	}
	go_to(4);
	add_fork(&recorder, 10, 10, 11);
	go_to(5);
	add_switch(&recorder, 10, 10, 0, -1);
	go_to(6);
	add_sample(&recorder,
		   (struct test_sample){.pid = 10,
					.period = MILLISECOND,
					.ip = TEST_KERNEL_TEXT,
					CHAIN(PERF_CONTEXT_KERNEL, TEST_KERNEL_TEXT, PERF_CONTEXT_USER, FUNCTION(0))});
}

START_TEST(threads_have_their_processes_and_lifetimes)
{
	static const char *const keys[] = {"name",
					   "pid",
					   "tid",
					   "isMainThread",
					   "processName",
					   "processStartupTime",
					   "processShutdownTime",
					   "registerTime",
					   "unregisterTime"};
	const char *threads = "";

	record_everything();

	const char *text = export_all();

	write_text(format("%s/timeline.json", getenv("BUILD_ROOT")), text);
	parse(text);
	for (size_t i = 0; i < at("threads")->u.array.len; i++) {
		for (size_t k = 0; k < LENGTH_OF(keys); k++)
			threads = format("%s%s%c", threads, TEXT("threads.%zu.%s", i, keys[k]),
					 k + 1 < LENGTH_OF(keys) ? ' ' : '\n');
	}
	ck_assert_str_eq(threads, "app 10 10 true app 0 null 0 null\n"
				  "child 20 20 true child 2 2.25 2 2.25\n"
				  "child 20.1 20.1 true child 3 3.25 3 3.25\n"
				  "app 10 11 false app 0 null 4 null\n");
	ck_assert_str_eq(TEXT("meta.symbolicated"), "true");
	ck_assert_str_eq(TEXT("meta.product"), "app");
	finish();
}
END_TEST

START_TEST(a_wait_is_samples_without_cpu_time_and_a_marker)
{
	record_everything();
	convert();
	ck_assert_str_eq(TEXT("threads.0.samples.time"), "0 1 2 3 4 5 6");
	ck_assert_str_eq(TEXT("threads.0.samples.weight"), "1 1 1 1 1 0 1");
	ck_assert_str_eq(TEXT("threads.0.samples.threadCPUDelta"), "1000000 0 0 0 0 0 1000000");
	ck_assert_str_eq(stack_at(TEXT("threads.0.samples.stack.0")), "middle/JIT main/JIT");
	ck_assert_str_eq(stack_at(TEXT("threads.0.samples.stack.1")), "[sleeping]/Off CPU middle/JIT main/JIT");
	ck_assert_str_eq(stack_at(TEXT("threads.0.samples.stack.6")), "bpf_prog/Kernel main/JIT");
	ck_assert_str_eq(TEXT("threads.0.markers.startTime"), "1 1");
	ck_assert_str_eq(TEXT("threads.0.markers.endTime"), "null 5");
	ck_assert_str_eq(STRING("threads.0.markers.name.1"), "Sleeping");
	finish();
}
END_TEST

START_TEST(a_tracepoint_is_a_marker_with_its_fields_and_stack)
{
	record_everything();
	convert();
	ck_assert_str_eq(STRING("threads.0.markers.name.0"), "sched:sched_switch");
	ck_assert_str_eq(TEXT("threads.0.markers.data.0.type"), TEXT("meta.markerSchema.2.name"));
	ck_assert_int_eq(YAJL_GET_INTEGER(at("threads.0.markers.data.0.prev_pid")), 10);
	ck_assert_str_eq(stack_at(TEXT("threads.0.markers.data.0.cause.stack")), "middle/JIT main/JIT");
	/* The field `type` cannot have its own name as its key, and JavaScript would round its value. */
	ck_assert_str_eq(TEXT("meta.markerSchema.2.fields.3.label"), "type");
	ck_assert_str_eq(at(format("threads.0.markers.data.0.%s", TEXT("meta.markerSchema.2.fields.3.key")))->u.string,
			 "18446744073709551615");
	finish();
}
END_TEST

START_TEST(cycles_of_all_cores_are_samples_and_other_events_are_markers)
{
	const uint64_t configs[] = {PERF_COUNT_HW_CACHE_MISSES, UINT64_C(4) << 32, UINT64_C(8) << 32};

	for (size_t i = 0; i < LENGTH_OF(configs); i++) {
		add_usual_event(&recorder, 0);
		recorder.events[i].name = i == 0 ? "misses" : "cycles";
		recorder.events[i].attr.type = PERF_TYPE_HARDWARE;
		recorder.events[i].attr.config = configs[i];
	}
	for (size_t i = 0; i < LENGTH_OF(configs); i++)
		add_sample(&recorder, (struct test_sample){.event = i, .pid = 10, .ip = 1, .period = 70});
	convert();
	ck_assert_str_eq(TEXT("threads.0.samples.time"), "0.001 0.002");
	ck_assert_str_eq(TEXT("threads.0.samples.weightType"), "samples");
	ck_assert_str_eq(TEXT("threads.0.markers.length"), "1");
	ck_assert_str_eq(STRING("threads.0.markers.name.0"), "misses");
	ck_assert_str_eq(TEXT("threads.0.markers.data.0.count"), "70");
	finish();
}
END_TEST

START_TEST(a_wait_of_years_is_cut_into_a_bounded_number_of_samples)
{
	add_clock();
	add_exec(&recorder, 10, "app");
	add_switch(&recorder, 10, 10, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, -1);
	recorder.time = UINT64_C(1) << 62;
	add_switch(&recorder, 10, 10, 0, -1);

	/* The JSON library is slow on lists this long. */
	const char *text = export_all();

	ck_assert_uint_lt(strlen(text), 10000000);
	assert_contains(text, "\"weightType\":\"tracing-ms\",\"length\":10000");
}
END_TEST

START_TEST(names_stay_text)
{
	const char *name = "\"},\\\x1b\xff", *shown = "\"},\\\\x1b\\xff";

	add_clock();
	recorder.events[0].name = name;
	add_exec(&recorder, 10, name);
	add_functions(&recorder, 10, name);
	add_map(&recorder, 10, 0x1000, 0x1000, 0, format("/%s", name));
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = FUNCTION(0), CHAIN(FUNCTION(0), 0x1008, 5)});
	convert();
	ck_assert_str_eq(TEXT("threads.0.name"), shown);
	ck_assert_str_eq(TEXT("libs.0.name"), shown);
	ck_assert_str_eq(stack_at(TEXT("threads.0.samples.stack.0")),
			 format("%s/JIT [%s]/User [unknown]/Other", shown, shown));
	finish();
}
END_TEST

START_TEST(many_stacks_come_back_as_they_went_in)
{
	const char *expected[400];
	uint64_t seed = 1;

	add_clock();
	add_functions(&recorder, 10, "0 1 2 3");
	for (size_t i = 0; i < LENGTH_OF(expected); i++) {
		char calls[9] = "";

		expected[i] = "";
		for (size_t depth = 0; depth <= i % 8; depth++) {
			calls[depth] = (char)('0' + next_random(&seed) % 4);
			expected[i] = format("%c/JIT%s%s", calls[depth], depth > 0 ? " " : "", expected[i]);
		}
		add_calls(&recorder, 10, calls, 1);
	}
	convert();
	for (size_t i = 0; i < LENGTH_OF(expected); i++)
		ck_assert_str_eq(stack_at(TEXT("threads.0.samples.stack.%zu", i)), expected[i]);
	finish();
}
END_TEST

/* A function's line is the one in its own body, also where the calls that were inlined there are not shown. */
START_TEST(the_program_adds_inlines_and_lines_when_asked)
{
	static const struct {
		const char *options, *frames;
	} cases[] = {
		{"", "make_word/User make_text/User main/User"},
		{"--inline", ">next_random/User make_word/User make_text/User"},
		{"--srcline", "make_word/User:28 make_text/User:34 main/User:"},
		{"--inline --srcline", ">next_random/User:22 make_word/User:28 make_text/User:34"},
	};
	const char *stacks = "";

	parse(shell(PROGRAMS "pfa-script -q -i \"$SOURCE_ROOT\"/examples/recording/perf.data --debug-path "
			     "\"$SOURCE_ROOT\"/examples/recording --symbols make_word --format firefox %s",
		    cases[_i].options));
	for (size_t i = 0; i < at("threads.0.samples.stack")->u.array.len; i++)
		stacks = format("%s\n%s", stacks, stack_at(TEXT("threads.0.samples.stack.%zu", i)));
	assert_contains(stacks, format("\n%s", cases[_i].frames));
	finish();
}
END_TEST

START_TEST(misuse_is_refused)
{
	pfa_timeline *timeline;

	add_clock();
	add_hit(&recorder, 10, 1);

	const struct bytes *file = as_file(&recorder);
	pfa_session *session = open_bytes(file, NULL), *other = open_bytes(file, NULL);
	const pfa_timeline_options options = {.size = sizeof options, .resolve_flags = 1U << 30};
	const pfa_export_options one_table = {.size = sizeof one_table, .flags = PFA_EXPORT_ONE_TABLE};

	assert_status(pfa_timeline_new(session, &options, &timeline, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_timeline_new(session, NULL, &timeline, &error));
	assert_status(pfa_timeline_add(timeline, next_sample(other), &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_timeline_export(timeline, PFA_EXPORT_FIREFOX, NULL, NULL, NULL, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_timeline_export(timeline, PFA_EXPORT_PPROF, NULL, collect, NULL, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_timeline_export(timeline, PFA_EXPORT_FIREFOX, &one_table, collect, NULL, &error),
		      PFA_ERROR_ARGUMENT);
	assert_status(pfa_timeline_export_to_descriptor(timeline, PFA_EXPORT_FIREFOX, NULL, -1, &error), PFA_ERROR_IO);
	pfa_timeline_put(pfa_timeline_get(timeline));
	pfa_timeline_put(timeline);
	pfa_session_put(other);
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, threads_have_their_processes_and_lifetimes);
	tcase_add_test(tests, a_wait_is_samples_without_cpu_time_and_a_marker);
	tcase_add_test(tests, a_tracepoint_is_a_marker_with_its_fields_and_stack);
	tcase_add_test(tests, cycles_of_all_cores_are_samples_and_other_events_are_markers);
	tcase_add_test(tests, a_wait_of_years_is_cut_into_a_bounded_number_of_samples);
	tcase_add_test(tests, names_stay_text);
	tcase_add_test(tests, many_stacks_come_back_as_they_went_in);
	tcase_add_loop_test(tests, the_program_adds_inlines_and_lines_when_asked, 0, 4);
	tcase_add_test(tests, misuse_is_refused);
}
