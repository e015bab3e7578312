/* SPDX-License-Identifier: MIT */
#include "base/workers.h"

#include "base/context.h"
#include "base/owner_process.h"

#include <pthread.h>
#include <signal.h>

#define WORKER_STACK_SIZE MIB

struct workers {
	struct owner_process owner; /* A forked child has none of the threads, and may find the lock held for good. */
	pthread_mutex_t lock;
	pthread_cond_t job_queued, job_done;
	struct job *first, *last;
	size_t queued, idle, started, limit;
	bool is_stopped; /* No thread takes a job then, and the queue waits for workers_resume(). */
	pthread_t threads[];
};

static struct workers *usable_workers(const pfa_context *context)
{
	return context->workers && !is_inherited(context->workers->owner) ? context->workers : NULL;
}

static void dequeue(struct workers *workers, struct job *job, enum job_state state)
{
	struct job **link = &workers->first, *previous = NULL;

	for (; *link != job; link = &previous->next)
		previous = *link;
	*link = job->next;
	if (workers->last == job)
		workers->last = previous;
	workers->queued--;
	job->state = state;
}

static void *work(void *argument)
{
	struct workers *workers = argument;

	pthread_mutex_lock(&workers->lock);
	while (!workers->is_stopped) {
		struct job *job = workers->first;

		if (!job) {
			workers->idle++;
			pthread_cond_wait(&workers->job_queued, &workers->lock);
			workers->idle--;
			continue;
		}
		dequeue(workers, job, JOB_RUNNING);
		pthread_mutex_unlock(&workers->lock);
		job->run(job);
		pthread_mutex_lock(&workers->lock);
		job->state = JOB_DONE;
		pthread_cond_broadcast(&workers->job_done);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

/* If the system refuses a thread, the work is done by those that there are, or by the caller. */
static void add_thread(struct workers *workers)
{
	pthread_attr_t attributes;
	sigset_t all, callers;

	if (pthread_attr_init(&attributes) != 0) {
		workers->limit = workers->started;
		return;
	}
	pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
	/* A thread inherits its mask, so the host's signals never find a worker unmasked. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	if (pthread_create(&workers->threads[workers->started], &attributes, work, workers) == 0)
		workers->started++;
	else
		workers->limit = workers->started;
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	pthread_attr_destroy(&attributes);
}

bool workers_start(pfa_context *context, size_t count)
{
	if (count == 0)
		return true;

	struct workers *workers = allocate(context, sizeof *workers + count * sizeof *workers->threads);

	if (!workers)
		return false;
	*workers = (struct workers){.owner = this_process(),
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .job_queued = PTHREAD_COND_INITIALIZER,
				    .job_done = PTHREAD_COND_INITIALIZER,
				    .limit = count};
	context->workers = workers;
	return true;
}

void workers_stop(pfa_context *context)
{
	struct workers *workers = usable_workers(context);

	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->is_stopped = true;
	pthread_cond_broadcast(&workers->job_queued);
	pthread_mutex_unlock(&workers->lock);
	while (workers->started > 0)
		pthread_join(workers->threads[--workers->started], NULL);
}

bool workers_resume(pfa_context *context)
{
	struct workers *workers = usable_workers(context);

	if (!workers || !workers->is_stopped)
		return false;
	pthread_mutex_lock(&workers->lock);
	workers->is_stopped = false;
	while (workers->started < MIN(workers->queued, workers->limit))
		add_thread(workers);
	pthread_mutex_unlock(&workers->lock);
	return true;
}

void workers_free(pfa_context *context)
{
	struct workers *workers = usable_workers(context);

	if (workers) {
		pthread_cond_destroy(&workers->job_done);
		pthread_cond_destroy(&workers->job_queued);
		pthread_mutex_destroy(&workers->lock);
	}
	free(context->workers);
}

size_t workers_count(const pfa_context *context)
{
	return context->workers && !context->workers->is_stopped ? context->workers->limit : 0;
}

static void submit(pfa_context *context, struct job *job, bool goes_first)
{
	struct workers *workers = usable_workers(context);

	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	job->state = JOB_QUEUED;
	job->next = goes_first ? workers->first : NULL;
	if (goes_first || !workers->first)
		workers->first = job;
	else
		workers->last->next = job;
	if (!job->next)
		workers->last = job;
	if (++workers->queued > workers->idle && workers->started < workers->limit && !workers->is_stopped)
		add_thread(workers);
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->job_queued);
}

void job_submit(pfa_context *context, struct job *job)
{
	submit(context, job, false);
}

void job_submit_first(pfa_context *context, struct job *job)
{
	submit(context, job, true);
}

/* Takes a job back from the workers and returns how far it got. JOB_RUNNING means that a fork cut it off. */
static enum job_state reclaim(pfa_context *context, struct job *job)
{
	const enum job_state seen = job->state;
	struct workers *workers = seen == JOB_QUEUED || seen == JOB_RUNNING ? usable_workers(context) : NULL;

	if (workers) {
		pthread_mutex_lock(&workers->lock);
		if (job->state == JOB_QUEUED)
			dequeue(workers, job, JOB_IDLE);
		while (job->state == JOB_RUNNING)
			pthread_cond_wait(&workers->job_done, &workers->lock);
		pthread_mutex_unlock(&workers->lock);
	}

	const enum job_state reached = job->state;

	if (reached != JOB_RUNNING)
		job->state = JOB_IDLE;
	return reached;
}

bool job_finish(pfa_context *context, struct job *job)
{
	const enum job_state reached = reclaim(context, job);

	if (reached == JOB_IDLE || reached == JOB_QUEUED)
		job->run(job);
	return reached != JOB_RUNNING;
}

bool job_withdraw(pfa_context *context, struct job *job)
{
	return reclaim(context, job) != JOB_RUNNING;
}
