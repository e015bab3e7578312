/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_THREAD_H
#define PERFANALYSIS_THREAD_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup thread Threads
 * One task, from its fork to its exit. A later task with the same tid is another thread.
 * @{
 */

/** Takes a reference and returns `thread`. */
PFA_API pfa_thread *pfa_thread_get(pfa_thread *thread);

/** Drops a reference. */
PFA_API void pfa_thread_put(pfa_thread *thread);

/** Its id, which is never reused. */
PFA_API uint64_t pfa_thread_id(const pfa_thread *thread);

/** Its process, or -1 if unknown. */
PFA_API int32_t pfa_thread_pid(const pfa_thread *thread);

/** Its number in the kernel. */
PFA_API int32_t pfa_thread_tid(const pfa_thread *thread);

/** Lends its current name until the next pull. NULL if unknown. */
PFA_API const char *pfa_thread_comm(const pfa_thread *thread);

/** 1 once it has exited, else 0. */
PFA_API int pfa_thread_has_exited(const pfa_thread *thread);

/** Lends its process's current maps until the next pull. pfa_maps_get() keeps them as a snapshot. */
PFA_API pfa_maps *pfa_thread_maps(const pfa_thread *thread);

/** @} */

PFA_END_DECLARATIONS

#endif
