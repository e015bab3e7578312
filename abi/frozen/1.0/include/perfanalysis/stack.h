/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_STACK_H
#define PERFANALYSIS_STACK_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup stack Stacks
 * A call stack, leaf first, however it was recorded. A stack that you hold never changes, and holds the objects and
 * symbols of its frames.
 * @{
 */

/** Why a stack ends where it does. Later releases may add reasons. */
enum pfa_stack_end_code {
	PFA_STACK_COMPLETE = 0,	       /**< The outermost frame was reached. */
	PFA_STACK_NOT_RECORDED = 1,    /**< The sample has its address and no stack. */
	PFA_STACK_CHAIN_ENDED = 2,     /**< The recorded chain ends here, which need not be the outermost frame. */
	PFA_STACK_DEPTH_LIMIT = 3,     /**< The limit on frames was reached. */
	PFA_STACK_BYTES_ENDED = 4,     /**< The next frame lies outside the sampled stack bytes. */
	PFA_STACK_NO_MAP = 5,	       /**< The last address, or the next one, is in no map of code. */
	PFA_STACK_NO_UNWIND_INFO = 6,  /**< The code has neither unwind rules nor a usable frame pointer. */
	PFA_STACK_BAD_UNWIND_INFO = 7, /**< The rules are damaged, or lead nowhere. */
	PFA_STACK_NO_REGISTER = 8,     /**< A register that the rules need was not sampled. */
	PFA_STACK_UNSUPPORTED = 9,     /**< The architecture, or a guest's part of the chain, is not supported. */
	PFA_STACK_RING_ENDED = 10,     /**< The LBR ring, and stitching if it is on, know no older call. */
	PFA_STACK_USER_PART_LOST = 11  /**< The deferred user part never came. */
};

/** A static description of a ::pfa_stack_end_code. Never NULL. */
PFA_API const char *pfa_stack_end_text(uint32_t end);

/** Takes a reference and returns `stack`. This is how a lent stack is kept. */
PFA_API pfa_stack *pfa_stack_get(pfa_stack *stack);

/** Drops a reference. */
PFA_API void pfa_stack_put(pfa_stack *stack);

/**
 * Its id, which is never reused. Stacks of one session through the same offsets of the same objects have the same
 * id, wherever those were mapped, until a sweep finds that nothing holds them. Addresses in no map all
 * count as one, and why a stack ended plays no part.
 */
PFA_API uint64_t pfa_stack_id(const pfa_stack *stack);

/** Its ::pfa_stack_end_code. */
PFA_API uint32_t pfa_stack_end(const pfa_stack *stack);

/**
 * Names the frames and sets `frame_count`. `flags` are ::pfa_resolve_flag bits. Read them with pfa_stack_frame().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_stack_resolve(pfa_stack *stack, uint32_t flags, size_t *frame_count, pfa_error *error);

/** Lends a frame, leaf first, until the stack goes or is resolved with other flags. NULL past the last. */
PFA_API const pfa_frame *pfa_stack_frame(const pfa_stack *stack, size_t index);

/** @} */

PFA_END_DECLARATIONS

#endif
