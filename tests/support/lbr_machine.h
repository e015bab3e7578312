/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_LBR_MACHINE_H
#define PFA_TESTS_SUPPORT_LBR_MACHINE_H

#include "support/harness.h"

enum { MACHINE_DEPTH = 4096, MACHINE_RING = 32 };

/* A thread on a processor with an LBR ring in call-stack mode. It knows its whole stack, which the ring does not. */
struct lbr_machine {
	uint32_t ring_depth;
	uint64_t thread, event;
	size_t depth, lost;
	struct {
		uint64_t from, to;
	} calls[MACHINE_DEPTH];
	uint64_t entries[3 * MACHINE_RING];
};

static inline void machine_call(struct lbr_machine *machine, uint64_t from, uint64_t to)
{
	ck_assert_uint_lt(machine->depth, MACHINE_DEPTH);
	machine->calls[machine->depth].from = from;
	machine->calls[machine->depth++].to = to;
	if (machine->depth - machine->lost > machine->ring_depth)
		machine->lost++;
}

static inline void machine_return_to(struct lbr_machine *machine, size_t depth)
{
	machine->depth = depth;
	machine->lost = MIN(machine->lost, depth);
}

static inline pfa_ring_sample machine_sample(struct lbr_machine *machine, uint64_t ip)
{
	size_t count = machine->depth - machine->lost;

	for (size_t i = 0; i < count; i++) {
		machine->entries[3 * i] = machine->calls[machine->depth - 1 - i].from;
		machine->entries[3 * i + 1] = machine->calls[machine->depth - 1 - i].to;
	}
	return (pfa_ring_sample){
		.size = sizeof(pfa_ring_sample),
		.thread = machine->thread,
		.event = machine->event,
		.ip = ip,
		.ring_index = (machine->depth + 5) % machine->ring_depth,
		.entries = machine->entries,
		.entry_count = (uint32_t)count,
		.ring_depth = machine->ring_depth,
	};
}

/* Checks that a stack is the sampled address, the ring, and marked frames that are true. Returns how many are marked.
 */
static inline size_t machine_check(const struct lbr_machine *machine, uint64_t ip, pfa_stack *stack)
{
	size_t count, in_ring = machine->depth - machine->lost;

	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	ck_assert_msg(count > in_ring && count <= machine->depth + 1, "%zu frames at depth %zu", count, machine->depth);
	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, i);

		if (frame->address != (i ? machine->calls[machine->depth - i].from : ip) ||
		    frame->flags != (i > in_ring ? PFA_FRAME_STITCHED : 0))
			ck_abort_msg("frame %zu of %zu is false or wrongly marked", i, count);
	}
	return count - 1 - in_ring;
}

#endif
