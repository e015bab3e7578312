/* SPDX-License-Identifier: MIT */
/* Tracepoints, breakpoints and context switches, on the real kernel. */
#include "live_sessions.h"

#include <string.h>
#include <unistd.h>

static void skip_without_tracepoints(void)
{
	skip_without_perf_events();
	skip_without_whole_system();
	skip_unless(access("/sys/kernel/tracing/events/sched/sched_stat_runtime/format", R_OK) == 0,
		    "tracefs is not readable");
}

/* NULL at the end. */
static const pfa_sample *next_sample(void)
{
	const pfa_sample *sample;
	pfa_status status = pfa_session_next_sample(session, &sample, &error);

	assert_status(status, status == PFA_OK ? PFA_OK : PFA_END);
	return status == PFA_OK ? sample : NULL;
}

START_TEST(tracepoints_have_their_fields)
{
	const char *seen = "", *path;

	skip_without_tracepoints();
	start(.events = "sched:sched_process_ex??", .command = COMMAND("/bin/sh", "-c", "exec /bin/true"));
	for (const pfa_sample *sample; (sample = next_sample());) {
		const char *field = strcmp(sample->event->name, "sched:sched_process_exec") == 0 ? "filename" : "comm";

		assert_ok(pfa_sample_field_text(sample, pfa_event_find_field(sample->event, field), &path, &error));
		seen = format("%s %s", seen, path);
	}
	ck_assert_str_eq(seen, " /bin/sh /bin/true true");
	finish();
}
END_TEST

START_TEST(a_tracepoint_that_counts_many_at_once_gives_one_sample_with_that_period)
{
	size_t count = 0;
	uint64_t runtime;

	skip_without_tracepoints();
	build_spinner("");
	start(.events = "sched:sched_stat_runtime", .command = COMMAND("./spinner", "50"));
	for (const pfa_sample *sample; (sample = next_sample()); count++) {
		assert_ok(pfa_sample_field_integer(sample, pfa_event_find_field(sample->event, "runtime"), &runtime,
						   &error));
		ck_assert_uint_eq(sample->period, runtime);
	}
	ck_assert_uint_gt(count, 0);
	finish();
}
END_TEST

static volatile uint32_t watched;

static __attribute__((noinline)) void write_watched(void)
{
	for (uint32_t i = 0; i < 7; i++)
		watched = i;
}

START_TEST(a_breakpoint_samples_each_write)
{
	const char *event = format("mem:%p/4:w:u", (void *)&watched);

	skip_without_perf_events();

	pfa_status status = try_start((pfa_live_options){.events = event});

	skip_unless(status != PFA_ERROR_UNSUPPORTED, "the machine has no hardware breakpoints");
	assert_ok(status);
	write_watched();
	assert_ok(pfa_source_control(source, PFA_SOURCE_STOP, &error));
	ck_assert_uint_eq(count_to_the_end("write_watched"), 7);
	finish();
	assert_status(try_start((pfa_live_options){.events = "mem:0x1001/16:w:u"}), PFA_ERROR_UNSUPPORTED);
	assert_contains(error.message, "the length must be");
}
END_TEST

START_TEST(switch_records_alternate)
{
	const pfa_record *record;
	size_t sleeps = 0;
	bool is_out = false;

	skip_without_perf_events();
	start(.flags = PFA_LIVE_SWITCHES, .events = "page-faults,cpu-clock", .command = COMMAND("sleep", "0.01"));
	while (pfa_session_next_record(session, &record, &error) == PFA_OK) {
		if (!record->context_switch)
			continue;
		ck_assert(is_out != (bool)record->context_switch->out);
		is_out = record->context_switch->out;
		sleeps += is_out && !record->context_switch->preempted;
	}
	ck_assert_uint_ge(sleeps, 1);
	finish();
}
END_TEST

START_TEST(off_cpu_time_covers_a_sleep)
{
	uint64_t slept = 0;

	skip_without_perf_events();
	if (_i == 1)
		skip_without_whole_system();
	start(.flags = PFA_LIVE_OFF_CPU | (_i == 1 ? PFA_LIVE_SYSTEM : 0U), .stacks = PFA_LIVE_STACKS_FRAME_POINTER,
	      .command = COMMAND("sleep", "0.1"));

	const int32_t pid = pfa_live_command_pid(source);

	for (const pfa_sample *sample; (sample = next_sample());) {
		if (sample->pid != pid || !(sample->off_cpu & PFA_OFF_CPU_SLEPT))
			continue;
		ck_assert(_i == 0 || sample->callchain_length > 2);
		slept += sample->period;
	}
	ck_assert_uint_ge(slept, 90000000);
	finish();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, switch_records_alternate);
	tcase_add_loop_test(tests, off_cpu_time_covers_a_sleep, 0, 2);
	tcase_add_test(tests, tracepoints_have_their_fields);
	tcase_add_test(tests, a_tracepoint_that_counts_many_at_once_gives_one_sample_with_that_period);
	tcase_add_test(tests, a_breakpoint_samples_each_write);
}
