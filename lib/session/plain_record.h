/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_PLAIN_RECORD_H
#define PFA_SESSION_PLAIN_RECORD_H

#include "format/sample_layout.h"
#include "process/machine.h"
#include "stack/chain.h"

/*
 * Most samples have only fixed fields and perhaps a chain, in this machine's byte order, and change nothing in the
 * session but its counters. Such *plain* samples take a short way through it. All others, and whatever is in doubt,
 * take the long one, which gives the same for a plain sample.
 */

static inline bool is_plain_event(const struct event *event)
{
	const uint64_t type = event->public.sample_type, needed = PERF_SAMPLE_IP | PERF_SAMPLE_TID;

	return (type & needed) == needed && !(type & ~(uint64_t)(FIXED_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN)) &&
	       event->off_cpu_role == OFF_CPU_NONE;
}

/* Where the fields of a plain event's samples are, in bytes. */
struct plain_layout {
	size_t address_at, time_at, period_at; /* The last two are 0 if they are not sampled. */
	size_t fixed_size;
	bool has_chain;
};

ALWAYS_INLINE struct plain_layout plain_layout_of(const struct event *event)
{
	const uint64_t type = event->public.sample_type;

	return (struct plain_layout){
		.address_at = RECORD_HEADER_SIZE + (type & PERF_SAMPLE_IDENTIFIER ? sizeof(uint64_t) : 0),
		.time_at = event->sample_time_offset,
		.period_at = type & PERF_SAMPLE_PERIOD ? event->fixed_sample_size - sizeof(uint64_t) : 0,
		.fixed_size = event->fixed_sample_size,
		.has_chain = type & PERF_SAMPLE_CALLCHAIN,
	};
}

/* The chain's length, followed by its words. */
ALWAYS_INLINE const uint64_t *plain_record_chain(const struct record *record, size_t fixed_size)
{
	return (const void *)(record->bytes + fixed_size);
}

/* Whether it is empty or starts with a marker and an address, and its user part does not come later. */
ALWAYS_INLINE bool has_usual_chain(const struct record *record, size_t fixed_size)
{
	const size_t room = (record->size - fixed_size) / sizeof(uint64_t);

	if (room == 0 || (uintptr_t)record->bytes % sizeof(uint64_t) != 0)
		return false;

	const uint64_t *chain = plain_record_chain(record, fixed_size), length = chain[0];

	if (UNLIKELY(length < 2 || length >= room))
		return length == 0;
	return ((chain[1] == PERF_CONTEXT_USER) | (chain[1] == PERF_CONTEXT_KERNEL)) && chain[2] < PERF_CONTEXT_MAX &&
	       chain[length - 1] != CONTEXT_USER_DEFERRED;
}

/* Lends the thread of a record that is a plain sample, provided that it is of the layout's event. Else NULL. */
ALWAYS_INLINE pfa_thread *plain_record_thread(struct machine *machine, const struct plain_layout *layout,
					      const struct record *record, uint64_t latest_time)
{
	const uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (UNLIKELY(record->type != PERF_RECORD_SAMPLE || record->size < layout->fixed_size ||
		     record->time < latest_time || (mode != PFA_MODE_KERNEL && mode != PFA_MODE_USER)) ||
	    (layout->has_chain && UNLIKELY(!has_usual_chain(record, layout->fixed_size))))
		return NULL;
	/* An address that looks like a marker could not stand in for a missing chain. */
	if (UNLIKELY(load_u64(record->bytes + layout->address_at, false) >= PERF_CONTEXT_MAX))
		return NULL;

	const uint8_t *ids = record->bytes + layout->address_at + sizeof(uint64_t);
	pfa_thread *thread = machine_known_thread(machine, (int32_t)load_u32(ids, false),
						  (int32_t)load_u32(ids + sizeof(uint32_t), false));

	return LIKELY(thread && !thread->process->maps_before_exec) ? thread : NULL;
}

/*
 * A run of plain samples sees the same threads and maps throughout, so it can be taken at once, without filling in a
 * pfa_sample for each. All that is here is lent until the next pull.
 */
struct plain_sample {
	const struct record *record;
	const struct event *event;
	pfa_thread *thread;
	uint64_t period;
};

struct plain_run {
	size_t count;
	struct plain_sample samples[LARGEST_BATCH];
	struct timed_address addresses[LARGEST_BATCH]; /* The sampled address of each. */
	/* Filled in only for their stacks. A sample without a chain gets one of a marker and its own address. */
	struct chain chains[LARGEST_BATCH];
	uint64_t stand_ins[LARGEST_BATCH][2];
};

#endif
