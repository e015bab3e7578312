/* SPDX-License-Identifier: MIT */
/* The pool of workers alone. What runs on it is tested with the reader and the loaders. */
#include "base/workers.h"
#include "support/harness.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

enum { JOBS = 200, WORKERS = 4 };

static int threads_allowed = WORKERS, threads_made;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names. */
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *user);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *user);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *user)
{
	if (threads_made == threads_allowed)
		return EAGAIN;
	threads_made++;
	return __real_pthread_create(thread, attributes, start, user);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

struct counted_job {
	struct job job;
	pthread_t thread;
	int runs;
	bool had_signals_blocked;
};

static void count_run(struct job *job)
{
	struct counted_job *counted = (struct counted_job *)job;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	counted->had_signals_blocked = sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGPROF);
	counted->thread = pthread_self();
	counted->runs++;
}

static pfa_context *submit_all(struct counted_job *jobs)
{
	pfa_context *context;

	assert_ok(pfa_context_new(NULL, &context, &error));
	ck_assert(workers_start(context, WORKERS) && threads_made == 0);
	for (size_t i = 0; i < JOBS; i++) {
		jobs[i] = (struct counted_job){.job.run = count_run};
		(i % 5 ? job_submit : job_submit_first)(context, &jobs[i].job);
	}
	return context;
}

START_TEST(each_job_runs_once_however_many_threads_the_system_gives)
{
	static struct counted_job jobs[JOBS];

	threads_allowed = _i;

	pfa_context *context = submit_all(jobs);

	while (_i > 0 && !job_is_done(&jobs[1].job))
		sched_yield();
	for (size_t i = JOBS; i-- > 0;) {
		ck_assert(job_finish(context, &jobs[i].job) && jobs[i].runs == 1);
		ck_assert(jobs[i].had_signals_blocked == !pthread_equal(jobs[i].thread, pthread_self()));
	}
	ck_assert(jobs[1].had_signals_blocked == (_i > 0));
	workers_stop(context);
	pfa_context_put(context);
}
END_TEST

START_TEST(jobs_that_a_stop_leaves_are_run_by_the_caller)
{
	static struct counted_job jobs[JOBS];
	pfa_context *context = submit_all(jobs);

	workers_stop(context);
	for (size_t i = 0; i < JOBS; i++) {
		if (i % 2)
			ck_assert(job_finish(context, &jobs[i].job) && jobs[i].runs == 1);
		else
			ck_assert(job_withdraw(context, &jobs[i].job) && jobs[i].runs <= 1);
	}
	pfa_context_put(context);
}
END_TEST

START_TEST(stopped_workers_start_only_when_they_are_resumed)
{
	struct counted_job waiting = {.job.run = count_run};
	pfa_context *context;

	assert_ok(pfa_context_new(NULL, &context, &error));
	ck_assert(!workers_resume(context) && workers_start(context, WORKERS) && !workers_resume(context));
	workers_stop(context);
	job_submit(context, &waiting.job);
	ck_assert(threads_made == 0 && workers_count(context) == 0 && workers_resume(context));
	while (!job_is_done(&waiting.job))
		sched_yield();
	ck_assert(job_finish(context, &waiting.job) && waiting.runs == 1 && threads_made == 1);
	workers_stop(context);
	pfa_context_put(context);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, stopped_workers_start_only_when_they_are_resumed);
	tcase_add_loop_test(tests, each_job_runs_once_however_many_threads_the_system_gives, 0, WORKERS + 1);
	tcase_add_test(tests, jobs_that_a_stop_leaves_are_run_by_the_caller);
}
