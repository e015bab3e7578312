/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_LIVE_H
#define PERFANALYSIS_LIVE_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup live Live profiling
 * A source that samples this machine through `perf_event_open`. It is read, polled, paused and stopped like any
 * other source. See @ref page_live.
 * @{
 */

/** Flags of ::pfa_live_options. */
enum pfa_live_flag {
	PFA_LIVE_SYSTEM = 1 << 0, /**< Sample every process. */
	PFA_LIVE_PAUSED = 1 << 1  /**< Take no sample before ::PFA_SOURCE_RESUME. */
};

/** How call stacks are sampled. */
enum pfa_live_stacks {
	PFA_LIVE_STACKS_NONE = 0,	   /**< Not at all. */
	PFA_LIVE_STACKS_FRAME_POINTER = 1, /**< The kernel follows frame pointers. */
	PFA_LIVE_STACKS_DWARF = 2,	   /**< Registers and stack bytes are copied, and unwound on request. */
	PFA_LIVE_STACKS_LBR = 3		   /**< The branch ring keeps the open calls. */
};

/**
 * What to sample. The target is the whole system with ::PFA_LIVE_SYSTEM, else `pids` and `tids`, else `command`,
 * else the calling process. Threads and processes that the target starts later are included.
 * Nothing here is used after pfa_source_open_live() returns.
 */
typedef struct pfa_live_options {
	uint64_t size;	     /**< `sizeof(pfa_live_options)`. */
	uint64_t flags;	     /**< ::pfa_live_flag bits. */
	uint64_t frequency;  /**< Samples per second and event. The default is 4000. */
	uint64_t period;     /**< Events per sample, in place of a frequency. */
	uint64_t ring_bytes; /**< Of each CPU's ring, rounded up to a power of two. The default adapts to the limits. */
	/** A program, searched for in `PATH`, and its arguments; ends with NULL. The source ends when it does. */
	const char *const *command;
	const int32_t *pids; /**< Running processes, each with all its threads. */
	size_t pid_count;    /**< Their number. */
	const int32_t *tids; /**< Single running threads. */
	size_t tid_count;    /**< Their number. */
	const char *cpus;    /**< Sample the target only on these CPUs, such as "0-3,8". */
	/** Events as perf spells them, such as "cycles:u,{branches,r00c5}". The default is `attrs`, or "cycles". */
	const char *events;
	/** Your own `perf_event_attr`s, each with its `size` set; ends with NULL. `events` calls them `@0`, `@1`... */
	const void *const *attrs;
	const char *branches; /**< Sample the branch ring with this filter, such as "any" or "any_call,u,counter". */
	uint32_t stacks;      /**< A ::pfa_live_stacks. */
	uint32_t stack_bytes; /**< Copied for ::PFA_LIVE_STACKS_DWARF. The default is 8192 and the most is 65,528. */
	uint32_t latency;  /**< Milliseconds between two looks at rings that are far from full. The default is 100. */
	uint32_t reserved; /**< Zero. */
} pfa_live_options;

/**
 * Starts sampling, and then the command if there is one. Fallbacks become warnings of the session. The source ends
 * with its command, with the last task of its target, or on ::PFA_SOURCE_STOP. Release it with pfa_source_put(),
 * which kills and reaps a command that still runs.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_NOT_FOUND for an unknown event, task or program,
 * ::PFA_ERROR_UNSUPPORTED, ::PFA_ERROR_PERMISSION, ::PFA_ERROR_LIMIT, ::PFA_ERROR_IO or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_source_open_live(const pfa_live_options *options, pfa_source **source, pfa_error *error);

/** The process of a live source's command. -1 once that is known to have ended, and for any other source. */
PFA_API int32_t pfa_live_command_pid(const pfa_source *source);

/**
 * Waits up to `milliseconds`, or without limit if that is negative, for the command to end. Sets `wait_status` as
 * `waitpid` does. It can be asked again.
 * @return ::PFA_OK, ::PFA_AGAIN while it runs, ::PFA_ERROR_ARGUMENT for a source without a command, or
 * ::PFA_ERROR_NOT_FOUND if it has ended but your process ignores `SIGCHLD` or took the status itself.
 */
PFA_API pfa_status pfa_live_command_wait(pfa_source *source, int32_t milliseconds, int32_t *wait_status,
					 pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
