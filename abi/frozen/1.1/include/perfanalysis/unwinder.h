/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_UNWINDER_H
#define PERFANALYSIS_UNWINDER_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup unwinder Unwinders
 * Unwinds registers and stack bytes of your own, for x86-64, i386 and AArch64 on any host. A session does this by
 * itself for its samples. An unwinder also makes stacks of plain arrays of addresses.
 * @{
 */

/** A stopped thread. Its arrays are borrowed for the call. */
typedef struct pfa_unwind_input {
	uint64_t size;		   /**< `sizeof(pfa_unwind_input)`. */
	uint64_t register_mask;	   /**< The registers present, numbered as in that machine's `asm/perf_regs.h`. */
	uint64_t stack_address;	   /**< The address of the first stack byte. The default is the stack pointer. */
	const uint64_t *registers; /**< One for each bit of `register_mask`, lowest first. */
	const uint8_t *stack;	   /**< Stack bytes, little-endian as `machine` has them. */
	size_t stack_size;	   /**< Their length. */
	uint32_t machine;	   /**< `EM_X86_64`, `EM_386` or `EM_AARCH64`. */
	uint32_t max_stack;	   /**< The most frames. The default is 4096 and the most is 65,535. */
} pfa_unwind_input;

/**
 * Makes an unwinder. Release it with pfa_unwinder_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_unwinder_new(pfa_context *context, pfa_unwinder **unwinder, pfa_error *error);

/** Takes a reference and returns `unwinder`. */
PFA_API pfa_unwinder *pfa_unwinder_get(pfa_unwinder *unwinder);

/** Drops a reference. */
PFA_API void pfa_unwinder_put(pfa_unwinder *unwinder);

/**
 * Unwinds a thread through `maps`, and lends the stack until the next call. Keep it with pfa_stack_get().
 * Missing or damaged unwind data is no failure: the stack says why it ended.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, ::PFA_ERROR_UNSUPPORTED for another machine, or ::PFA_ERROR_ARGUMENT,
 * also for maps of another context.
 */
PFA_API pfa_status pfa_unwinder_unwind(pfa_unwinder *unwinder, pfa_maps *maps, const pfa_unwind_input *input,
				       pfa_stack **stack, pfa_error *error);

/** Flags of pfa_unwinder_follow(). @since 1.1 */
enum pfa_follow_flag {
	/** The first address is one that is returned to as well, as with `backtrace()`. By default it was sampled. */
	PFA_FOLLOW_ALL_RETURN = 1 << 0
};

/**
 * Makes a stack of addresses that are already known, leaf first, and lends it as pfa_unwinder_unwind() does. They are
 * taken as in a recorded chain: all but the first are looked up one byte earlier. Leading addresses that lie in
 * `kernel_maps` are the kernel's, and the first after them is where the thread entered it. Either maps may be NULL.
 * The `PERF_CONTEXT_*` markers are understood too. Addresses past the 65,535th are left out.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for maps of another context.
 * @since 1.1
 */
PFA_API pfa_status pfa_unwinder_follow(pfa_unwinder *unwinder, pfa_maps *maps, pfa_maps *kernel_maps,
				       const uint64_t *addresses, size_t count, uint32_t flags, pfa_stack **stack,
				       pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
