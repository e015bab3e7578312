/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_SAMPLE_H
#define PFA_SESSION_SAMPLE_H

#include "session/session.h"

/* The fast way to what a lent sample knows: nothing here takes a reference. */

/* The address space of the sampled address. NULL for a hypervisor's or a guest's. */
ALWAYS_INLINE pfa_maps *sample_maps(const pfa_sample *sample)
{
	if (sample->mode == PFA_MODE_USER)
		return sample->thread->process->maps;
	return sample->mode == PFA_MODE_KERNEL ? sample->session->machine.kernel_maps : NULL;
}

/* When its addresses were taken. For a wait that is the start, and generated code can be replaced before the end. */
ALWAYS_INLINE uint64_t sample_code_time(const pfa_sample *sample)
{
	if (LIKELY(sample->off_cpu == 0) || (sample->off_cpu & PFA_OFF_CPU_SUMMED) || sample->period >= sample->time)
		return sample->time;
	return sample->time - sample->period;
}

/* Lends the place of the sampled address, as resolve() gives it, until the next call or pull. */
ALWAYS_INLINE struct place *sample_resolve(const pfa_sample *sample)
{
	pfa_session *session = sample->session;
	struct look_ahead *ahead = &session->look_ahead;
	pfa_maps *maps = sample_maps(sample);

	if (UNLIKELY(!maps)) {
		session->leaf = (struct place){0};
		return &session->leaf;
	}
	if (UNLIKELY(session->statistics.records - ahead->first_record >= ahead->count))
		look_ahead_refill(session, maps);

	struct lookup *guess = &ahead->lookups[session->statistics.records - ahead->first_record];

	if (LIKELY(guess->generation == maps->generation && guess->address == sample->ip)) {
		ahead->used++;
		return &guess->place;
	}
	resolve(maps, sample->ip, sample_code_time(sample), &session->leaf);
	return &session->leaf;
}

/* The interned place that stands for the sampled address. NULL outside every map, and with BY_NOTHING. */
ALWAYS_INLINE struct place *sample_place(const pfa_sample *sample, enum precision precision)
{
	return precision == BY_NOTHING ? NULL : resolved_place(sample_resolve(sample), precision);
}

/* The sampled address with its interned place. */
struct raw_frame sample_leaf(const pfa_sample *sample);

/* Shows the session's stitcher the sample that is about to be delivered. */
void sample_feed_stitcher(pfa_session *session);

/*
 * The frames of the sample's stack. There is at least one, unless memory ran out. With `by_function`, one place
 * stands for each function: most stacks differ only in where their functions were. Without it, the
 * first frame's place can be a copy.
 */
const struct raw_stack *sample_raw_stack(const pfa_sample *sample, bool by_function);

/*
 * For a stitched stack of user code alone, the frames by function that are not kept from the stack with the number
 * `open_number`. They have no flags. NULL if only sample_raw_stack() can give the stack.
 */
const struct raw_stack *sample_changed_frames(const pfa_sample *sample, uint64_t open_number,
					      struct stack_change *change);

struct raw_branch {
	struct raw_frame from, to;
	uint32_t flags; /* pfa_branch_flag bits, without PFA_BRANCH_UNDECODABLE_COUNTERS. */
	uint16_t cycles;
};

/* A branch address has no mode, so it is looked for in the process and then in the kernel. */
ALWAYS_INLINE struct raw_frame sample_branch_end(const pfa_sample *sample, uint64_t address)
{
	const pfa_session *session = sample->session;
	struct raw_frame frame = {address, NULL, 0};

	if (UNLIKELY(sample->mode >= PFA_MODE_GUEST_KERNEL))
		return frame;
	frame = stack_table_frame(session->stacks, sample->thread->process->maps, address, 0, sample_code_time(sample));
	if (LIKELY(frame.place))
		return frame;
	frame = stack_table_frame(session->stacks, session->machine.kernel_maps, address, 0, sample_code_time(sample));
	frame.flags = frame.place ? PFA_FRAME_KERNEL : 0;
	return frame;
}

ALWAYS_INLINE uint32_t sample_branch_field(const pfa_sample *sample, size_t index, unsigned position, unsigned width)
{
	const pfa_session *session = sample->session;

	return branch_field(session->sample.branches[WORDS_PER_BRANCH * index + 2],
			    session->environment.swapped != HOST_IS_BIG_ENDIAN, position, width);
}

/* `index` is below sample->branch_count. */
ALWAYS_INLINE struct raw_branch sample_raw_branch(const pfa_sample *sample, size_t index)
{
	const uint64_t *entry = sample->session->sample.branches + WORDS_PER_BRANCH * index;
	struct raw_branch branch = {sample_branch_end(sample, entry[0]), sample_branch_end(sample, entry[1]), 0,
				    (uint16_t)sample_branch_field(sample, index, 4, 16)};

	/* The first four public flags have the kernel's bit numbers. */
	for (unsigned bit = 0; bit < 4; bit++)
		branch.flags |= sample_branch_field(sample, index, bit, 1) << bit;
	return branch;
}

/*
 * Stores a branch's counters and returns their number; 0 if it has none or they are undecodable, which also warns.
 * Bit i of `saturated` is set for a counter that reached its top.
 */
uint32_t sample_branch_counters(const pfa_sample *sample, size_t index, uint32_t counters[MOST_BRANCH_COUNTERS],
				uint64_t *saturated);

#endif
