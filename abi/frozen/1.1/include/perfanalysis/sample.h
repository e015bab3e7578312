/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_SAMPLE_H
#define PERFANALYSIS_SAMPLE_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup sample Samples
 * A sample is lent until the next pull, and so is all that it lends. Names and stacks are worked out only when
 * asked for, and asking never changes a later result.
 * @{
 */

/** Where the processor was. The values are those of `PERF_RECORD_MISC_CPUMODE_MASK`. */
enum pfa_mode {
	PFA_MODE_UNKNOWN = 0,	   /**< Not recorded. */
	PFA_MODE_KERNEL = 1,	   /**< In the kernel. */
	PFA_MODE_USER = 2,	   /**< In a process. */
	PFA_MODE_HYPERVISOR = 3,   /**< In the hypervisor. */
	PFA_MODE_GUEST_KERNEL = 4, /**< In a guest's kernel. */
	PFA_MODE_GUEST_USER = 5	   /**< In a guest's process. */
};

/** What a sample of `offcpu-time` tells of its wait. It has one of the first two. @since 1.1 */
enum pfa_off_cpu_flag {
	PFA_OFF_CPU_SLEPT = 1 << 0,	 /**< The thread blocked. The time includes waiting for a CPU afterwards. */
	PFA_OFF_CPU_PREEMPTED = 1 << 1,	 /**< It could have run all along. */
	PFA_OFF_CPU_UNFINISHED = 1 << 2, /**< It was still waiting when the recording ended. */
	PFA_OFF_CPU_SUMMED = 1 << 3	 /**< The recorder added up many waits, and `time` is made up. */
};

/** Sampled registers. */
struct pfa_registers {
	uint64_t abi;		/**< `PERF_SAMPLE_REGS_ABI_32` or `_64`. */
	uint64_t mask;		/**< The registers present, numbered as in `asm/perf_regs.h`. */
	const uint64_t *values; /**< One for each bit of `mask`, lowest first. */
};

/** A sample. What its event does not sample is 0 or NULL, unless stated. Arrays are aligned and native. */
struct pfa_sample {
	uint64_t ip;			     /**< The sampled address. */
	uint64_t time;			     /**< Nanoseconds on the recording's clock. */
	uint64_t period;		     /**< The events that it stands for, whether or not that is sampled. */
	uint64_t data_address;		     /**< `PERF_SAMPLE_ADDR`. */
	uint64_t id;			     /**< `PERF_SAMPLE_ID` or `_IDENTIFIER`. */
	uint64_t stream_id;		     /**< `PERF_SAMPLE_STREAM_ID`. */
	uint64_t counter_value;		     /**< `PERF_SAMPLE_READ`: this event's count so far. */
	uint64_t time_enabled;		     /**< `PERF_SAMPLE_READ`. */
	uint64_t time_running;		     /**< `PERF_SAMPLE_READ`. */
	uint64_t branch_index;		     /**< The ring slot of the newest branch, or `UINT64_MAX` if unknown. */
	uint64_t weight;		     /**< `PERF_SAMPLE_WEIGHT`, or the first part of `_WEIGHT_STRUCT`. */
	uint64_t data_source;		     /**< `PERF_SAMPLE_DATA_SRC`. */
	uint64_t transaction;		     /**< `PERF_SAMPLE_TRANSACTION`. */
	uint64_t physical_address;	     /**< `PERF_SAMPLE_PHYS_ADDR`. */
	uint64_t cgroup;		     /**< `PERF_SAMPLE_CGROUP`. */
	uint64_t data_page_size;	     /**< `PERF_SAMPLE_DATA_PAGE_SIZE`. */
	uint64_t code_page_size;	     /**< `PERF_SAMPLE_CODE_PAGE_SIZE`. */
	pfa_session *session;		     /**< The session that lent it. */
	const pfa_event *event;		     /**< Its event. Never NULL. */
	pfa_thread *thread;		     /**< Its thread. Never NULL. */
	const char *comm;		     /**< The thread's name at that time, or NULL if unknown. */
	const uint64_t *callchain;	     /**< The recorded chain, context markers included. */
	const uint8_t *raw;		     /**< `PERF_SAMPLE_RAW`. */
	const pfa_registers *user_registers; /**< `PERF_SAMPLE_REGS_USER`. */
	const pfa_registers *interrupt_registers; /**< `PERF_SAMPLE_REGS_INTR`. */
	const uint8_t *user_stack;		  /**< `PERF_SAMPLE_STACK_USER`. */
	const uint8_t *aux;			  /**< `PERF_SAMPLE_AUX`. */
	uint32_t callchain_length;		  /**< Words of `callchain`. */
	uint32_t raw_size;			  /**< Bytes of `raw`. */
	uint32_t user_stack_size;		  /**< Valid bytes of `user_stack`. */
	uint32_t aux_size;			  /**< Bytes of `aux`. */
	uint32_t branch_count;			  /**< Entries of the branch stack. */
	int32_t pid;				  /**< The process, or -1. */
	int32_t tid;				  /**< The thread, or -1. */
	int32_t cpu;				  /**< The CPU, or -1. */
	uint16_t mode;				  /**< A ::pfa_mode. */
	uint16_t misc;				  /**< The record's `PERF_RECORD_MISC_*` bits. */
	uint16_t weight2;			  /**< The second part of `PERF_SAMPLE_WEIGHT_STRUCT`. */
	uint16_t weight3;			  /**< Its third part. */
	/** ::pfa_off_cpu_flag bits. Not 0 if the thread was off the CPU for `period` ns until `time`. @since 1.1 */
	uint64_t off_cpu;
};

/** Flags of a ::pfa_branch. With neither of the first two, the prediction is unknown. */
enum pfa_branch_flag {
	PFA_BRANCH_MISPREDICTED = 1 << 0,	 /**< Predicted wrongly. */
	PFA_BRANCH_PREDICTED = 1 << 1,		 /**< Predicted rightly. */
	PFA_BRANCH_IN_TRANSACTION = 1 << 2,	 /**< Inside a memory transaction. */
	PFA_BRANCH_ABORT = 1 << 3,		 /**< Aborted one. */
	PFA_BRANCH_UNDECODABLE_COUNTERS = 1 << 4 /**< Counters were recorded, but their width is unknown. */
};

/** A taken branch. */
struct pfa_branch {
	uint64_t counter_word;	  /**< The branch counters as recorded. */
	uint64_t saturated;	  /**< Bit i: counter i counted that many or more. */
	const pfa_frame *source;  /**< The branch instruction. */
	const pfa_frame *target;  /**< Its target. */
	const uint32_t *counters; /**< Counts since the branch before; see pfa_environment_counted_event(). */
	uint32_t counter_count;	  /**< Length of `counters`; 0 if there are none, or they are undecodable. */
	uint32_t flags;		  /**< ::pfa_branch_flag bits. */
	uint16_t cycles;	  /**< Cycles since the branch before, or 0 if unknown. */
	uint16_t type;		  /**< `PERF_BR_*`. */
	uint16_t new_type;	  /**< `PERF_BR_NEW_*`, when `type` is `PERF_BR_EXTEND_ABI`. */
	uint8_t speculation;	  /**< `PERF_BR_SPEC_*`. */
	uint8_t privilege;	  /**< `PERF_BR_PRIV_*`. */
};

/**
 * Lends the frame of the sampled address until the next call or pull.
 * Its symbol is the enclosing function, never an inlined one.
 * `flags` may have ::PFA_RESOLVE_LINES. A missing name is no failure: the frame says why.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_sample_frame(const pfa_sample *sample, uint32_t flags, const pfa_frame **frame,
				    pfa_error *error);

/**
 * Fills an initialised location with references to where the sample hit, dropping those that it held.
 * Release them with pfa_location_exit().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_sample_locate(const pfa_sample *sample, pfa_location *location, pfa_error *error);

/**
 * Lends the call stack, whether it was recorded as a chain, as registers and stack bytes, or in the LBR. Without
 * any it has the sampled address alone. Keep it past the next pull with pfa_stack_get().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_sample_stack(const pfa_sample *sample, pfa_stack **stack, pfa_error *error);

/**
 * Lends a branch, newest first, until the next call or pull. `flags` may have ::PFA_RESOLVE_LINES.
 * @return ::PFA_OK, ::PFA_END past the last, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_sample_branch(const pfa_sample *sample, size_t index, uint32_t flags, const pfa_branch **branch,
				     pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
