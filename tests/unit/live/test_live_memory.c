/* SPDX-License-Identifier: MIT */
/* Fails each allocation of a live session in turn. The linker sends the library's allocations here. */
#include "source/live/live.h"
#include "support/simulated_machine.h"

#include <errno.h>
#include <sys/wait.h>

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size), *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size), *__wrap_realloc(void *old, size_t size);

enum { ADDED_PID = 4300 };

static size_t countdown; /* The allocation that takes it to 0 fails. */

static bool should_fail(void)
{
	return countdown > 0 && --countdown == 0;
}

void *__wrap_malloc(size_t size)
{
	return should_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return should_fail() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
	return should_fail() ? NULL : __real_realloc(old, size);
}

static pfa_status run_to_the_end(const pfa_live_options *options)
{
	pfa_session *session = NULL;
	pfa_source *source;
	const pfa_sample *sample;
	pfa_status status = live_open(&simulation.machine, options, &source, &error);

	if (status == PFA_OK)
		status = pfa_session_new(source, NULL, &session, &error);
	if (status == PFA_OK && !options->cgroups)
		status = pfa_live_add_process(source, ADDED_PID, &error);
	if (status == PFA_OK)
		status = pfa_source_control(source, PFA_SOURCE_STOP, &error);
	if (status == PFA_OK)
		status = pfa_session_next_sample(session, &sample, &error);
	if (status == PFA_END && (pfa_maps_count(pfa_thread_maps(pfa_session_thread(session, SIMULATED_PID))) != 1 ||
				  pfa_maps_count(pfa_session_kernel_maps(session)) != 3))
		ck_abort_msg("maps are missing");
	pfa_session_put(session);
	pfa_source_put(source);
	return status;
}

START_TEST(exhausted_memory_is_reported_and_leaves_nothing)
{
	static const char *const command[] = {"true", NULL};
	static const char *const cgroups[] = {"shop"};
	static const int32_t pid = SIMULATED_PID;
	const pfa_live_options options = {.size = sizeof options,
					  .command = command,
					  .pids = &pid,
					  .pid_count = _i == 0,
					  .cgroups = _i == 0 ? NULL : cgroups,
					  .cgroup_count = _i == 1,
					  .ring_bytes = 1,
					  .events = "{cycles,cs},sched:*"};
	size_t failures = 0;

	simulate(MACHINE_HYBRID);
	simulate_file("proc/4242/maps",
		      format("1000-2000 r-xp 0 08:01 %s /bin/sh\n", shell("stat -L -c %%i /bin/sh | tr -d '\\n'")));
	simulate_file("proc/kallsyms", "ffff1000 T _text\nffff2000 T _etext\nffff4000 t bpf_prog_1\t[bpf]\n");
	simulate_file("proc/modules", "ext4 100 1 - Live 0xffff3000\n");
	simulate_file("proc/4300/status", "Tgid:\t4300\n");
	simulate_file("proc/4300/task/4300/comm", "added\n");
	simulate_file("proc/self/mounts", format("cgroup2 %s cgroup2 rw 0 0\n", scratch_path("sys/fs/cgroup")));
	simulate_file("sys/fs/cgroup/shop/cgroup.procs", "");
	simulate_file("sys/kernel/tracing/events/sched/sched_switch/id", "7\n");
	simulate_file("sys/kernel/tracing/events/sched/sched_switch/format",
		      "ID: 7\n\tfield:int a;\toffset:8;\tsize:4;\n");
	for (;; failures++) {
		simulation.event_count = 0;
		countdown = failures + 1;

		pfa_status status = run_to_the_end(&options);
		bool has_failed = countdown == 0;

		countdown = 0;
		assert_status(status, has_failed ? PFA_ERROR_MEMORY : PFA_END);
		ck_assert(simulation.locked_bytes == 0 && waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
		if (!has_failed)
			break;
	}
	ck_assert_uint_gt(failures, 30);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, exhausted_memory_is_reported_and_leaves_nothing, 0, 2);
}
