/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_SESSION_H
#define PERFANALYSIS_SESSION_H

#include <perfanalysis/common.h>
#include <perfanalysis/record.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup session Sessions
 * A session reads a source in time order, follows its threads and maps, and lends one sample at a time.
 * @{
 */

/** Flags of ::pfa_session_options. */
enum pfa_session_flag {
	PFA_SESSION_STITCH_LBR = 1 << 0, /**< Lengthen LBR call stacks; see @ref stitcher. */
	/**
	 * Add the event `offcpu-time`, with a sample for each time that a thread was switched out; see
	 * @ref page_records. A warning tells if the recording lacks what that needs. @since 1.1
	 */
	PFA_SESSION_OFF_CPU = 1 << 1,
	/**
	 * Complete unwound stacks whose stack bytes end too soon, from earlier samples of the thread. The added frames
	 * are guesses, and have ::PFA_FRAME_STITCHED. See @ref page_unwinding.
	 * @since 1.1
	 */
	PFA_SESSION_JOIN_STACKS = 1 << 2
};

/** Options of a session. */
typedef struct pfa_session_options {
	uint64_t size;	/**< `sizeof(pfa_session_options)`. */
	uint64_t flags; /**< ::pfa_session_flag bits. */
	/**
	 * Bytes of records held for ordering. The default is 256 MiB. Past it, records of a file are read again when
	 * they are due, and the oldest of any other source go out early.
	 */
	uint64_t order_memory;
	/** Frames per stack, not counting inlined ones. The default is 4096 and the most is 65,535. */
	uint64_t max_stack;
	const pfa_context_options *context; /**< Where to look for names. */
	/**
	 * Threads that the session may start to help the caller's own, at most 256. The default is none. Results are
	 * the same for any number. They block all signals, and end with the session. An export of one of its
	 * histograms may start them again, and ends them before it returns.
	 * @since 1.1
	 */
	uint64_t worker_count;
} pfa_session_options;

/** Running totals of a session. */
typedef struct pfa_statistics {
	uint64_t bytes;	       /**< Bytes read from the source. */
	uint64_t total_bytes;  /**< Bytes that the source has in all, or 0 if unknown. */
	uint64_t records;      /**< Records delivered. */
	uint64_t samples;      /**< Samples delivered. */
	uint64_t lost_records; /**< Records of any type that a full ring dropped. */
	uint64_t lost_samples; /**< Samples reported lost. These can be the same drops: do not add the two. */
	uint64_t throttles;    /**< Times that the kernel throttled an event. */
	uint64_t out_of_order; /**< Records delivered after a later one. */
	uint64_t skipped;      /**< Records that were damaged or of an unknown event. */
	uint64_t thread_count; /**< Threads in the session's table now. */
	uint64_t dso_count;    /**< Objects in it now. */
	uint64_t stack_count;  /**< Stacks whose ids it remembers now. */
} pfa_statistics;

/**
 * Makes a session, which takes its own reference to `source`. Release it with pfa_session_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT if the source already fed a session, a failure of pfa_context_new(),
 * or the source's own failure.
 */
PFA_API pfa_status pfa_session_new(pfa_source *source, const pfa_session_options *options, pfa_session **session,
				   pfa_error *error);

/** Takes a reference and returns `session`. */
PFA_API pfa_session *pfa_session_get(pfa_session *session);

/** Drops a reference. Handles that came from the session stay valid. */
PFA_API void pfa_session_put(pfa_session *session);

/**
 * Lends the next sample until the next pull. All that was readable is delivered before a failure, and after
 * the end or a failure every pull returns the same again.
 * @return ::PFA_OK, ::PFA_END, ::PFA_AGAIN (see pfa_session_set_timeout()), ::PFA_ERROR_FORMAT,
 * ::PFA_ERROR_UNSUPPORTED, ::PFA_ERROR_LIMIT, ::PFA_ERROR_MEMORY, or the source's own failure.
 */
PFA_API pfa_status pfa_session_next_sample(pfa_session *session, const pfa_sample **sample, pfa_error *error);

/**
 * Lends the next record, of any type, until the next pull. It has already taken effect. Both pulls move one
 * cursor. A record that holds several samples, as with leader sampling, comes once for each. Compressed
 * records are replaced by their contents, and the payload that follows an AUXTRACE record is skipped.
 * @return As pfa_session_next_sample().
 */
PFA_API pfa_status pfa_session_next_record(pfa_session *session, const pfa_record **record, pfa_error *error);

/**
 * Sets how long a pull waits for a source that has nothing yet, before it returns ::PFA_AGAIN. A signal ends the
 * wait too. 0 never waits, and a negative value, the default, waits through signals until there is something.
 * A source without a descriptor is never waited for. Cannot fail.
 */
PFA_API void pfa_session_set_timeout(pfa_session *session, int32_t milliseconds);

/** Lends the environment for the life of the session. */
PFA_API const pfa_environment *pfa_session_environment(const pfa_session *session);

/** Lends the context, which has the warnings. */
PFA_API pfa_context *pfa_session_context(const pfa_session *session);

/** Lends the totals as they are now, until the next pull. */
PFA_API const pfa_statistics *pfa_session_statistics(pfa_session *session);

/** Lends the thread that has `tid` now, until the next pull. NULL if there is none. */
PFA_API pfa_thread *pfa_session_thread(const pfa_session *session, int32_t tid);

/** Lends the maps of the kernel, its modules and BPF programs, until the next pull. */
PFA_API pfa_maps *pfa_session_kernel_maps(const pfa_session *session);

/**
 * Releases the threads that exited a while ago, and the objects and stacks that nothing else holds. If they
 * come up again they get new ids. This ends the loan of the current sample. A live session sweeps by itself.
 * Cannot fail.
 */
PFA_API void pfa_session_sweep(pfa_session *session);

/** @} */

PFA_END_DECLARATIONS

#endif
