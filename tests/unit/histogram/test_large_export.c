/* SPDX-License-Identifier: MIT */
/* Exports of many stacks, which are sorted by several keys in turn and compressed in many blocks. */
#include "base/workers.h"
#include "support/sessions.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES = 12000, DEEPEST = 100, SHARED_CALLS = 30, FUNCTIONS = 5, PID = 10 };

static struct recorder recorder;

/* Stacks share their outer calls, end at any depth, and differ in addresses more than in functions. */
static void record_maze(void)
{
	uint64_t chain[DEEPEST], seed = 3;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, PID, "e d c b a");
	for (size_t i = 0; i < SAMPLES; i++) {
		const size_t length = 1 + (size_t)(next_random(&seed) % DEEPEST);

		for (size_t depth = 0; depth < length; depth++)
			chain[length - 1 - depth] =
				FUNCTION(depth < SHARED_CALLS ? 0 : next_random(&seed) % FUNCTIONS) + 1 +
				next_random(&seed) % 200;
		add_sample(&recorder,
			   (struct test_sample){.pid = PID, .ip = chain[0], .chain = chain, .chain_length = length});
	}
}

static pfa_session *open_maze(uint64_t workers)
{
	pfa_session_options options = *test_options();

	options.worker_count = workers;
	return open_bytes(as_file(&recorder), &options);
}

static pfa_status collect(void *out, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)failure;
	put_bytes(out, bytes, size);
	return PFA_OK;
}

static struct bytes export_maze(uint32_t format, uint64_t workers, bool keeps_session)
{
	pfa_session *session = open_maze(workers);
	pfa_histogram *histogram = histogram_of(session, "pid", PFA_HISTOGRAM_FRAME_ADDRESSES);
	const pfa_context *context = pfa_session_context(session);
	struct bytes out = {0};

	if (!keeps_session)
		pfa_session_put(session);
	assert_ok(pfa_histogram_export(histogram, format, NULL, collect, &out, &error));
	ck_assert_uint_eq(workers_count(context), keeps_session ? workers : 0);
	if (keeps_session)
		pfa_session_put(session);
	pfa_histogram_put(histogram);
	return out;
}

/* Two empty outputs would prove nothing, so they do not count as equal. */
static bool are_equal(struct bytes left, struct bytes right)
{
	return left.items && right.items && left.count == right.count &&
	       memcmp(left.items, right.items, left.count) == 0;
}

START_TEST(folded_lines_are_sorted_distinct_and_complete)
{
	record_maze();

	const struct bytes out = export_maze(PFA_EXPORT_FOLDED, 0, false);

	write_file("folded", out.items, out.count);
	shell("cut -d ' ' -f 1 folded | LC_ALL=C sort -c -u");
	ck_assert_str_eq(shell("awk '{ sum += $2 } END { print sum }' folded"), format("%d\n", SAMPLES));
	free(out.items);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(a_profile_is_one_gzip_stream_and_the_same_for_any_workers)
{
	skip_without_feature(PFA_FEATURE_ZLIB);
	record_maze();

	const struct bytes expected = export_maze(PFA_EXPORT_PPROF, 0, false);
	const uint8_t *size = expected.items + expected.count - 4;

	/* gzip checks the sum. The size at the end is that of the last member alone. */
	write_file("out.gz", expected.items, expected.count);
	ck_assert_str_eq(shell("gzip -d out.gz && wc -c < out"),
			 format("%d\n", size[0] | size[1] << 8 | size[2] << 16));
	ck_assert_uint_gt(expected.count, 500 * KIB);
	for (uint64_t workers = 1; workers <= 9; workers *= 3) {
		const struct bytes out = export_maze(PFA_EXPORT_PPROF, workers, workers == 3);

		ck_assert(are_equal(out, expected));
		free(out.items);
	}
	free(expected.items);
	recorder_exit(&recorder);
}
END_TEST

/* Every stack in its order, with its samples and the numbers of its sites. */
static struct bytes list_stacks(pfa_histogram *histogram)
{
	const pfa_counted_stack *stack;
	struct bytes out = {0};

	assert_ok(pfa_histogram_sort(histogram, &error));
	for (size_t i = 0; (stack = pfa_histogram_stack(histogram, 0, i)); i++) {
		put_u64(&out, stack->samples);
		put_u64(&out, stack->site_count);
		put_bytes(&out, stack->sites, (size_t)stack->site_count * sizeof *stack->sites);
	}
	return out;
}

START_TEST(workers_store_the_same_stacks_also_between_exports)
{
	struct bytes lists[2];

	record_maze();
	for (uint64_t workers = 0; workers <= 1; workers++) {
		pfa_session *session = open_maze(workers);
		const pfa_histogram_options options = {.size = sizeof options, .flags = PFA_HISTOGRAM_STACKS};
		pfa_histogram *histogram;
		struct bytes out = {0};

		assert_ok(pfa_histogram_new(session, "symbol", &options, &histogram, &error));
		for (int i = 0; i < 3 && pfa_histogram_add_for(histogram, session, 1, &error) == PFA_AGAIN; i++)
			assert_ok(pfa_histogram_export(histogram, PFA_EXPORT_FOLDED, NULL, collect, &out, &error));
		assert_ok(pfa_histogram_add_all(histogram, session, &error));
		pfa_session_put(session);
		lists[workers] = list_stacks(histogram);
		ck_assert_uint_eq(pfa_histogram_table(histogram, 0)->samples, SAMPLES);
		pfa_histogram_put(histogram);
		free(out.items);
	}
	ck_assert(are_equal(lists[0], lists[1]));
	free(lists[0].items);
	free(lists[1].items);
	recorder_exit(&recorder);
}
END_TEST

#if PFA_HAVE_ZLIB

static atomic_bool holds_deflate, is_in_deflate;
static pthread_t caller;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names. */
int __real_deflate(void *stream, int flush);
int __wrap_deflate(void *stream, int flush);

/* The worker is held outside malloc(), as the sanitizers' allocators can be left locked in a child. */
int __wrap_deflate(void *stream, int flush)
{
	while (holds_deflate && !pthread_equal(pthread_self(), caller)) {
		is_in_deflate = true;
		sched_yield();
	}
	return __real_deflate(stream, flush);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void keep_worker_busy(struct job *job)
{
	(void)job;
	while (!holds_deflate)
		sched_yield();
}

static pid_t child = -1;

/* By the first call, blocks have queued up. It lets the worker into one of them, and forks. */
static pfa_status fork_and_collect(void *out, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	if (child < 0) {
		holds_deflate = true;
		while (!is_in_deflate)
			sched_yield();
		child = fork();
		holds_deflate = false;
	}
	return collect(out, bytes, size, failure);
}

START_TEST(a_writer_may_fork_while_a_worker_compresses)
{
	caller = pthread_self();
	record_maze();

	const struct bytes expected = export_maze(PFA_EXPORT_PPROF, 0, false);
	pfa_session *session = open_maze(1);
	pfa_histogram *histogram = histogram_of(session, "pid", PFA_HISTOGRAM_FRAME_ADDRESSES);
	struct job holder = {.run = keep_worker_busy};
	struct bytes out = {0};
	int status;

	job_submit_first(pfa_session_context(session), &holder);

	const bool is_same =
		pfa_histogram_export(histogram, PFA_EXPORT_PPROF, NULL, fork_and_collect, &out, NULL) == PFA_OK &&
		are_equal(out, expected);

	if (child == 0)
		_exit(!is_same);
	ck_assert(is_same && waitpid(child, &status, 0) == child && status == 0);
	job_finish(pfa_session_context(session), &holder);
	free(out.items);
	free(expected.items);
	pfa_histogram_put(histogram);
	close_session(session, &recorder);
}
END_TEST

#endif

static pfa_status refuse(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)user, (void)bytes, (void)size;
	return pfa_error_set(failure, PFA_ERROR_LIMIT, "quota reached");
}

START_TEST(a_failed_write_ends_an_export_that_workers_are_ahead_of)
{
	skip_without_feature(PFA_FEATURE_ZLIB);
	record_maze();

	pfa_session *session = open_maze(2);
	pfa_histogram *histogram = histogram_of(session, "pid", PFA_HISTOGRAM_FRAME_ADDRESSES);

	close_session(session, &recorder);
	assert_status(pfa_histogram_export(histogram, PFA_EXPORT_PPROF, NULL, refuse, NULL, &error), PFA_ERROR_LIMIT);
	pfa_histogram_put(histogram);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, folded_lines_are_sorted_distinct_and_complete);
	tcase_add_test(tests, workers_store_the_same_stacks_also_between_exports);
	tcase_add_test(tests, a_profile_is_one_gzip_stream_and_the_same_for_any_workers);
#if PFA_HAVE_ZLIB
	tcase_add_test(tests, a_writer_may_fork_while_a_worker_compresses);
#endif
	tcase_add_test(tests, a_failed_write_ends_an_export_that_workers_are_ahead_of);
}
