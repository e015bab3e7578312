/* SPDX-License-Identifier: MIT */
/* Which threads, CPUs and cgroups of a simulated machine the events are opened for. */
#include "simulated_sessions.h"

#include <errno.h>

START_TEST(each_cpu_reports_its_switches_once)
{
	simulate(MACHINE_HYBRID);
	open_with(.events = "instructions,{cycles,branches}", .flags = PFA_LIVE_SWITCHES);
	for (int32_t cpu = 0; cpu < SIMULATED_CPUS; cpu++) {
		size_t count = 0;

		for (size_t i = 0; i < simulation.event_count; i++)
			count += simulation.events[i].cpu == cpu && simulation.events[i].attr.context_switch;
		ck_assert_uint_eq(count, 1);
	}
	open_with(.events = "faults", .flags = PFA_LIVE_OFF_CPU, .frequency = 99);
	ck_assert_str_eq(event_names(), "faults context-switches");
	ck_assert(event(1)->period == 1 && attr(1)->context_switch && !attr(0)->context_switch);
	open_with(.events = "cs/period=1/", .flags = PFA_LIVE_OFF_CPU);
	ck_assert_str_eq(event_names(), "cs/period=1/");
	pfa_session_put(session);
}
END_TEST

static size_t count_opened(int32_t tid, uint32_t type)
{
	size_t count = 0;

	for (size_t i = 0; i < simulation.event_count; i++)
		count += simulation.events[i].tid == tid && simulation.events[i].attr.type == type;
	return count;
}

START_TEST(maps_are_followed_on_every_thread_and_cpu)
{
	static const int32_t tids[] = {4243, 4243};

	simulate(MACHINE_PLAIN);
	simulate_file("proc/4243/status", "Name:\tTgid: 9\nTgid:\t4242\n");
	simulate_file("proc/4242/task/4243/comm", "second\n");
	open_with(.tids = tids, .tid_count = 2, .cpus = "1");
	ck_assert(count_opened(4243, PERF_TYPE_HARDWARE) == 1 && count_opened(4242, PERF_TYPE_HARDWARE) == 0);
	ck_assert(count_opened(4243, PERF_TYPE_SOFTWARE) == 4 && count_opened(4242, PERF_TYPE_SOFTWARE) == 4);
	pfa_session_put(session);
}
END_TEST

static void simulate_cgroups(const char *mounts)
{
	simulate_file("proc/self/mounts", mounts);
	simulate_file("sys/fs/cgroup/unified/shop/cart/cgroup.procs", "");
	simulate_file("sys/fs/cgroup/unified/shopping/cgroup.procs", "");
	simulate_file("sys/fs/cgroup/old/legacy/cgroup.procs", "");
}

#define CGROUPS(...)                                                                                                   \
	.cgroups = (const char *const[]){__VA_ARGS__}, .cgroup_count = LENGTH_OF(((const char *[]){__VA_ARGS__}))

static size_t count_for_cgroups(void)
{
	size_t count = 0;

	for (size_t i = 0; i < simulation.event_count; i++)
		count += simulation.events[i].is_for_cgroup && !simulation.events[i].attr.inherit;
	return count;
}

START_TEST(cgroups_are_found_by_path_or_name_and_opened_once)
{
	const char *unified = format("cgroup2 %s cgroup2 rw 0 0\n", scratch_path("sys/fs/cgroup/unified"));

	simulate(MACHINE_PLAIN);
	assert_refused(PFA_ERROR_UNSUPPORTED, "is mounted", CGROUPS("shop"));
	simulate_cgroups(unified);
	open_with(CGROUPS("/shop/cart", "shop", scratch_path("sys/fs/cgroup/unified/shopping"), "shop/cart/"));
	ck_assert_uint_eq(count_for_cgroups(), 2 * SIMULATED_CPUS);
	ck_assert(count_opened(-1, PERF_TYPE_SOFTWARE) == SIMULATED_CPUS && count_opened(-1, PERF_TYPE_HARDWARE) == 0);
	assert_refused(PFA_ERROR_NOT_FOUND, "there is no cgroup legacy", CGROUPS("shop", "legacy"));
	assert_refused(PFA_ERROR_ARGUMENT, "is outside", CGROUPS(scratch_path("sys/fs/cgroup/old/legacy")));
	assert_refused(PFA_ERROR_ARGUMENT, "is empty", CGROUPS(""));
	assert_refused(PFA_ERROR_ARGUMENT, "not both", CGROUPS("shop"), .flags = PFA_LIVE_SYSTEM);
	assert_refused(PFA_ERROR_ARGUMENT, "lists none", .cgroup_count = 1);
	simulate_cgroups(format("%scgroup %s cgroup rw,perf_event 0 0\n", unified, scratch_path("sys/fs/cgroup/old")));
	open_with(CGROUPS("legacy"));
	pfa_session_put(session);
}
END_TEST

START_TEST(many_threads_on_many_cpus_fit_through_their_cgroup)
{
	simulate(MACHINE_PLAIN);
	simulate_file("sys/devices/system/cpu/online", "0-63\n");
	simulate_cgroups(format("cgroup2 %s cgroup2 rw 0 0\n", scratch_path("sys/fs/cgroup/unified")));
	shell("cd proc/4242/task && mkdir $(seq 5001 6999)");
	open_with(CGROUPS("shop"), .ring_bytes = 1);
	ck_assert_uint_eq(simulation.event_count, 128);
	simulation.refusal = refuse_all;
	forced_refusal = EMFILE;
	assert_refused(PFA_ERROR_LIMIT, "takes 256000,", 0);
	assert_contains(error.message, "or sample its cgroup");
}
END_TEST

START_TEST(no_single_record_wakes_the_reader)
{
	simulate(MACHINE_PLAIN);
	open_with(0);
	for (size_t i = 0; i < simulation.event_count; i++)
		ck_assert(simulation.events[i].attr.watermark && simulation.events[i].attr.wakeup_watermark >= 4 * KIB);
	pfa_session_put(session);
}
END_TEST

static int threads_to_start;

static int start_a_thread(const struct perf_event_attr *asked, int32_t tid)
{
	if (tid == SIMULATED_PID && asked->type == PERF_TYPE_HARDWARE && threads_to_start > 0)
		simulate_file(format("proc/4242/task/%d/comm", 5000 + threads_to_start--), "late\n");
	return 0;
}

START_TEST(threads_that_start_while_attaching_are_sampled_once)
{
	simulate(MACHINE_PLAIN);
	simulation.refusal = start_a_thread;
	threads_to_start = 1;
	open_with(.cpus = "0");
	ck_assert(count_opened(5001, PERF_TYPE_HARDWARE) == 1 && !warnings()[0]);
	threads_to_start = 100;
	open_with(.cpus = "0");
	assert_contains(warnings(), "threads kept starting");
	pfa_session_put(session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, each_cpu_reports_its_switches_once);
	tcase_add_test(tests, maps_are_followed_on_every_thread_and_cpu);
	tcase_add_test(tests, cgroups_are_found_by_path_or_name_and_opened_once);
	tcase_add_test(tests, many_threads_on_many_cpus_fit_through_their_cgroup);
	tcase_add_test(tests, no_single_record_wakes_the_reader);
	tcase_add_test(tests, threads_that_start_while_attaching_are_sampled_once);
}
