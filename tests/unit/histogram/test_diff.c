/* SPDX-License-Identifier: MIT */
#include "diff/stable_name.h"
#include "support/objects.h"
#include "support/sessions.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define CHILDREN PFA_HISTOGRAM_CHILDREN

static void assert_stable(void (*stabilize)(char *name), const char *const (*cases)[2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *name = strdup(cases[i][0]);

		stabilize(name);
		ck_assert_str_eq(name, cases[i][1] ? cases[i][1] : cases[i][0]);
		free(name);
	}
}

START_TEST(names_lose_what_differs_between_builds)
{
	static const char *const functions[][2] = {
		{"work.isra.0", "work"},
		{"work.constprop.12.isra.0.cold", "work"},
		{"work.__uniq.123456789012345678901234567890.llvm.42", "work"},
		{"work.lto_priv.0", "work"},
		{"work(int) [clone .part.0] [clone .cold]", "work(int)"},
		{"work(int) [clone ._omp_fn.0] [clone .cold]", "work(int) [clone ._omp_fn.0]"},
		{"app::run::h0123456789abcdef.llvm.7", "app::run"},
		{"_ZN3app3run17h0123456789abcdefE", "_ZN3app3run"},
		{"memcpy@@GLIBC_2.14", "memcpy"},
		{"memcpy@plt"},
		{"main.func1.2"},
		{"list.clone"},
		{"app::hdead"},
		{"operator[]"},
		{".cold"},
		{"]"},
		{""},
	};
	static const char *const objects[][2] = {
		{"libz.so.1.2.13", "libz.so"},
		{"libc-2.31.so", "libc.so"},
		{"libLLVM-14.so.1", "libLLVM.so"},
		{"libpython3.11.so.1.0", "libpython.so"},
		{"libopenblasp-r0.3.21.so", "libopenblasp.so"},
		{"libgfortran-040039e1.so.5.0.0", "libgfortran.so"},
		{"_json.cpython-311-x86_64-linux-gnu.so", "_json.so"},
		{"libstd-0123456789abcdef.so", "libstd.so"},
		{"bench-0123456789abcdef", "bench"},
		{"python3.12 (deleted)", "python"},
		{"libx264.so.164", "libx264.so"},
		{"ld-linux-x86-64.so.2", "ld-linux-x86.so"},
		{"worker-1"},
		{"app.solver"},
		{"[kernel.kallsyms]"},
		{"1.2"},
		{".so"},
		{""},
	};
	static const char *const events[][2] = {
		{"cpu-clock:ppp", "cpu-clock"},
		{"cpu-clock/call-graph=fp,max-stack=4/u", "cpu-clock"},
		{"cpu/cycles,freq=99/P", "cpu/cycles/"},
		{"cpu_core/cycles:Pu/", "cpu_core/cycles/"},
		{"sched:sched_switch:k", "sched:sched_switch"},
		{"a//", "a"},
		{"cpu/event=0x3c,umask=1/"},
		{"sched:sched_switch"},
		{"/"},
		{":u"},
		{""},
	};

	assert_stable(stabilize_function_name, functions, LENGTH_OF(functions));
	assert_stable(stabilize_object_name, objects, LENGTH_OF(objects));
	assert_stable(stabilize_event_name, events, LENGTH_OF(events));
}
END_TEST

/* Names come from files that anyone can write. The sanitizer sees any access outside one. */
START_TEST(any_name_only_gets_shorter)
{
	static const char *const pieces[] = {"/",
					     ":",
					     ",",
					     "u",
					     "freq=1",
					     ".so",
					     ".",
					     "1",
					     "-",
					     "-r",
					     "@",
					     "G",
					     "E",
					     "]",
					     " [clone ",
					     ".cold",
					     "_ZN",
					     "::h",
					     "0123456789abcdef",
					     ".cpython-",
					     "\xff"};
	void (*const functions[])(char *) = {stabilize_function_name, stabilize_object_name, stabilize_event_name};
	uint64_t seed = 1;

	for (size_t round = 0; round < 60000; round++) {
		char text[160] = "", *end = text;

		for (uint64_t count = next_random(&seed) % 9; count > 0; count--)
			end = stpcpy(end, pieces[next_random(&seed) % LENGTH_OF(pieces)]);

		char *name = strdup(text);

		functions[round % LENGTH_OF(functions)](name);
		if (strlen(name) > strlen(text))
			ck_abort_msg("%s became %s", text, name);
		free(name);
	}
}
END_TEST

static void add_named_event(struct recorder *recorder, const char *name)
{
	recorder->events[add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN)].name = name;
}

/* Starts a recording of process 10 in a library that has `names` at FUNCTION(0) and on. */
static void start_in_library(struct recorder *recorder, const char *library, const char *names)
{
	const char *source = ".text\n.balign 4096\nfirst:\n";
	char symbol[256];

	for (int length; sscanf(names, "%255s%n", symbol, &length) == 1; names += length) {
		source = format("%s.globl %s\n.type %s,%%function\n%s: .skip 256\n.size %s,256\n", source, symbol,
				symbol, symbol, symbol);
	}
	write_text("library.s", source);
	shell("cc -shared -nostdlib library.s -o %s", library);
	add_named_event(recorder, "cpu-clock");
	add_exec(recorder, 10, "app");
	add_map(recorder, 10, FUNCTION(0), 4096, address_in_file(library, "first"), format("/%s", library));
}

static void start_in_jit(struct recorder *recorder, const char *event, int32_t pid, const char *names)
{
	add_named_event(recorder, event);
	add_exec(recorder, pid, "app");
	add_functions(recorder, pid, names);
}

static void repeat_calls(struct recorder *recorder, int32_t pid, const char *calls, size_t count)
{
	while (count-- > 0)
		add_calls(recorder, pid, calls, 10);
}

/* Releases the recorder. */
static pfa_histogram *count(struct recorder *recorder, const char *keys, uint64_t flags)
{
	pfa_session *session = open_bytes(as_file(recorder), test_options());
	pfa_histogram *histogram = histogram_of(session, keys, flags);

	close_session(session, recorder);
	*recorder = (struct recorder){0};
	return histogram;
}

/* Puts the histograms, which the diff must not need. */
static pfa_diff *diff_of(pfa_histogram *before, pfa_histogram *after, uint64_t flags)
{
	pfa_diff *diff;

	assert_ok(pfa_diff_new(before, after, &(pfa_diff_options){sizeof(pfa_diff_options), flags}, &diff, &error));
	pfa_histogram_put(before);
	pfa_histogram_put(after);
	return diff;
}

/* "NAME OLD NEW" for each row, with "!" after a change beyond noise. */
static const char *rows_of(const pfa_diff *diff, size_t key, uint32_t measure)
{
	const pfa_diff_change *change;
	const char *text = "";

	for (size_t row = 0; (change = pfa_diff_row_change(diff, 0, row, measure)); row++) {
		const pfa_diff_value *value = pfa_diff_row_value(diff, 0, row, key);

		text = format("%s%s %" PRIu64 " %" PRIu64 "%s, ", text,
			      value->flags & PFA_DIFF_VALUE_OVERLOADED ? value->signature : value->text,
			      change->old_samples, change->new_samples,
			      change->flags & PFA_CHANGE_BEYOND_NOISE ? "!" : "");
	}
	return text;
}

static pfa_status append(void *user, const uint8_t *bytes, size_t size, pfa_error *unused)
{
	(void)unused;
	*(const char **)user = format("%s%.*s", *(const char **)user, (int)size, (const char *)bytes);
	return PFA_OK;
}

static const char *exported(pfa_diff *diff, uint32_t kind, uint64_t flags)
{
	const char *text = "";

	assert_ok(pfa_diff_export(diff, kind, &(pfa_export_options){.size = sizeof(pfa_export_options), .flags = flags},
				  append, &text, &error));
	return text;
}

static pfa_diff *diff_of_two_builds(uint64_t histogram_flags, uint64_t flags)
{
	struct recorder earlier = {0}, later = {0};

	start_in_library(&earlier, "libw.so.1.2", "main parse parse.part.0 emit.isra.0 legacy");
	repeat_calls(&earlier, 10, "01", 40);
	repeat_calls(&earlier, 10, "012", 60);
	repeat_calls(&earlier, 10, "03", 100);
	repeat_calls(&earlier, 10, "04", 50);
	start_in_library(&later, "libw-2.0.so", "emit.constprop.3 fresh parse.llvm.123 main");
	repeat_calls(&later, 10, "32", 300);
	repeat_calls(&later, 10, "30", 110);
	repeat_calls(&later, 10, "301", 3);
	return diff_of(count(&earlier, "dso,symbol", histogram_flags), count(&later, "dso,symbol", histogram_flags),
		       flags);
}

START_TEST(rows_match_across_builds)
{
	pfa_diff *diff = diff_of_two_builds(CHILDREN, 0);
	const pfa_diff_change *parse = pfa_diff_row_change(diff, 0, 0, PFA_MEASURE_SELF);

	ck_assert_str_eq(rows_of(diff, 1, PFA_MEASURE_SELF),
			 "parse 100 300!, legacy 50 0!, emit 100 110, fresh 0 3, main 0 0, ");
	/* The samples in parse.part.0 have parse in their stack too, and count once. */
	ck_assert_str_eq(rows_of(diff, 1, PFA_MEASURE_CHILDREN),
			 "parse 100 300!, legacy 50 0!, emit 100 113, fresh 0 3, main 250 413!, ");
	ck_assert_str_eq(pfa_diff_row_value(diff, 0, 0, 0)->text, "libw.so");
	ck_assert_str_eq(pfa_diff_row_value(diff, 0, 0, 0)->path, "/libw-2.0.so");
	ck_assert(parse->old_period == 1000 && parse->new_period == 3000);
	ck_assert(parse->absolute == 2000 && parse->relative == 200 && parse->percent == 80);
	/* Five rows in two measures and the total make 11 changes. */
	ck_assert_double_eq_tol(log(parse->chance), log(2 * 11) - 100 * log(0.5) - 300 * log(1.5), 1e-9);
	ck_assert(isinf(pfa_diff_row_change(diff, 0, 3, PFA_MEASURE_SELF)->relative));
	ck_assert(pfa_diff_table(diff, 0)->worst_regression == 80 && pfa_diff_total_change(diff, 0)->absolute == 1630);
	ck_assert(!pfa_diff_warning(diff, 0) && !pfa_diff_table(diff, 1) && !pfa_diff_total_change(diff, 1));
	ck_assert(!pfa_diff_row_change(diff, 0, 0, 2) && !pfa_diff_row_value(diff, 0, 0, 2) &&
		  !pfa_diff_key_name(diff, 2));
	assert_status(pfa_diff_export(diff, PFA_EXPORT_FOLDED, NULL, append, NULL, &error), PFA_ERROR_ARGUMENT);
	pfa_diff_put(pfa_diff_get(diff));
	pfa_diff_put(diff);

	diff = diff_of_two_builds(CHILDREN | PFA_HISTOGRAM_INLINES, PFA_DIFF_BY_CHILDREN);
	assert_contains(rows_of(diff, 1, PFA_MEASURE_CHILDREN), "parse 100 300!, main 250 413!, legacy");
	pfa_diff_put(diff);
}
END_TEST

START_TEST(overloads_stay_apart_and_hashes_do_not)
{
	struct recorder earlier = {0}, later = {0};

	skip_without_feature(PFA_FEATURE_DEMANGLE);
	start_in_library(&earlier, "bench-0123456789abcdef",
			 "_Z4worki _Z4workd.isra.0 _ZN3app3run17h0123456789abcdefE _RNvCs1234_3app4step");
	start_in_library(&later, "bench-fedcba9876543210",
			 "_Z4worki.constprop.0.cold _Z4workd _ZN3app3run17hfedcba9876543210E.llvm.9 "
			 "_RNvCs5678_3app4step.llvm.1");
	for (size_t i = 0; i < 4; i++) {
		repeat_calls(&earlier, 10, format("%zu", i), 1);
		repeat_calls(&later, 10, format("%zu", i), 5 - i);
	}

	pfa_diff *diff = diff_of(count(&earlier, "dso,symbol", 0), count(&later, "dso,symbol", 0), 0);

	ck_assert_str_eq(rows_of(diff, 1, PFA_MEASURE_SELF),
			 "work(int) 1 5, work(double) 1 4, app::run 1 3, app::step 1 2, ");
	pfa_diff_put(diff);
}
END_TEST

START_TEST(an_inlined_function_matches_the_one_that_is_called)
{
	pfa_histogram *sides[2];

	skip_without_feature(PFA_FEATURE_DEMANGLE);
	skip_without_program("c++");
	write_text("w.cc", "static inline __attribute__((HOW)) void work(volatile int *p) { *p = 1; *p = 2; }\n"
			   "extern \"C\" void outer(volatile int *p) { work(p); }\n");
	for (size_t side = 0; side < 2; side++) {
		const char *library = format("libw.so.%zu", side);
		struct recorder recorder = {0};

		shell("c++ -g -O1 -fomit-frame-pointer -shared -nostdlib -DHOW=%s w.cc -o %s",
		      side == 0 ? "noinline" : "always_inline", library);

		const uint64_t ip = FUNCTION(0) + address_in_file(library, side == 0 ? "_ZL4workPVi" : "outer");

		add_named_event(&recorder, "cpu-clock");
		add_map(&recorder, 10, FUNCTION(0), 0x10000, 0, format("/%s", library));
		add_sample(&recorder, (struct test_sample){.pid = 10, .ip = ip, CHAIN(ip)});
		sides[side] = count(&recorder, "dso,symbol", CHILDREN | PFA_HISTOGRAM_INLINES);
	}

	pfa_diff *diff = diff_of(sides[0], sides[1], 0);

	ck_assert_str_eq(rows_of(diff, 1, PFA_MEASURE_CHILDREN), "outer 0 1, work 1 1, ");
	pfa_diff_put(diff);
}
END_TEST

START_TEST(objects_count_only_with_their_key)
{
	static const char *const cases[][2] = {{"symbol", "work 1 2, "}, {"symbol,dso", "work 0 2, work 1 0, "}};

	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		struct recorder earlier = {0}, later = {0};

		start_in_library(&earlier, "app-old", "work");
		repeat_calls(&earlier, 10, "0", 1);
		start_in_library(&later, "app-new", "work");
		repeat_calls(&later, 10, "0", 2);

		pfa_diff *diff = diff_of(count(&earlier, cases[i][0], 0), count(&later, cases[i][0], 0), 0);

		ck_assert_str_eq(rows_of(diff, 0, PFA_MEASURE_SELF), cases[i][1]);
		pfa_diff_put(diff);
	}
}
END_TEST

START_TEST(stacks_are_exported_with_both_weights)
{
	pfa_diff *diff = diff_of_two_builds(PFA_HISTOGRAM_STACKS, PFA_DIFF_STACKS);
	const char *image = exported(diff, PFA_EXPORT_FLAME_GRAPH, 0);

	ck_assert_str_eq(
		exported(diff, PFA_EXPORT_FOLDED, PFA_EXPORT_COUNT_SAMPLES),
		"main;emit 100 110\nmain;emit;fresh 0 3\nmain;legacy 50 0\nmain;parse 40 300\nmain;parse;parse 60 0\n");
	assert_contains(image, "413 samples, was 250; 44.0% of the old profile is in stacks that are gone");
	assert_contains(image,
			"<g class=\"grew\" data-depth=\"2\" data-start=\"0.273607748\" data-share=\"0.726392252\">"
			"<title>parse\n72.64%, 300 samples, was 100\n+200.00%, +80.00% of the old total</title>");
	assert_contains(image,
			"<title>fresh\n0.73%, 3 samples, was 0\nnew, +1.20% of the old total, within noise</title>");
	ck_assert(!strstr(image, "legacy"));
	assert_status(pfa_diff_export(diff, PFA_EXPORT_PPROF, NULL, append, NULL, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_diff_export_to_descriptor(diff, PFA_EXPORT_FOLDED, NULL, -1, &error), PFA_ERROR_IO);
	pfa_diff_put(diff);
}
END_TEST

START_TEST(shares_can_be_compared_and_names_stay_text)
{
	struct recorder earlier = {0}, later = {0};

	start_in_jit(&earlier, "cpu-clock", 10, "a;b <i>&\x1b main.cold");
	start_in_jit(&later, "cpu-clock", 11, "a;b <i>&\x1b main.cold");
	repeat_calls(&earlier, 10, "01", 100);
	repeat_calls(&earlier, 10, "2", 200);
	repeat_calls(&later, 11, "01", 700);
	repeat_calls(&later, 11, "2", 1400);

	pfa_diff *diff = diff_of(count(&earlier, "comm,dso,symbol", CHILDREN),
				 count(&later, "comm,dso,symbol", CHILDREN), PFA_DIFF_NORMALIZE | PFA_DIFF_STACKS);

	ck_assert_str_eq(rows_of(diff, 1, PFA_MEASURE_CHILDREN), "[JIT] 100 700, [JIT] 100 700, [JIT] 200 1400, ");
	ck_assert(pfa_diff_row_change(diff, 0, 0, PFA_MEASURE_SELF)->absolute == 0);
	ck_assert_str_eq(exported(diff, PFA_EXPORT_FOLDED, 0),
			 "app;a\\x3bb;<i>&\\x1b 7000 7000\napp;main.cold 14000 14000\n");
	assert_contains(exported(diff, PFA_EXPORT_FLAME_GRAPH, 0), "<title>&#60;i&#62;&#38;\\x1b\n");
	pfa_diff_put(diff);
}
END_TEST

/* The first event gets one sample, the second two, and so on. The dummy event gets none. */
static pfa_histogram *count_events(const char *keys, const char *const *events)
{
	struct recorder recorder = {0};

	for (size_t i = 0; events[i]; i++)
		add_named_event(&recorder, events[i]);
	for (size_t i = 0; events[i]; i++) {
		for (size_t sample = 0; sample <= i && strcmp(events[i], "dummy") != 0; sample++)
			add_sample(&recorder, (struct test_sample){.event = i, .pid = 10, .ip = 1});
	}
	return count(&recorder, keys, 0);
}

#define EVENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

START_TEST(events_pair_by_whole_name_and_then_without_modifiers)
{
	pfa_diff *diff = diff_of(count_events("pid", EVENTS("cycles:k", "cycles:u", "faults")),
				 count_events("pid", EVENTS("cycles:u", "branches", "cycles:kpp")), 0);

	ck_assert_uint_eq(pfa_diff_table_count(diff), 2);
	ck_assert(pfa_diff_total_change(diff, 0)->old_samples == 2 && pfa_diff_total_change(diff, 0)->new_samples == 1);
	ck_assert_str_eq(pfa_diff_table(diff, 1)->old_event, "cycles:k");
	assert_contains(pfa_diff_warning(diff, 0), "comparing cycles:k with cycles:kpp");
	assert_contains(pfa_diff_warning(diff, 1), "only the old profile has the event faults");
	assert_contains(pfa_diff_warning(diff, 2), "only the new profile has the event branches");
	pfa_diff_put(diff);
}
END_TEST

START_TEST(what_cannot_be_compared_is_refused)
{
	pfa_histogram *cycles = count_events("pid", EVENTS("cycles", "dummy")),
		      *faults = count_events("pid", EVENTS("faults", "dummy"));
	pfa_histogram *wider = count_events("pid,tid", EVENTS("cycles"));
	pfa_diff_options options = {sizeof options, PFA_DIFF_STACKS};
	pfa_diff *diff;

	assert_status(pfa_diff_new(cycles, faults, NULL, &diff, &error), PFA_ERROR_NOT_FOUND);
	assert_contains(error.message, "the old has cycles and the new faults");
	assert_status(pfa_diff_new(cycles, wider, NULL, &diff, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_diff_new(cycles, cycles, &options, &diff, &error), PFA_ERROR_ARGUMENT);
	options.flags = 1 << 20;
	assert_status(pfa_diff_new(cycles, cycles, &options, &diff, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_diff_new(NULL, cycles, NULL, &diff, &error), PFA_ERROR_ARGUMENT);
	ck_assert(!diff && pfa_diff_table_count(NULL) == 0 && !pfa_diff_row_value(NULL, 0, 0, 0) &&
		  !pfa_diff_get(NULL));
	pfa_histogram_put(cycles);
	pfa_histogram_put(faults);
	pfa_histogram_put(wider);
}
END_TEST

static double uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) >> 11) + 0.5) / 0x1p53;
}

enum periods { FIXED, VARYING, BURSTY };

struct scenario {
	enum periods periods;
	uint32_t rows;
	double old_rate, new_rate; /* Samples for a unit of work. */
	double new_work;	   /* The old run does one unit. */
};

static double draw_period(enum periods periods, uint32_t row, uint64_t *seed)
{
	if (periods == FIXED)
		return 1;
	/* In frequency mode the period follows the rate of events, which differs from row to row and over time. */
	if (periods == VARYING)
		return (row % 3 == 0 ? 8 : 1) * -log(uniform(seed));
	return uniform(seed) < 0.03 ? 100 : 1;
}

/* Samples arrive as a Poisson process, and low rows get more. A part `more` of the work is added to row 0. */
static pfa_histogram *simulate(const struct scenario *scenario, double rate, double work, double more, uint64_t *seed)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	for (double done = -log(uniform(seed)) / rate; done < work * (1 + more);) {
		const uint32_t row = done >= work ? 0 : (uint32_t)pow(scenario->rows, uniform(seed)) - 1;
		const double period = 1e9 / rate * draw_period(scenario->periods, row, seed);

		add_sample(&recorder,
			   (struct test_sample){.pid = (int32_t)row + 1, .ip = 1, .period = 1 + (uint64_t)period});
		done -= log(uniform(seed)) / rate;
	}
	return count(&recorder, "pid", 0);
}

/* In how many of the trials any change is beyond noise. */
static size_t count_alarms(const struct scenario *scenario, double more, size_t trials, uint64_t *seed)
{
	size_t alarms = 0;

	while (trials-- > 0) {
		pfa_histogram *before = simulate(scenario, scenario->old_rate, 1, 0, seed);
		pfa_histogram *after = simulate(scenario, scenario->new_rate, scenario->new_work, more, seed);
		pfa_diff *diff = diff_of(before, after, scenario->new_work != 1 ? PFA_DIFF_NORMALIZE : 0);
		const pfa_diff_change *change = pfa_diff_total_change(diff, 0);
		uint32_t flags = change->flags;

		for (size_t row = 0; (change = pfa_diff_row_change(diff, 0, row, PFA_MEASURE_SELF)); row++)
			flags |= change->flags;
		alarms += flags & PFA_CHANGE_BEYOND_NOISE;
		pfa_diff_put(diff);
	}
	return alarms;
}

static const struct scenario scenarios[] = {
	{FIXED, 300, 1000, 1000, 1},   {FIXED, 30, 300, 1500, 1},   {FIXED, 30, 500, 500, 3},
	{VARYING, 100, 1000, 1000, 1}, {BURSTY, 10, 1000, 1000, 1},
};

START_TEST(noise_raises_few_false_alarms_and_hides_no_large_change)
{
	uint64_t seed = 17 + (uint64_t)_i;

	ck_assert_uint_le(count_alarms(&scenarios[_i], 0, 100, &seed), 1);
	ck_assert_uint_eq(count_alarms(&scenarios[_i], scenarios[_i].periods == BURSTY ? 3 : 0.8, 5, &seed), 5);
}
END_TEST

/* Most of the period is in a few large samples, so the count of samples says little about its precision. */
START_TEST(merges_and_decays_keep_what_noise_is_told_by)
{
	pfa_histogram *sides[2];

	for (size_t side = 0; side < 2; side++) {
		struct recorder recorder = {0};

		add_usual_event(&recorder, 0);
		for (size_t i = 0; i < 2000; i++)
			add_sample(&recorder,
				   (struct test_sample){.pid = 10, .ip = 1, .period = i < 4 + 4 * side ? 1000000 : 1});

		pfa_histogram *part = count(&recorder, "pid", 0);

		assert_ok(pfa_histogram_new(NULL, "pid", NULL, &sides[side], &error));
		assert_ok(pfa_histogram_merge(sides[side], part, &error));
		assert_ok(pfa_histogram_merge(sides[side], part, &error));
		assert_ok(pfa_histogram_decay(sides[side], 0.5, &error));
		pfa_histogram_put(part);
	}

	pfa_diff *diff = diff_of(sides[0], sides[1], 0);

	/* As for 4 samples against 8, where the bound for one change of two is above 1. */
	ck_assert(pfa_diff_total_change(diff, 0)->relative > 99 && pfa_diff_total_change(diff, 0)->chance == 1);
	pfa_diff_put(diff);
}
END_TEST

START_TEST(the_branches_of_a_sample_are_one_observation)
{
	struct test_branch branches[32];
	pfa_histogram *sides[2];

	for (size_t i = 0; i < LENGTH_OF(branches); i++)
		branches[i] = (struct test_branch){.from = FUNCTION(0) + 9, .to = FUNCTION(0), .flags = 5 << 4};
	for (size_t side = 0; side < 2; side++) {
		struct recorder recorder = {0};

		add_usual_event(&recorder, PERF_SAMPLE_BRANCH_STACK);
		add_functions(&recorder, 10, "loop");
		for (size_t i = 0; i < 10 + 10 * side; i++)
			add_sample(&recorder, (struct test_sample){.pid = 10,
								   .ip = FUNCTION(0),
								   .branches = branches,
								   .branch_count = LENGTH_OF(branches)});
		sides[side] = count(&recorder, _i == 0 ? "symbol_from" : "symbol_from,block", 0);
	}

	pfa_diff *diff = diff_of(sides[0], sides[1], 0);

	ck_assert_str_eq(rows_of(diff, 0, PFA_MEASURE_SELF), "loop 320 640, ");
	pfa_diff_put(diff);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, names_lose_what_differs_between_builds);
	tcase_add_test(tests, any_name_only_gets_shorter);
	tcase_add_test(tests, rows_match_across_builds);
	tcase_add_test(tests, overloads_stay_apart_and_hashes_do_not);
	tcase_add_test(tests, an_inlined_function_matches_the_one_that_is_called);
	tcase_add_test(tests, objects_count_only_with_their_key);
	tcase_add_test(tests, stacks_are_exported_with_both_weights);
	tcase_add_test(tests, shares_can_be_compared_and_names_stay_text);
	tcase_add_test(tests, events_pair_by_whole_name_and_then_without_modifiers);
	tcase_add_test(tests, what_cannot_be_compared_is_refused);
	tcase_add_loop_test(tests, noise_raises_few_false_alarms_and_hides_no_large_change, 0, LENGTH_OF(scenarios));
	tcase_add_test(tests, merges_and_decays_keep_what_noise_is_told_by);
	tcase_add_loop_test(tests, the_branches_of_a_sample_are_one_observation, 0, 2);
}
