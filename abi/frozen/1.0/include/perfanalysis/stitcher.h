/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_STITCHER_H
#define PERFANALYSIS_STITCHER_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup stitcher LBR stitchers
 * The LBR ring holds only the innermost calls. A stitcher recovers older ones from earlier samples of the same thread
 * and event, and marks them. A session with ::PFA_SESSION_STITCH_LBR has one of its own.
 * @{
 */

/** Options of a stitcher. */
typedef struct pfa_stitcher_options {
	uint64_t size;	   /**< `sizeof(pfa_stitcher_options)`. */
	uint64_t max_tail; /**< Recovered frames per stack. The default is 1024 and the most is 65,535. */
} pfa_stitcher_options;

/** One sample of an LBR ring in call-stack mode. Its array is borrowed for the call. */
typedef struct pfa_ring_sample {
	uint64_t size;	     /**< `sizeof(pfa_ring_sample)`. */
	uint64_t thread;     /**< Any number that tells threads apart, such as pfa_thread_id(). */
	uint64_t event;	     /**< Any number that tells events apart. */
	uint64_t ip;	     /**< The sampled user address. */
	uint64_t ring_index; /**< The slot of the innermost call, or `UINT64_MAX` if unknown. */
	/** The open calls, innermost first, laid out as `perf_branch_entry`: from, to and flags for each. */
	const uint64_t *entries;
	uint32_t entry_count; /**< The number of calls, at most 65,535. */
	uint32_t ring_depth;  /**< Slots of the ring, or 0 if unknown. */
} pfa_ring_sample;

/**
 * Makes a stitcher. Release it with pfa_stitcher_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_stitcher_new(pfa_context *context, const pfa_stitcher_options *options, pfa_stitcher **stitcher,
				    pfa_error *error);

/** Takes a reference and returns `stitcher`. */
PFA_API pfa_stitcher *pfa_stitcher_get(pfa_stitcher *stitcher);

/** Drops a reference. The last gives back every frame that was kept. */
PFA_API void pfa_stitcher_put(pfa_stitcher *stitcher);

/**
 * Feeds the next sample of a thread, and lends its stack until the next call. Keep it with pfa_stack_get().
 * Where the ring's depth or index is unknown, or the index never changes, the stack is the plain ring and the
 * context gets a warning.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for maps of another context.
 */
PFA_API pfa_status pfa_stitcher_stitch(pfa_stitcher *stitcher, pfa_maps *maps, const pfa_ring_sample *sample,
				       pfa_stack **stack, pfa_error *error);

/** Gives back what was kept for a thread. Call it when the thread execs or exits. Cannot fail. */
PFA_API void pfa_stitcher_forget(pfa_stitcher *stitcher, uint64_t thread);

/** Gives back what was kept for all threads. Call it when samples were lost. Cannot fail. */
PFA_API void pfa_stitcher_reset(pfa_stitcher *stitcher);

/** @} */

PFA_END_DECLARATIONS

#endif
