/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_SAMPLE_LAYOUT_H
#define PFA_FORMAT_SAMPLE_LAYOUT_H

#include "format/record.h"

#include <perfanalysis/sample.h>

/* A sample's fields. Its arrays are aligned and native, and point into the record or into the scratch copy. */
struct decoded_sample {
	pfa_sample public;
	const struct event *layout; /* The event that it was decoded by. */
	pfa_registers user_registers, interrupt_registers;
	const uint64_t *branches, *branch_counters;
	/* PERF_SAMPLE_READ with ids: `count` values, `stride` words apart, each with its id `id_index` words on. */
	struct {
		const uint64_t *words;
		size_t count, stride, id_index;
	} values;
};

/* Every sample that the library lends is the first member of a decoded one. */
ALWAYS_INLINE const struct decoded_sample *decoded_sample_of(const pfa_sample *sample)
{
	return (const struct decoded_sample *)sample;
}

/* Room for an aligned copy of any record. i386 would by itself align the words to only 4 bytes. */
struct record_scratch {
	_Alignas(sizeof(uint64_t)) uint64_t words[LARGEST_RECORD / 8 + 1];
};

#define FIXED_SAMPLE_FIELDS                                                                                            \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |             \
	 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* Sets the fields that an event does not sample, which then stay as they are from sample to sample. */
void sample_layout_switch(struct decoded_sample *sample, const struct event *event);

/* Decodes what follows the period. */
bool sample_decode_rest(struct decoded_sample *sample, const uint8_t *bytes, size_t size, bool swapped,
			struct record_scratch *scratch);

/* Decodes the fields up to the period, which the record must have, into a sample that has the event's layout. */
ALWAYS_INLINE void sample_decode_fixed(const struct record *record, bool swapped, struct decoded_sample *sample)
{
	const uint64_t type = sample->layout->public.sample_type;
	const uint8_t *next = record->bytes + RECORD_HEADER_SIZE;
	pfa_sample *out = &sample->public;

	out->misc = record->misc;
	out->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (type & PERF_SAMPLE_IDENTIFIER)
		out->id = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_IP)
		out->ip = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_TID) {
		out->pid = (int32_t)load_u32(next, swapped);
		out->tid = (int32_t)load_u32(next + 4, swapped);
		next += 8;
	}
	if (type & PERF_SAMPLE_TIME)
		out->time = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_ADDR)
		out->data_address = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_ID)
		out->id = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_STREAM_ID)
		out->stream_id = load_u64(next, swapped), next += 8;
	if (type & PERF_SAMPLE_CPU)
		out->cpu = (int32_t)load_u32(next, swapped), next += 8;
	if (type & PERF_SAMPLE_PERIOD)
		out->period = load_u64(next, swapped);
}

/* False if the record is too short for its fields. */
ALWAYS_INLINE bool sample_decode(const pfa_environment *environment, const struct event *event,
				 const struct record *record, struct record_scratch *scratch,
				 struct decoded_sample *sample)
{
	const size_t fixed_size = event->fixed_sample_size;

	if (UNLIKELY(record->size < fixed_size))
		return false;
	if (UNLIKELY(sample->layout != event))
		sample_layout_switch(sample, event);
	sample_decode_fixed(record, environment->swapped, sample);
	return !(event->public.sample_type & ~(uint64_t)FIXED_SAMPLE_FIELDS) ||
	       sample_decode_rest(sample, record->bytes + fixed_size, record->size - fixed_size, environment->swapped,
				  scratch);
}

/* A field of a branch's flags, by its position on a little-endian machine. Others lay bitfields out mirrored. */
ALWAYS_INLINE uint32_t branch_field(uint64_t flags, bool big_endian, unsigned position, unsigned width)
{
	return (uint32_t)(flags >> (big_endian ? 64 - position - width : position)) & ((1U << width) - 1);
}

#endif
