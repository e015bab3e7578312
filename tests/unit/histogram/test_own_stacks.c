/* SPDX-License-Identifier: MIT */
/* A profiler that has pids, addresses and weights, and no records. */
#include "support/sessions.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pfa_context *context;
static pfa_machine *machine;
static pfa_unwinder *unwinder;

static void start(void)
{
	assert_ok(pfa_context_new(NULL, &context, &error));
	assert_ok(pfa_machine_new(context, &machine, &error));
	assert_ok(pfa_unwinder_new(context, &unwinder, &error));
}

static void finish(void)
{
	pfa_unwinder_put(unwinder);
	pfa_machine_put(machine);
	pfa_context_put(context);
}

static pfa_maps *maps_of(int32_t pid, const pfa_maps *earlier)
{
	pfa_maps *maps;

	assert_ok(pfa_machine_open_maps(machine, pid, earlier, &maps, &error));
	return maps;
}

static pfa_stack *follow(pfa_maps *maps, pfa_maps *kernel, uint32_t flags, const uint64_t *addresses, size_t count)
{
	pfa_stack *stack;

	assert_ok(pfa_unwinder_follow(unwinder, maps, kernel, addresses, count, flags, &stack, &error));
	return stack;
}

static const char *names_of(pfa_stack *stack)
{
	const char *text = "";
	size_t count;

	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, i);

		text = format("%s%s%s ", text, frame->symbol ? pfa_symbol_name(frame->symbol) : "?",
			      frame->flags & PFA_FRAME_KERNEL ? "[k]" : "");
	}
	return text;
}

/* A library whose function `second` starts where `first` ends. Returns the address of `second`. */
static uint64_t load_library(const char *name)
{
	write_text("two.s", ".text\n.globl first, second\n.type first,%function\n.type second,%function\n"
			    "first: .fill 16,1,0\n.size first,16\nsecond: .fill 16,1,0\n.size second,16\n"
			    ".section .note.GNU-stack,\"\",%progbits\n");
	shell("$OWN_CC -shared -nostdlib -Wl,--build-id two.s -o %s", name);

	void *library = dlopen(scratch_path(name), RTLD_NOW);

	ck_assert_ptr_nonnull(library);
	return (uintptr_t)dlsym(library, "second");
}

START_TEST(addresses_are_taken_as_in_a_chain_and_maps_can_be_refreshed)
{
	start();

	pfa_maps *before = maps_of(getpid(), NULL);
	const uint64_t second = load_library("two.so"), addresses[] = {second, second, 8};
	pfa_maps *after = maps_of(getpid(), before);

	ck_assert_str_eq(names_of(follow(before, NULL, 0, addresses, 3)), "? ? ? ");
	ck_assert_str_eq(names_of(follow(after, NULL, 0, addresses, 3)), "second first ? ");
	ck_assert_str_eq(names_of(follow(after, NULL, PFA_FOLLOW_ALL_RETURN, addresses, 3)), "first first ? ");
	ck_assert_str_eq(names_of(follow(NULL, NULL, PFA_FOLLOW_ALL_RETURN, addresses, 1)), "? ");
	ck_assert_uint_eq(pfa_stack_end(follow(after, NULL, 0, NULL, 0)), PFA_STACK_NOT_RECORDED);
	ck_assert_ptr_eq(pfa_map_dso(pfa_maps_find(before, (uintptr_t)start)),
			 pfa_map_dso(pfa_maps_find(after, (uintptr_t)start)));
	pfa_maps_put(before);
	assert_status(pfa_machine_open_maps(machine, -1, NULL, &before, &error), PFA_ERROR_NOT_FOUND);
	assert_status(pfa_machine_open_maps(machine, 999999999, NULL, &before, &error), PFA_ERROR_NOT_FOUND);
	assert_contains(error.message, "process 999999999: No such process");
	pfa_maps_put(after);
	finish();
}
END_TEST

/* The perf map is deleted before the refresh, so only the earlier maps can pass the name on. */
START_TEST(refreshed_maps_keep_the_names_of_generated_code)
{
	const void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uint64_t address = (uintptr_t)code;
	const char *perf_map = format("/tmp/perf-%d.map", getpid());

	ck_assert_ptr_ne(code, MAP_FAILED);
	start();
	write_text(perf_map, format("%" PRIx64 " 10 generated\n", address));

	pfa_maps *before = maps_of(getpid(), NULL);
	const char *first_names = names_of(follow(before, NULL, 0, &address, 1));

	ck_assert_int_eq(unlink(perf_map), 0);
	ck_assert_str_eq(first_names, "generated ");

	pfa_maps *refreshed = maps_of(getpid(), before), *unrelated = maps_of(getpid(), NULL);

	pfa_maps_put(before);
	ck_assert_str_eq(names_of(follow(refreshed, NULL, 0, &address, 1)), "generated ");
	ck_assert_str_eq(names_of(follow(unrelated, NULL, 0, &address, 1)), "? ");
	pfa_maps_put(refreshed);
	pfa_maps_put(unrelated);
	finish();
}
END_TEST

/* The child sees the library at a path that is empty for us, as in a container, and has exited when we ask. */
START_TEST(files_of_another_mount_namespace_outlast_their_process)
{
	uint64_t second = 0;
	int ready[2], status;

	shell_status(&status, "unshare -m true 2>&1");
	skip_unless(status == 0, "namespaces are not allowed");
	skip_unless(!is_emulated(), "qemu shows the emulated maps of a process only to itself");
	shell("mkdir inside");
	ck_assert_int_eq(pipe(ready), 0);

	const pid_t child = fork();

	if (child == 0) {
		if (unshare(CLONE_NEWNS) == 0 && shell("mount --make-rprivate / && mount -t tmpfs none inside"))
			second = load_library("inside/two.so");
		if (write(ready[1], &second, sizeof second) == sizeof second)
			pause();
		_exit(1);
	}
	close(ready[1]);
	ck_assert_int_eq(read(ready[0], &second, sizeof second), sizeof second);
	close(ready[0]);
	start();

	pfa_maps *maps = maps_of(child, NULL);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	ck_assert_int_ne(access("inside/two.so", F_OK), 0);
	ck_assert_str_eq(names_of(follow(maps, NULL, 0, &second, 1)), "second ");
	pfa_maps_put(maps);
	finish();
}
END_TEST

START_TEST(leading_addresses_can_be_the_kernels)
{
	const uint64_t schedule = strtoull(shell("grep ' [Tt] schedule$' /proc/kallsyms || true"), NULL, 16);

	skip_unless(schedule != 0, "the kernel hides its symbols");
	start();

	const uint64_t second = load_library("two.so"), addresses[] = {schedule, schedule + 4, second, second};
	const uint64_t marked[] = {PERF_CONTEXT_KERNEL, schedule, schedule + 4, PERF_CONTEXT_USER, second, second};
	pfa_maps *maps = maps_of(getpid(), NULL), *kernel;

	assert_ok(pfa_machine_open_kernel_maps(machine, &kernel, &error));
	ck_assert_str_eq(names_of(follow(maps, kernel, 0, addresses, 4)), "schedule[k] schedule[k] second first ");
	ck_assert_str_eq(names_of(follow(maps, kernel, 0, marked, 6)), "schedule[k] schedule[k] second first ");
	pfa_maps_put(maps);
	pfa_maps_put(kernel);
	finish();
}
END_TEST

START_TEST(a_stack_gives_objects_offsets_and_build_ids_without_reading_names)
{
	const uint64_t second = load_library("two.so");
	size_t count, id_size;

	start();

	pfa_maps *maps = maps_of(getpid(), NULL);
	pfa_stack *stack = follow(maps, NULL, 0, &second, 1);

	assert_ok(pfa_stack_resolve(stack, PFA_RESOLVE_NO_NAMES, &count, &error));

	const pfa_frame frame = *pfa_stack_frame(stack, 0);

	ck_assert(!frame.symbol && frame.reason == PFA_REASON_NOT_ASKED);
	ck_assert(pfa_dso_build_id(frame.dso, &id_size) && id_size == 20);
	for (size_t i = 0; i < pfa_dso_candidate_count(frame.dso); i++)
		ck_assert(!(pfa_dso_candidate(frame.dso, i)->uses & PFA_USE_SYMBOLS));
	assert_ok(pfa_dso_resolve(frame.dso, &frame.offset, 1, 0, &count, &error));
	ck_assert_str_eq(pfa_symbol_name(pfa_dso_frame(frame.dso, 0)->symbol), "second");
	assert_status(pfa_stack_resolve(stack, PFA_RESOLVE_NO_NAMES | PFA_RESOLVE_LINES, &count, &error),
		      PFA_ERROR_ARGUMENT);
	pfa_maps_put(maps);
	finish();
}
END_TEST

/* Its context is gone when it returns. */
static pfa_histogram *histogram_of_own(uint64_t second, uint64_t flags)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = flags};
	const uint64_t addresses[] = {second + 1, second};
	pfa_histogram *histogram;

	start();
	assert_ok(pfa_histogram_new(NULL, "comm,pid,label:user,symbol", &options, &histogram, &error));

	pfa_maps *maps = maps_of(getpid(), NULL);

	for (size_t i = 0; i < 6; i++) {
		const char *const labels[] = {"other", "x", "user", i % 3 ? "ann" : "bo"};
		const pfa_own_sample sample = {.size = sizeof sample,
					       .period = 10,
					       .samples = 2,
					       .stack = i < 5 ? follow(maps, NULL, 0, addresses, 2) : NULL,
					       .comm = "app",
					       .pid = 7,
					       .flags = PFA_OWN_SAMPLE_HAS_PID,
					       .labels = labels,
					       .label_count = i < 5 ? 2 : 1};

		assert_ok(pfa_histogram_add_own(histogram, &sample, &error));
	}
	pfa_maps_put(maps);
	finish();
	return histogram;
}

START_TEST(own_samples_sort_and_merge_like_any_others)
{
	static const uint64_t flags[] = {0, PFA_HISTOGRAM_CHILDREN_TOTALS, PFA_HISTOGRAM_CHILDREN,
					 PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_FRAME_ADDRESSES};
	const uint64_t second = load_library("two.so");
	pfa_histogram *histogram = histogram_of_own(second, flags[_i]), *other = histogram_of_own(second, flags[_i]);
	const char *rows = "";
	const pfa_row *row;

	assert_ok(pfa_histogram_merge(histogram, other, &error));
	pfa_histogram_put(other);
	assert_ok(pfa_histogram_sort(histogram, &error));
	for (size_t i = 0; (row = pfa_histogram_row(histogram, 0, i)); i++) {
		const char *user = pfa_histogram_value(histogram, 0, i, 2)->text;

		ck_assert(row->pid == 7 && strcmp(row->comm, "app") == 0 && row->period == 5 * row->samples);
		rows = format("%s%s:%s=%d/%d ", rows, user ? user : "?",
			      row->symbol ? pfa_symbol_name(row->symbol) : "?", (int)row->period,
			      (int)row->children_period);
	}
	ck_assert_str_eq(rows, _i ? "ann:second=60/60 ann:first=0/60 bo:second=40/40 bo:first=0/40 ?:?=20/20 "
				  : "ann:second=60/60 bo:second=40/40 ?:?=20/20 ");
	ck_assert_str_eq(pfa_histogram_table(histogram, 0)->event, "weight");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(a_zero_is_a_pid_or_a_cpu_only_with_its_flag)
{
	pfa_own_sample sample = {.size = sizeof sample, .period = 2};
	pfa_histogram *histogram;

	assert_ok(pfa_histogram_new(NULL, "pid,tid,cpu", NULL, &histogram, &error));
	assert_ok(pfa_histogram_add_own(histogram, &sample, &error));
	sample.period = 1;
	sample.tid = 9;
	sample.flags = PFA_OWN_SAMPLE_HAS_PID | PFA_OWN_SAMPLE_HAS_CPU;
	assert_status(pfa_histogram_add_own(histogram, &sample, &error), PFA_ERROR_ARGUMENT);
	sample.flags |= PFA_OWN_SAMPLE_HAS_TID;
	assert_ok(pfa_histogram_add_own(histogram, &sample, &error));
	sample.flags |= 1 << 3;
	assert_status(pfa_histogram_add_own(histogram, &sample, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_histogram_sort(histogram, &error));

	const pfa_row *unknown = pfa_histogram_row(histogram, 0, 0), *known = pfa_histogram_row(histogram, 0, 1);

	ck_assert(unknown->pid == -1 && unknown->tid == -1 && unknown->cpu == -1);
	ck_assert(known->pid == 0 && known->tid == 9 && known->cpu == 0 && known->samples == 1);
	pfa_histogram_put(histogram);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, addresses_are_taken_as_in_a_chain_and_maps_can_be_refreshed);
	tcase_add_test(tests, refreshed_maps_keep_the_names_of_generated_code);
	tcase_add_test(tests, files_of_another_mount_namespace_outlast_their_process);
	tcase_add_test(tests, leading_addresses_can_be_the_kernels);
	tcase_add_test(tests, a_stack_gives_objects_offsets_and_build_ids_without_reading_names);
	tcase_add_test(tests, a_zero_is_a_pid_or_a_cpu_only_with_its_flag);
	tcase_add_loop_test(tests, own_samples_sort_and_merge_like_any_others, 0, 4);
}
