/* SPDX-License-Identifier: MIT */
#ifndef PFA_STACK_CHAIN_H
#define PFA_STACK_CHAIN_H

#include "format/perf_abi.h"
#include "process/thread.h"
#include "stack/stack_table.h"

/* A call chain as the kernel records it: addresses, with markers where their address space changes. */
struct chain {
	const uint64_t *words;
	size_t length;
	pfa_maps *kernel_maps;
	const struct process *process;
	uint64_t time;
	struct place *leaf; /* Of the first address, if it is known already. */
};

/* Whether its first frame is a sampled address. A precise event's chain can start elsewhere. */
ALWAYS_INLINE bool chain_starts_at(const struct chain *chain, uint64_t address, bool in_kernel)
{
	const uint64_t marker = UNPREDICTABLE(in_kernel) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

	return chain->words && chain->length >= 2 && chain->words[0] == marker && chain->words[1] == address;
}

/* The position of the marker that starts the user part, or the chain's length if it has none. */
size_t chain_user_part(const struct chain *chain);

/* Appends the frames of the words from `first` up to `end`. False, with raw->end set, if the stack ends there. */
bool chain_append(struct stack_table *table, const struct chain *chain, size_t first, size_t end,
		  struct raw_stack *raw);

/*
 * Appends a stack of at most `limit` frames for each chain, whose processes have no maps from before an exec.
 * Stack i then lies from bounds[i] up to bounds[i + 1], unless memory ran out.
 */
void chains_append(struct stack_table *table, const struct chain *chains, size_t count, size_t limit,
		   struct raw_stack *raw, size_t *bounds);

/* Fills an empty stack from a caller's chain, whose kernel part may have no marker. */
void chain_append_unmarked(struct stack_table *table, const struct chain *chain, bool first_is_returned_to,
			   struct raw_stack *raw);

#endif
