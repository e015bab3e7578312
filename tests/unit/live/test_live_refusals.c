/* SPDX-License-Identifier: MIT */
/* Options that are refused, and what happens when a simulated kernel refuses events or rings. */
#include "simulated_sessions.h"

#include <errno.h>
#include <string.h>

START_TEST(bad_options_are_explained)
{
	static const char *const malformed[] = {
		"",	      "cycles,",	   "{cycles",	       "{}",
		"cycles}",    "cycles:z",	   "cycles:pppp",      "cpu/event=1",
		"{{cycles}}", "cpu/umask=0x100/",  "cycles/period=x/", "mem:",
		"mem:0x10:",  "cs/call-graph=up/", "cs/name='a/",      "cs/stack-size=70000/"};
	static const int32_t absent = 77;
	const char *many = "cs";

	simulate(MACHINE_PLAIN);
	for (size_t i = 0; i < LENGTH_OF(malformed); i++)
		assert_refused(PFA_ERROR_ARGUMENT, "event", .events = malformed[i]);
	for (int i = 0; i < 256; i++)
		many = format("%s,cs", many);
	assert_refused(PFA_ERROR_LIMIT, "256 events in a group", .events = format("{%s}", many));
	for (int i = 0; i < 4; i++)
		many = format("%s,%s", many, many);
	assert_refused(PFA_ERROR_LIMIT, "4096 events", .events = many);
	assert_refused(PFA_ERROR_NOT_FOUND, "\"cylces\" is no event", .events = "cylces:u");
	assert_refused(PFA_ERROR_NOT_FOUND, "no term or event \"colour\"", .events = "cpu/colour=1/");
	assert_refused(PFA_ERROR_ARGUMENT, "not both", .frequency = 1, .period = 1);
	assert_refused(PFA_ERROR_ARGUMENT, "not both", .stacks = PFA_LIVE_STACKS_LBR, .branches = "any");
	assert_refused(PFA_ERROR_ARGUMENT, "not both", .flags = PFA_LIVE_SYSTEM, .pids = &absent, .pid_count = 1);
	assert_refused(PFA_ERROR_ARGUMENT, "no kind of stack", .stacks = 4);
	assert_refused(PFA_ERROR_ARGUMENT, "\"most\" is no branch filter", .branches = "any,most");
	assert_refused(PFA_ERROR_ARGUMENT, "no list of CPUs", .cpus = "3-1");
	assert_refused(PFA_ERROR_ARGUMENT, "unknown flags", .flags = 64);
	assert_refused(PFA_ERROR_ARGUMENT, "lists none", .tid_count = 1);
	assert_refused(PFA_ERROR_ARGUMENT, "reserved", .reserved = 1);
	assert_refused(PFA_ERROR_ARGUMENT, "empty", .command = (const char *const[]){NULL});
	assert_refused(PFA_ERROR_NOT_FOUND, "those are 0-3", .cpus = "2,5");
	assert_refused(PFA_ERROR_NOT_FOUND, "no process 77", .pids = &absent, .pid_count = 1);
	assert_refused(PFA_ERROR_LIMIT, "65528", .stack_bytes = 65529);
	assert_refused(PFA_ERROR_LIMIT, "1024 MiB", .ring_bytes = UINT64_MAX);
	assert_status(pfa_source_open_live(NULL, NULL, &error), PFA_ERROR_ARGUMENT);
}
END_TEST

static int refuse_call_stacks(const struct perf_event_attr *asked, int32_t tid)
{
	(void)tid;
	return asked->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ? EOPNOTSUPP : 0;
}

START_TEST(branches_fail_where_there_are_none)
{
	simulate(MACHINE_VIRTUAL);
	assert_refused(PFA_ERROR_UNSUPPORTED, "cannot record branches", .branches = "any");
	assert_refused(PFA_ERROR_UNSUPPORTED, "no branch ring", .stacks = PFA_LIVE_STACKS_LBR);
	assert_refused(PFA_ERROR_UNSUPPORTED, "takes a hardware event", .events = "cpu-clock", .branches = "u");
	assert_refused(PFA_ERROR_UNSUPPORTED, "no hardware counters", .events = "instructions");
	simulate(MACHINE_ARM);
	assert_refused(PFA_ERROR_UNSUPPORTED, "cannot record branches", .branches = "any");
	simulate(MACHINE_PLAIN);
	simulation.refusal = refuse_call_stacks;
	assert_refused(PFA_ERROR_UNSUPPORTED, "as a call stack", .stacks = PFA_LIVE_STACKS_LBR);
}
END_TEST

static int refuse_as_paranoid(const struct perf_event_attr *asked, int32_t tid)
{
	bool has_kernel_frames = (asked->sample_type & PERF_SAMPLE_CALLCHAIN) && !asked->exclude_callchain_kernel;

	return tid == -1 || !asked->exclude_kernel || has_kernel_frames ? EACCES : 0;
}

START_TEST(fallbacks_warn_and_refusals_say_what_to_do)
{
	simulate(MACHINE_VIRTUAL);
	simulation.refusal = refuse_as_paranoid;
	open_with(.events = "faults:u", .stacks = PFA_LIVE_STACKS_FRAME_POINTER);
	open_with(.stacks = PFA_LIVE_STACKS_FRAME_POINTER);
	ck_assert_str_eq(event_names(), "cpu-clock:u");
	assert_contains(warnings(), "sampling cpu-clock instead");
	assert_contains(warnings(), "user code only: kernel.perf_event_paranoid is 2");
	assert_refused(PFA_ERROR_PERMISSION, "sysctl kernel.perf_event_paranoid=1", .events = "cpu-clock:k");
	assert_refused(PFA_ERROR_PERMISSION, "sysctl kernel.perf_event_paranoid=0", .flags = PFA_LIVE_SYSTEM);
	ck_assert_int_eq(error.system_error, EACCES);
	assert_contains(error.message, "CAP_PERFMON");
	open_with(.flags = PFA_LIVE_OFF_CPU);
	assert_contains(warnings(), "off-CPU time has no stacks");
	simulate_file("proc/sys/kernel/perf_event_paranoid", "3\n");
	assert_refused(PFA_ERROR_PERMISSION, "or with CAP_SYS_ADMIN", .flags = PFA_LIVE_SYSTEM);
	ck_assert_ptr_null(strstr(error.message, "CAP_PERFMON"));
	simulate_file("proc/sys/kernel/perf_event_paranoid", "2\n");

	simulation.refusal = refuse_all;
	forced_refusal = EPERM;
	assert_refused(PFA_ERROR_PERMISSION, "seccomp", 0);
	forced_refusal = EMFILE;
	assert_refused(PFA_ERROR_LIMIT, "RLIMIT_NOFILE", 0);
	forced_refusal = ENOSYS;
	assert_refused(PFA_ERROR_UNSUPPORTED, "no perf_event_open", 0);
	forced_refusal = ESRCH;
	assert_refused(PFA_ERROR_NOT_FOUND, "has exited", 0);
	forced_refusal = EBUSY;
	assert_refused(PFA_ERROR_IO, "cannot open cycles", 0);
}
END_TEST

static int refuse_as_old(const struct perf_event_attr *asked, int32_t tid)
{
	(void)tid;
	if (asked->type == PERF_TYPE_HARDWARE && (asked->precise_ip > 1 || !asked->exclude_guest))
		return EOPNOTSUPP;
	return asked->build_id || asked->ksymbol || asked->read_format >= 1 << 4 ||
			       asked->branch_sample_type >= PERF_SAMPLE_BRANCH_HW_INDEX ||
			       (asked->inherit && (asked->sample_type & PERF_SAMPLE_READ))
		       ? EINVAL
		       : 0;
}

static int refuse_counters(const struct perf_event_attr *asked, int32_t tid)
{
	(void)tid;
	return asked->branch_sample_type & BRANCH_SAMPLE_COUNTERS ? EINVAL : 0;
}

START_TEST(old_kernels_get_less_and_the_session_is_told_the_truth)
{
	simulate(MACHINE_PLAIN);
	simulation.refusal = refuse_as_old;
	open_with(.events = "{cycles:P,branch-misses}:S", .branches = "u,hw_index,counter");
	ck_assert_uint_eq(event(0)->branch_sample_type, PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY);
	ck_assert(attr(0)->precise_ip == 1 && !attr(1)->inherit && event(0)->branch_counter_count == 0);
	ck_assert_mem_eq(attr(0), &simulated_event(3, PERF_TYPE_HARDWARE, 0)->attr, sizeof(struct perf_event_attr));
	assert_contains(warnings(), "cannot log branch counters");
	assert_contains(warnings(), "misses new threads");

	simulation.refusal = refuse_counters;
	open_with(.events = "{cycles,branch-misses}:S", .branches = "counter");
	ck_assert(attr(0)->inherit && attr(1)->inherit && !strstr(warnings(), "misses new threads"));
	pfa_session_put(session);
}
END_TEST

START_TEST(default_rings_shrink_to_the_locked_memory_limit)
{
	simulate(MACHINE_PLAIN);
	simulation.lockable_bytes = SIMULATED_CPUS * (516 * KIB);
	open_with(0);
	ck_assert_uint_eq(simulated_event(0, 0, 0)->ring->data_size, 256 * KIB);
	assert_refused(PFA_ERROR_LIMIT, "perf_event_mlock_kb is 516", .ring_bytes = MIB);
	simulation.lockable_bytes = 0;
	assert_refused(PFA_ERROR_LIMIT, "RLIMIT_MEMLOCK", 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, bad_options_are_explained);
	tcase_add_test(tests, branches_fail_where_there_are_none);
	tcase_add_test(tests, fallbacks_warn_and_refusals_say_what_to_do);
	tcase_add_test(tests, old_kernels_get_less_and_the_session_is_told_the_truth);
	tcase_add_test(tests, default_rings_shrink_to_the_locked_memory_limit);
}
