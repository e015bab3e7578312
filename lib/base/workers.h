/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_WORKERS_H
#define PFA_BASE_WORKERS_H

#include <perfanalysis/common.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_WORKERS = 256 };

enum job_state { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_DONE };

/*
 * Work that may run on another thread. Embed it, zeroed but for `run`, in a struct that has the work's input and
 * output. `run` must touch nothing that the context's thread can touch meanwhile: not the context, and no handle.
 *
 * Workers only ever get ahead of the context's thread. A job that no worker has started runs in job_finish(), so
 * the same code serves when there are no workers, and results do not depend on their number.
 */
struct job {
	void (*run)(struct job *job);
	struct job *next;
	_Atomic(enum job_state) state;
};

/* Gives the context up to `count` workers, which start when there is work. False if memory ran out. */
bool workers_start(pfa_context *context, size_t count);
/* Waits for the jobs that are running, and ends the threads. The other jobs are left to job_finish(). */
void workers_stop(pfa_context *context);
/* Lets stopped workers start again, for a long call after their session has ended. If true, workers_stop() is due. */
bool workers_resume(pfa_context *context);
/* For the end of the context, when they are stopped. */
void workers_free(pfa_context *context);
/* 0 if it is no use to submit jobs. */
size_t workers_count(const pfa_context *context);

/* Offers a job to the workers, behind all others. It must be finished or withdrawn before it is freed. */
void job_submit(pfa_context *context, struct job *job);
/* The same ahead of all others, for work that the context's thread is about to wait for. */
void job_submit_first(pfa_context *context, struct job *job);

/*
 * job_finish() returns when the job has run, and runs it here if nobody has started it. job_withdraw() only makes
 * sure that no worker has it. Both leave it idle, to be submitted again or freed.
 *
 * Both are false in a forked child for a job that was running at the fork. That job's memory is half written, so it
 * can be neither read nor released.
 */
bool job_finish(pfa_context *context, struct job *job);
bool job_withdraw(pfa_context *context, struct job *job);

/* True if job_finish() would return at once. */
static inline bool job_is_done(const struct job *job)
{
	return atomic_load_explicit(&job->state, memory_order_acquire) == JOB_DONE;
}

/* True while it waits for a worker or runs on one. */
static inline bool job_is_pending(const struct job *job)
{
	const enum job_state state = atomic_load_explicit(&job->state, memory_order_acquire);

	return state == JOB_QUEUED || state == JOB_RUNNING;
}

#endif
