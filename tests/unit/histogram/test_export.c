/* SPDX-License-Identifier: MIT */
#include "support/sessions.h"
#include "support/specimen.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define MARKUP "</text><script>alert(\"&\")</script>]]>"

static struct recorder recorder;

static pfa_histogram *finish_recording(const pfa_session_options *options, const char *keys, uint64_t flags)
{
	pfa_session *session = open_bytes(as_file(&recorder), options);
	pfa_histogram *histogram = histogram_of(session, keys, flags | PFA_HISTOGRAM_STACKS);

	close_session(session, &recorder);
	return histogram;
}

static pfa_histogram *awkward_names(const char *keys)
{
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CPU);
	add_usual_event(&recorder, 0);
	recorder.events[1].name = "faults";
	add_exec(&recorder, 10, "a;b\nc");
	add_functions(&recorder, 10, "main " MARKUP " semi;colon\xff main");
	shell("echo '10400 100 line 12' >> tmp/perf-10.map");
	add_map(&recorder, 10, FUNCTION(5), FUNCTION_SIZE, 0, "/lib/stripped.so");
	add_calls(&recorder, 10, "01", 10);
	add_calls(&recorder, 10, "31", 20);
	add_calls(&recorder, 10, "012", 40);
	add_calls(&recorder, 10, "754", 80);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 10, .ip = FUNCTION(0), .period = 3});
	return finish_recording(test_options(), keys, 0);
}

static const char *export_to(const char *path, pfa_histogram *histogram, uint32_t format, pfa_export_options options)
{
	int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	options.size = sizeof options;
	assert_ok(pfa_histogram_export_to_descriptor(histogram, format, &options, descriptor, &error));
	close(descriptor);
	return (const char *)read_file(path, NULL);
}

START_TEST(folded_stacks_keep_each_name_one_frame)
{
	pfa_histogram *histogram = awkward_names("comm");

	ck_assert_str_eq(export_to("out", histogram, PFA_EXPORT_FOLDED, (pfa_export_options){0}),
			 "a\\x3bb\\x0ac;main;" MARKUP " 30\n"
			 "a\\x3bb\\x0ac;main;" MARKUP ";semi\\x3bcolon\\xff 40\n"
			 "a\\x3bb\\x0ac;[unknown];[stripped.so];line\\x2012 80\n");
	pfa_histogram_put(histogram);
	histogram = awkward_names(_i ? "pid,tid,cpu" : "symbol");
	ck_assert_str_eq(
		export_to("out", histogram, PFA_EXPORT_FOLDED,
			  (pfa_export_options){.flags = PFA_EXPORT_COUNT_SAMPLES | PFA_EXPORT_ONE_TABLE, .table = 1}),
		_i ? "pid-10/10@cpu-1;main 1\n" : "main 1\n");
	pfa_histogram_put(histogram);
}
END_TEST

static const char *query(const char *expression)
{
	return shell("xmllint --xpath '%s' out.svg | tr -d '\\n'", expression);
}

START_TEST(a_flame_graph_keeps_names_as_text)
{
	skip_without_program("xmllint");

	pfa_histogram *histogram = awkward_names("comm");

	export_to("out.svg", histogram, PFA_EXPORT_FLAME_GRAPH, (pfa_export_options){.title = MARKUP});
	ck_assert_str_eq(query("count(//*[local-name()=\"script\"])"), "1");
	ck_assert_str_eq(query("string(//*[@id=\"title\"])"), MARKUP);
	ck_assert_str_eq(query("string(//*[@data-depth=3][@class=\"jit\"]/*[1])"),
			 MARKUP "46.67%, 3 samples, jit/tmp/perf-10.map");
	ck_assert_str_eq(query("string(//*[@data-depth=2][2]/@data-start)"), "0.466666667");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(a_flame_graph_tells_kinds_of_frame_apart)
{
	struct specimen specimen;

	specimen_init(&specimen);
	record_specimen(&recorder);

	pfa_histogram *histogram = finish_recording(&specimen.session, "symbol", PFA_HISTOGRAM_INLINES);
	const char *image = export_to("out.svg", histogram, PFA_EXPORT_FLAME_GRAPH, (pfa_export_options){0});

	assert_contains(image, "<g class=\"kernel\"");
	assert_contains(image, "<g class=\"inlined\"");
	assert_contains(image, "<g class=\"user\"");
	assert_contains(export_to("out.svg", histogram, PFA_EXPORT_FLAME_GRAPH,
				  (pfa_export_options){.flags = PFA_EXPORT_ONE_TABLE, .table = 2}),
			"<g class=\"stitched\"");
	pfa_histogram_put(histogram);
	specimen_exit(&specimen);
}
END_TEST

START_TEST(a_large_flame_graph_keeps_its_widest_boxes)
{
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "a b c d e f g h i j");
	for (int stack = 0; stack < 40000; stack++)
		add_calls(&recorder, 10, format("%05d", stack), 1);

	pfa_histogram *histogram = finish_recording(test_options(), "symbol", 0);

	export_to("out.svg", histogram, PFA_EXPORT_FLAME_GRAPH, (pfa_export_options){0});
	ck_assert_str_eq(shell("grep -c '^<g class' out.svg"), "4445\n");
	pfa_histogram_put(histogram);
}
END_TEST

static const char *pprof(const char *arguments)
{
	return shell("\"$BUILD_ROOT/pprof\" -symbolize=none %s out.pb.gz", arguments);
}

/* Debian has pprof as source. It is built once for each build folder. */
static void build_pprof(void)
{
	skip_without_feature(PFA_FEATURE_ZLIB);
	skip_without_program("go");
	skip_unless(access("/usr/share/gocode/src/github.com/google/pprof", F_OK) == 0,
		    "pprof's source is not installed");
	shell("[ -x \"$BUILD_ROOT/pprof\" ] || GO111MODULE=off GOPATH=/usr/share/gocode "
	      "GOCACHE=/tmp/pfa-go-cache-$(id -u) "
	      "go build -o \"$BUILD_ROOT/pprof\" github.com/google/pprof");
}

START_TEST(pprof_reads_our_totals_names_and_labels)
{
	struct specimen specimen;

	build_pprof();

	pfa_histogram *histogram = awkward_names("comm,tid,cpu");

	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){.start_time = 1, .duration = 300});
	pfa_histogram_put(histogram);
	assert_contains(pprof("-top"), "100% of 150ns total");
	assert_contains(pprof("-top"), "Duration: 300ns");
	assert_contains(pprof("-raw"), "PeriodType: cpu-clock nanoseconds\nPeriod: 37\nTime: 1970");
	assert_contains(pprof("-top"), "70ns 46.67%  " MARKUP "\n");
	assert_contains(pprof("-top -sample_index=faults"), "3   100%  main\n");
	assert_contains(pprof("-raw"), "cpu:[0 cpu] tid:[10 tid]");
	assert_contains(pprof("-raw"), "comm:[a;b\nc]");

	specimen_init(&specimen);
	record_specimen(&recorder);
	histogram = finish_recording(&specimen.session, "symbol", PFA_HISTOGRAM_INLINES);
	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){.flags = PFA_EXPORT_ONE_TABLE});
	assert_contains(pprof("-raw"), "/absent.so 3132333435363738");
	assert_contains(pprof("-top -lines"), "specimen.c:14 (inline)");
	pfa_histogram_put(histogram);
	specimen_exit(&specimen);
}
END_TEST

/* The lengths of these messages take one, two and three bytes. */
START_TEST(pprof_reads_stacks_of_any_depth)
{
	static uint64_t chain[6000];
	pfa_session_options options = *test_options();

	build_pprof();
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_map(&recorder, 10, 0x10000, 0x10000, 0, "/bin/app");
	for (size_t i = 0; i < LENGTH_OF(chain); i++)
		chain[i] = 0x1f000 - i;
	for (size_t length = 50; length <= 140; length++)
		add_sample(&recorder,
			   (struct test_sample){.pid = 10, .ip = chain[0], .chain = chain, .chain_length = length});
	/* Lower addresses get the short ids. */
	for (size_t i = 0; i < 4 * LENGTH_OF(chain); i++)
		add_hit(&recorder, 10, 0x10000 + i);
	add_sample(&recorder,
		   (struct test_sample){.pid = 10, .ip = chain[0], .chain = chain, .chain_length = LENGTH_OF(chain)});
	options.max_stack = LENGTH_OF(chain);

	pfa_histogram *histogram = finish_recording(&options, "pid", PFA_HISTOGRAM_FRAME_ADDRESSES);

	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){0});
	pfa_histogram_put(histogram);
	write_text("raw", pprof("-raw"));
	ck_assert_str_eq(
		shell("awk '$2 == \"1:\" && NF > 3 { stacks++; frames += NF - 2 } END { print stacks, frames }' raw"),
		format("92 %d\n", 91 * 95 + 6000));
}
END_TEST

START_TEST(pprof_is_told_which_object_is_the_program)
{
	build_pprof();
	add_usual_event(&recorder, 0);
	add_map(&recorder, 10, 0x1000, 0x1000, 0, "/lib/libc.so.6");
	add_map(&recorder, 10, 0x2000, 0x1000, 0, "/bin/app");
	add_hit(&recorder, 10, 0x1000);
	add_hit(&recorder, 10, 0x1001);
	add_hit(&recorder, 10, 0x2000);

	pfa_histogram *histogram = finish_recording(test_options(), "dso", 0);

	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){0});
	pfa_histogram_put(histogram);
	assert_contains(pprof("-top"), "File: app\n");
	assert_contains(pprof("-top"), "66.67%  [libc.so.6]\n");
}
END_TEST

/* pprof would look the address up in the file, and give every sample of the object that one name. */
START_TEST(pprof_gets_no_address_for_all_the_unnamed_code_of_an_object)
{
	build_pprof();
	add_usual_event(&recorder, 0);
	add_map(&recorder, 10, 0x1000, 0x1000, 0, "/bin/stripped");
	add_hit(&recorder, 10, 0x1234);
	add_hit(&recorder, 10, 0x1567);

	pfa_histogram *histogram =
		finish_recording(test_options(), "dso", _i ? PFA_HISTOGRAM_FRAME_ADDRESSES : PFA_HISTOGRAM_STACKS);

	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){0});
	pfa_histogram_put(histogram);
	assert_contains(pprof("-raw"), _i ? "1: 0x100234 M=1 \n     2: 0x100567 M=1" : "1: 0x0 M=1 [stripped]");
}
END_TEST

START_TEST(pprof_has_the_same_types_whichever_events_fired)
{
	static const char *const types[] = {"faults", "faults", "pages", "absent", "spare", "count"};
	static const char *const labels[] = {"service", "shop"};

	build_pprof();
	add_usual_event(&recorder, 0);
	add_event(&recorder, "faults", recorder.events[0].attr);
	add_event(&recorder, "dummy:u", recorder.events[0].attr);
	add_sample(&recorder, (struct test_sample){.event = (size_t)_i, .pid = 10, .period = 5});

	pfa_histogram *histogram = finish_recording(test_options(), "dso", 0);

	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF, (pfa_export_options){0});
	assert_contains(pprof("-raw"), "PeriodType: cpu-clock nanoseconds");
	assert_contains(pprof("-raw"), _i ? "cpu-clock/nanoseconds faults/count[dflt] samples/count\n"
					  : "cpu-clock/nanoseconds[dflt] faults/count samples/count\n");
	export_to("out.pb.gz", histogram, PFA_EXPORT_PPROF,
		  (pfa_export_options){
			  .sample_types = types, .sample_type_count = 2, .labels = labels, .label_count = 1});
	pfa_histogram_put(histogram);
	assert_contains(pprof("-raw"), "faults/pages[dflt] spare/count samples/count\n");
	if (_i)
		assert_contains(pprof("-raw"), "5          0          1: 1 \n                service:[shop]");
}
END_TEST

START_TEST(the_heap_profiler_writes_its_own_stacks)
{
	build_pprof();
	skip_unless(access(shell("printf $BUILD_ROOT/examples/heap_profile"), X_OK) == 0, "the examples are not built");
	assert_contains(shell("$BUILD_ROOT/examples/heap_profile"), ";main;load_images 6000\n");
	shell("$BUILD_ROOT/examples/heap_profile out.pb.gz");
	assert_contains(pprof("-top -tagfocus=pool=text"), "300B  4.76%  parse_settings");
	assert_contains(pprof("-raw"), format(" s=%ld", strtol(shell("grep -n 'int parse_settings' "
								     "$SOURCE_ROOT/examples/heap_profile.c"),
							       NULL, 10)));
}
END_TEST

static pfa_status refuse(void *calls, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	*(size_t *)calls += bytes && size > 0;
	return pfa_error_set(failure, PFA_ERROR_LIMIT, "quota reached");
}

START_TEST(write_errors_are_reported)
{
	const uint32_t format = (uint32_t)_i;
	size_t calls = 0;
	sigset_t pending;
	int ends[2];

	if (format == PFA_EXPORT_PPROF)
		skip_without_feature(PFA_FEATURE_ZLIB);

	pfa_histogram *histogram = awkward_names("comm");

	assert_status(pfa_histogram_export(histogram, format, NULL, refuse, &calls, &error), PFA_ERROR_LIMIT);
	ck_assert(calls == 1 && strcmp(error.message, "quota reached") == 0);
	ck_assert_int_eq(pipe(ends), 0);
	close(ends[0]);
	assert_status(pfa_histogram_export_to_descriptor(histogram, format, NULL, ends[1], &error), PFA_ERROR_IO);
	ck_assert(error.system_error == EPIPE && sigpending(&pending) == 0 && !sigismember(&pending, SIGPIPE));
	close(ends[1]);
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(impossible_requests_are_refused)
{
	const pfa_export_options unknown = {.size = sizeof unknown, .flags = PFA_EXPORT_ONE_TABLE};
	const pfa_histogram_options stacks = {.size = sizeof stacks, .flags = PFA_HISTOGRAM_STACKS};
	pfa_histogram *flat, *empty;

	assert_ok(pfa_histogram_new(NULL, NULL, NULL, &flat, &error));
	assert_ok(pfa_histogram_new(NULL, NULL, &stacks, &empty, &error));
	assert_status(pfa_histogram_export_to_descriptor(flat, PFA_EXPORT_FOLDED, NULL, -1, &error),
		      PFA_ERROR_ARGUMENT);
	assert_status(pfa_histogram_export_to_descriptor(empty, 9, NULL, -1, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_histogram_export_to_descriptor(empty, PFA_EXPORT_FOLDED, &unknown, -1, &error),
		      PFA_ERROR_ARGUMENT);
	assert_status(pfa_histogram_export_to_descriptor(empty, PFA_EXPORT_PPROF, NULL, -1, &error),
		      pfa_features() & PFA_FEATURE_ZLIB ? PFA_ERROR_IO : PFA_ERROR_UNSUPPORTED);
	assert_contains(export_to("out", empty, PFA_EXPORT_FLAME_GRAPH, (pfa_export_options){0}), "No events");
	pfa_histogram_put(flat);
	pfa_histogram_put(empty);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, folded_stacks_keep_each_name_one_frame, 0, 2);
	tcase_add_test(tests, a_flame_graph_keeps_names_as_text);
	tcase_add_test(tests, a_flame_graph_tells_kinds_of_frame_apart);
	tcase_add_test(tests, a_large_flame_graph_keeps_its_widest_boxes);
	tcase_add_test(tests, pprof_reads_our_totals_names_and_labels);
	tcase_add_loop_test(tests, pprof_gets_no_address_for_all_the_unnamed_code_of_an_object, 0, 2);
	tcase_add_loop_test(tests, pprof_has_the_same_types_whichever_events_fired, 0, 2);
	tcase_add_test(tests, the_heap_profiler_writes_its_own_stacks);
	tcase_add_test(tests, pprof_reads_stacks_of_any_depth);
	tcase_add_test(tests, pprof_is_told_which_object_is_the_program);
	tcase_add_loop_test(tests, write_errors_are_reported, 0, 3);
	tcase_add_test(tests, impossible_requests_are_refused);
}
