/* SPDX-License-Identifier: MIT */
#include "stack/chain.h"

#include "format/perf_abi.h"

size_t chain_user_part(const struct chain *chain)
{
	size_t position = 0;

	while (position < chain->length && chain->words[position] != PERF_CONTEXT_USER)
		position++;
	return position;
}

/* An interrupt's entry code is "called" from the interrupted instruction itself. */
static bool was_interrupted(const struct raw_frame *callee)
{
	const pfa_symbol *symbol = callee->place ? place_symbol(callee->place) : NULL;

	return symbol && symbol->interrupt_entry;
}

/* Appends one address space's run of frames. The first was sampled or interrupted; the others are returned to. */
static bool append_run(struct stack_table *table, const struct chain *chain, uint64_t marker, size_t *position,
		       size_t end, struct raw_stack *raw)
{
	const uint32_t kind = marker == PERF_CONTEXT_KERNEL ? PFA_FRAME_KERNEL : 0;
	pfa_maps *maps = NULL;
	uint32_t flags = kind;

	if (marker == PERF_CONTEXT_KERNEL)
		maps = chain->kernel_maps;
	else if (marker == PERF_CONTEXT_USER)
		maps = process_maps_of_stack(chain->process, chain->words[*position]);
	for (; *position < end && chain->words[*position] < PERF_CONTEXT_MAX; ++*position) {
		uint64_t address = chain->words[*position];
		uint64_t instruction = address - ((flags & PFA_FRAME_RETURN_ADDRESS) != 0);
		struct raw_frame frame = {address, NULL, flags};

		/* Sampled addresses seldom repeat, unlike those of calls. */
		if (maps && raw->by_function && raw->count == 0)
			frame.place = maps_function_of(maps, instruction, chain->time);
		else if (maps && maps_find(maps, instruction))
			frame.place =
				place_cache_find(&table->places, maps, instruction, chain->time, raw->by_function);

		if (!raw_stack_push(table->context, raw, frame))
			return false;
		flags = kind && was_interrupted(&frame) ? kind : kind | PFA_FRAME_RETURN_ADDRESS;
	}
	return true;
}

bool chain_append(struct stack_table *table, const struct chain *chain, size_t first, size_t end, struct raw_stack *raw)
{
	uint64_t marker = PERF_CONTEXT_USER;

	for (size_t position = first; position < end;) {
		if (chain->words[position] < PERF_CONTEXT_MAX) {
			if (!append_run(table, chain, marker, &position, end, raw))
				return false;
			continue;
		}
		marker = chain->words[position++];
		if (marker != PERF_CONTEXT_USER && marker != PERF_CONTEXT_KERNEL && marker != PERF_CONTEXT_HV) {
			/* What follows the deferral marker is a cookie, not an address. */
			raw->end = marker == CONTEXT_USER_DEFERRED ? PFA_STACK_USER_PART_LOST : PFA_STACK_UNSUPPORTED;
			return false;
		}
	}
	return true;
}
