/* SPDX-License-Identifier: MIT */
/* Replaces the allocator of the whole process, so that the libraries below this one run out of memory too. */
#include "base/workers.h"
#include "support/objects.h"
#include "support/sessions.h"
#include "support/trace.h"
#include "support/trace_analysis.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* A sanitizer's allocator if there is one, else the C library's. */
void *__interceptor_malloc(size_t size) __attribute__((weak));
void *__interceptor_calloc(size_t count, size_t size) __attribute__((weak));
void *__interceptor_realloc(void *memory, size_t size) __attribute__((weak));
void __lsan_ignore_object(const void *memory) __attribute__((weak));
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

#define UNINSTRUMENTED __attribute__((no_sanitize("address", "undefined", "thread")))

static struct {
	_Atomic uint64_t made, first_to_fail, last_to_fail;
	_Atomic uint64_t failed_on_workers;
	bool only_for_workers;
} allocations;

/* The sanitizer cannot survive a failure while it starts or ends a thread, so a thread begins as neither. */
static _Thread_local enum { UNCOUNTED, CALLER, WORKER } role;

UNINSTRUMENTED static bool is_prime(size_t number)
{
	for (size_t divisor = 2; divisor * divisor <= number; divisor++) {
		if (number % divisor == 0)
			return false;
	}
	return number > 1;
}

UNINSTRUMENTED static bool is_in(const char *library, const void *caller)
{
	Dl_info code;

	return dladdr(caller, &code) && strstr(code.dli_fname, library);
}

/*
 * The manual lists two limits that are not ours: capstone checks none of its allocations, and libdw neither checks
 * those of its hash tables nor frees one if the next allocation fails. They have a prime number of slots, and one more.
 */
UNINSTRUMENTED static bool is_hash_table_of_libdw(size_t size, const void *caller)
{
	const size_t slot_size = 2 * sizeof(void *);

	return size % slot_size == 0 && size > 8 * slot_size && is_prime(size / slot_size - 1) &&
	       is_in("libdw", caller);
}

UNINSTRUMENTED static bool is_to_fail(const void *caller)
{
	if (role == UNCOUNTED || (role == CALLER && allocations.only_for_workers))
		return false;
	allocations.made++;
	if (allocations.made < allocations.first_to_fail || allocations.made > allocations.last_to_fail ||
	    is_in("libcapstone", caller))
		return false;
	allocations.failed_on_workers += role == WORKER;
	errno = ENOMEM;
	return true;
}

UNINSTRUMENTED void *malloc(size_t size)
{
	bool is_exempt = allocations.last_to_fail != 0 && is_hash_table_of_libdw(size, __builtin_return_address(0));

	if (!is_exempt && is_to_fail(__builtin_return_address(0)))
		return NULL;

	void *memory = (__interceptor_malloc ? __interceptor_malloc : __libc_malloc)(size);

	if (is_exempt && __lsan_ignore_object)
		__lsan_ignore_object(memory);
	return memory;
}

UNINSTRUMENTED void *calloc(size_t nmemb, size_t size)
{
	return is_to_fail(__builtin_return_address(0))
		       ? NULL
		       : (__interceptor_calloc ? __interceptor_calloc : __libc_calloc)(nmemb, size);
}

UNINSTRUMENTED void *realloc(void *ptr, size_t size)
{
	return is_to_fail(__builtin_return_address(0))
		       ? NULL
		       : (__interceptor_realloc ? __interceptor_realloc : __libc_realloc)(ptr, size);
}

static int threads_allowed = INT32_MAX;
static void *(*start_of_worker)(void *);

static void *run_worker(void *user)
{
	role = WORKER;
	start_of_worker(user);
	role = UNCOUNTED;
	return NULL;
}

/* The caller would take most jobs back before a worker woke up. With this wait, each runs on a worker. */
static void wait_for_worker(const pfa_context *context, const struct job *job)
{
	while (allocations.only_for_workers && workers_count(context) > 0 && !job_is_done(job))
		usleep(10);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names. */
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
__typeof__(job_submit) __real_job_submit, __wrap_job_submit, __real_job_submit_first, __wrap_job_submit_first;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *user)
{
	if (threads_allowed-- <= 0 || is_to_fail(NULL))
		return EAGAIN;
	start_of_worker = start;
	role = UNCOUNTED;

	const int failure = __real_pthread_create(thread, attributes, run_worker, user);

	role = CALLER;
	return failure;
}

void __wrap_job_submit(pfa_context *context, struct job *job)
{
	__real_job_submit(context, job);
	wait_for_worker(context, job);
}

void __wrap_job_submit_first(pfa_context *context, struct job *job)
{
	__real_job_submit_first(context, job);
	wait_for_worker(context, job);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static pfa_status analyse_file(analyser *use, const pfa_session_options *options, struct findings *findings)
{
	pfa_source *source;
	pfa_status status = pfa_source_open_file("perf.data", NULL, &source, &error);

	if (status == PFA_OK)
		status = use(source, options, findings, &error);
	pfa_source_put(source);
	return status;
}

/* The harness finds what any of the runs leaks. */
static uint64_t fail_each_allocation(analyser *use, const pfa_session_options *options, bool for_good)
{
	struct findings right = {0}, findings = {0};
	uint64_t failures = 0;

	assert_ok(analyse_file(use, options, &right));
	ck_assert_uint_gt(right.named_frames, 5);
	role = CALLER;
	for (uint64_t first = 1;; first++) {
		allocations.made = 0;
		allocations.first_to_fail = first;
		allocations.last_to_fail = for_good ? UINT64_MAX : first;

		pfa_status status = analyse_file(use, options, &findings);
		uint64_t made = allocations.made;

		allocations.last_to_fail = 0;
		if (status == PFA_OK ? findings.digest != right.digest : status != PFA_ERROR_MEMORY)
			ck_abort_msg("allocation %d: %s", (int)first,
				     status == PFA_OK ? "a wrong result" : error.message);
		failures += status != PFA_OK;
		if (made < first)
			break;
	}
	return failures;
}

/* Its files are then searched for, and no finder supplies them. */
static void save_files(struct specimen *specimen)
{
	static const char *const paths[] = {"specimen.so", NULL, "kallsyms", "tmp/perf-4000.map", "jit-4000.dump"};

	shell("mkdir tmp");
	for (size_t i = 0; i < LENGTH_OF(paths); i++) {
		if (paths[i])
			write_file(paths[i], specimen->files[i].items, specimen->files[i].count);
	}
	specimen->context = *test_options()->context;
	specimen->context.kallsyms = "kallsyms";
}

/* One failure in a file with a finder; or a failure for good in a compressed pipe, with files that are searched for. */
START_TEST(each_run_ends_in_an_error_or_the_right_result)
{
	struct recorder recorder = {0};
	struct specimen specimen;

	specimen_init(&specimen);
	record_specimen(&recorder);
	if (_i == 1) {
		save_files(&specimen);
		if (pfa_features() & PFA_FEATURE_ZSTD)
			compress_records(&recorder, 0, RECORD_COMPRESSED2, 500);
	}

	const struct bytes *recording = _i == 1 ? as_pipe(&recorder) : as_file(&recorder);

	write_file("perf.data", recording->items, recording->count);
	ck_assert_uint_gt(fail_each_allocation(analyse, &specimen.session, _i == 1), 100);
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}
END_TEST

enum { TRACE_STEPS = 18 };

/* glibc's regexec() tells a failed allocation as no match. Its regcomp() cannot survive one, as the manual says. */
static pfa_status analyse_parents(pfa_source *source, const pfa_session_options *options, struct findings *findings,
				  pfa_error *failure)
{
	const pfa_histogram_options by_parent = {.size = sizeof by_parent, .parent = "e"};
	pfa_histogram *histogram = NULL;
	pfa_session *session;
	const pfa_row *row;
	pfa_status status = pfa_session_new(source, options, &session, failure);

	*findings = (struct findings){0};
	role = UNCOUNTED;
	if (status == PFA_OK)
		status = pfa_histogram_new(session, "parent", &by_parent, &histogram, failure);
	role = CALLER;
	if (status == PFA_OK)
		status = pfa_histogram_add_all(histogram, session, failure);
	if (status == PFA_OK)
		status = pfa_histogram_sort(histogram, failure);
	for (size_t i = 0; (row = pfa_histogram_row(histogram, 0, i)); i++) {
		note_text(findings, pfa_histogram_value(histogram, 0, i, 0)->text);
		note_number(findings, row->period);
		findings->named_frames += row->samples;
	}
	pfa_histogram_put(histogram);
	pfa_session_put(session);
	return status;
}

START_TEST(each_use_of_a_trace_ends_in_an_error_or_the_right_result)
{
	static analyser *const analysers[] = {analyse_records, analyse_columns, analyse_own_stacks, analyse_parents};
	struct recorder recorder = {0};
	struct specimen specimen;

	specimen_init_for_trace(&specimen, TRACE_STEPS);
	record_trace(&recorder, 1, TRACE_STEPS);

	const struct bytes *recording = _i == 1 ? as_pipe(&recorder) : as_file(&recorder);

	write_file("perf.data", recording->items, recording->count);
	ck_assert_uint_gt(fail_each_allocation(analysers[_i], &specimen.session, false), 100);
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}
END_TEST

/* Workers then read and decompress the recording, load symbols, kallsyms and lines, and compress the export. */
static void prepare_for_workers(struct specimen *specimen)
{
	struct recorder recorder = {0};

	specimen_init_for_trace(specimen, TRACE_STEPS);
	save_files(specimen);
	record_trace(&recorder, 1, TRACE_STEPS);

	const struct build_id id = build_id_of_file("specimen.so");

	add_build_id(&recorder, SPECIMEN_PATH, id.bytes, id.size);
	add_build_id(&recorder, KERNEL_PATH, (const uint8_t *)"a kernel of no release", 20);
	if (pfa_features() & PFA_FEATURE_ZSTD)
		compress_records(&recorder, 0, RECORD_COMPRESSED2, 500);

	const struct bytes *recording = as_file(&recorder);

	write_file("perf.data", recording->items, recording->count);
	recorder_exit(&recorder);
}

/* Once on any thread, where starting one counts as an allocation; or on the workers alone, once or for good. */
START_TEST(a_run_with_workers_ends_in_an_error_or_the_right_result)
{
	struct specimen specimen;

	prepare_for_workers(&specimen);
	specimen.session.worker_count = 1;
	allocations.only_for_workers = _i > 0;

	const uint64_t failures = fail_each_allocation(analyse_records, &specimen.session, _i == 2);

	ck_assert_uint_gt(_i > 0 ? allocations.failed_on_workers : failures, 30);
	specimen_exit(&specimen);
}
END_TEST

/* The histogram is sorted after the session has gone, even if adding has failed. */
static pfa_status analyse_stored_stacks(pfa_source *source, const pfa_session_options *options,
					struct findings *findings, pfa_error *failure)
{
	const pfa_histogram_options with_stacks = {.size = sizeof with_stacks, .flags = PFA_HISTOGRAM_STACKS};
	pfa_histogram *histogram = NULL;
	const pfa_counted_stack *stack;
	pfa_session *session;
	pfa_status status = pfa_session_new(source, options, &session, failure);

	*findings = (struct findings){0};
	if (status == PFA_OK)
		status = pfa_histogram_new(session, "pid", &with_stacks, &histogram, failure);
	if (status == PFA_OK)
		status = pfa_histogram_add_all(histogram, session, failure);
	pfa_session_put(session);

	const pfa_status sorting = pfa_histogram_sort(histogram, NULL);

	for (size_t i = 0; (stack = pfa_histogram_stack(histogram, 0, i)); i++) {
		note_number(findings, stack->samples);
		note_number(findings, stack->sites[0]);
		findings->named_frames += stack->site_count;
	}
	pfa_histogram_put(histogram);
	return status == PFA_OK ? sorting : status;
}

START_TEST(stacks_that_a_worker_stores_end_in_an_error_or_the_right_result)
{
	pfa_session_options *options = test_options();
	struct recorder recorder = {0};

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "a b c d e f g h");
	for (unsigned i = 0; i < 1300; i++)
		add_calls(&recorder, 10, format("%060o", i % 700), 1);

	const struct bytes *recording = as_file(&recorder);

	write_file("perf.data", recording->items, recording->count);
	options->worker_count = 1;
	allocations.only_for_workers = _i > 0;

	const uint64_t failures = fail_each_allocation(analyse_stored_stacks, options, false);

	ck_assert_uint_gt(_i > 0 ? allocations.failed_on_workers : failures, 10);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(a_session_that_is_refused_threads_gives_the_same_result)
{
	struct findings alone = {0}, findings = {0};
	struct specimen specimen;

	prepare_for_workers(&specimen);
	assert_ok(analyse_file(analyse_records, &specimen.session, &alone));
	specimen.session.worker_count = 4;
	for (int allowed = 0; allowed < 3; allowed++) {
		threads_allowed = allowed;
		assert_ok(analyse_file(analyse_records, &specimen.session, &findings));
		ck_assert_uint_eq(findings.digest, alone.digest);
		ck_assert_int_lt(threads_allowed, allowed);
	}
	specimen_exit(&specimen);
}
END_TEST

/* Reads this process's maps twice, and sums the offsets of a stack in them. */
static pfa_status follow_own_stack(const char *path UNUSED, uint64_t *sum)
{
	const uint64_t addresses[] = {(uintptr_t)follow_own_stack, (uintptr_t)pfa_machine_new};
	pfa_maps *first = NULL, *second = NULL;
	pfa_unwinder *unwinder = NULL;
	pfa_machine *machine = NULL;
	pfa_context *context;
	pfa_stack *stack = NULL;
	size_t count = 0;
	pfa_status status = pfa_context_new(NULL, &context, &error);

	if (status == PFA_OK && (status = pfa_machine_new(context, &machine, &error)) == PFA_OK)
		status = pfa_machine_open_maps(machine, getpid(), NULL, &first, &error);
	if (status == PFA_OK && (status = pfa_machine_open_maps(machine, getpid(), first, &second, &error)) == PFA_OK)
		status = pfa_unwinder_new(context, &unwinder, &error);
	pfa_machine_put(machine);
	if (status == PFA_OK)
		status =
			pfa_unwinder_follow(unwinder, second, NULL, addresses, LENGTH_OF(addresses), 0, &stack, &error);
	if (status == PFA_OK)
		status = pfa_stack_resolve(stack, PFA_RESOLVE_NO_NAMES, &count, &error);
	for (*sum = pfa_maps_count(first) + pfa_maps_count(second); status == PFA_OK && count-- > 0;)
		*sum += pfa_stack_frame(stack, count)->offset;
	pfa_maps_put(first);
	pfa_maps_put(second);
	pfa_unwinder_put(unwinder);
	pfa_context_put(context);
	return status;
}

/* Sums what the calls on an object's symbols and code give. */
static pfa_status walk_object(const char *path, uint64_t *sum)
{
	pfa_context *context = NULL;
	pfa_symbol *found = NULL;
	pfa_dso *dso = NULL;
	size_t symbol_count = 0, count = 0;
	uint64_t addresses[8];
	pfa_status status = pfa_context_new(NULL, &context, &error);

	if (status == PFA_OK)
		status = pfa_dso_open(context, path, NULL, 0, &dso, &error);
	if (status == PFA_OK)
		status = pfa_dso_find_symbol(dso, "hidden", &found, &error);
	if (status == PFA_OK)
		status = pfa_dso_list_symbols(dso, &symbol_count, &error);
	if (status == PFA_OK && (pfa_features() & PFA_FEATURE_DISASSEMBLE))
		status = pfa_dso_find_instructions(dso, pfa_symbol_address(found), UINT64_MAX, addresses,
						   LENGTH_OF(addresses), &count, &error);
	*sum = symbol_count + pfa_symbol_address(found) + (count > 0 ? addresses[count - 1] : 0);
	pfa_dso_put(dso);
	pfa_context_put(context);
	return status;
}

START_TEST(work_without_a_session_ends_in_an_error_or_the_right_result)
{
	pfa_status (*const work)(const char *, uint64_t *) = _i == 0 ? walk_object : follow_own_stack;
	const char *path = format("%s/tests/support/specimen.elf", getenv("BUILD_ROOT"));
	uint64_t right = 0, sum = 0, first = 0;

	assert_ok(work(path, &right));
	role = CALLER;
	do {
		allocations.made = 0;
		allocations.first_to_fail = allocations.last_to_fail = ++first;

		const pfa_status status = work(path, &sum);

		allocations.last_to_fail = 0;
		if (status == PFA_OK ? sum != right : status != PFA_ERROR_MEMORY)
			ck_abort_msg("allocation %d: %s", (int)first,
				     status == PFA_OK ? "a wrong result" : error.message);
	} while (allocations.made >= first);
	ck_assert_uint_gt(first, 20);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, work_without_a_session_ends_in_an_error_or_the_right_result, 0, 2);
	tcase_add_loop_test(tests, each_use_of_a_trace_ends_in_an_error_or_the_right_result, 0, 4);
	tcase_add_loop_test(tests, a_run_with_workers_ends_in_an_error_or_the_right_result, 0, 3);
	tcase_add_loop_test(tests, stacks_that_a_worker_stores_end_in_an_error_or_the_right_result, 0, 2);
	tcase_add_test(tests, a_session_that_is_refused_threads_gives_the_same_result);
	tcase_add_loop_test(tests, each_run_ends_in_an_error_or_the_right_result, 0, 2);
}
