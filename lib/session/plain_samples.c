/* SPDX-License-Identifier: MIT */
#include "session/plain_samples.h"

/* Where the fields of a plain event's samples are, in bytes. */
struct plain_layout {
	size_t address_at, time_at, period_at; /* The last two are 0 if they are not sampled. */
	size_t fixed_size;
	bool has_chain;
};

static bool is_plain_event(const struct event *event)
{
	const uint64_t type = event->public.sample_type, needed = PERF_SAMPLE_IP | PERF_SAMPLE_TID;

	return (type & needed) == needed && !(type & ~(uint64_t)(FIXED_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN)) &&
	       event->off_cpu_role == OFF_CPU_NONE;
}

bool sample_is_of_plain_event(const pfa_sample *sample)
{
	return is_plain_event(decoded_sample_of(sample)->layout) && !sample->session->environment.swapped;
}

ALWAYS_INLINE struct plain_layout layout_of(const struct event *event)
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

ALWAYS_INLINE uint64_t field_or(const struct record *record, size_t position, uint64_t otherwise)
{
	return position != 0 ? load_u64(record->bytes + position, false) : otherwise;
}

/* The chain's length, followed by its words. */
ALWAYS_INLINE const uint64_t *counted_chain(const struct record *record, size_t fixed_size)
{
	return (const void *)(record->bytes + fixed_size);
}

/* False also for a chain whose user part comes later. */
ALWAYS_INLINE bool has_whole_chain(const struct record *record, size_t fixed_size)
{
	const size_t room = (record->size - fixed_size) / sizeof(uint64_t);

	if (room == 0 || (uintptr_t)record->bytes % sizeof(uint64_t) != 0)
		return false;

	const uint64_t *chain = counted_chain(record, fixed_size), length = chain[0];

	return length < room && chain[length - (length > 0)] != CONTEXT_USER_DEFERRED;
}

/* Takes samples of one event, which is plain, up to the first record that is no plain sample of it. */
ALWAYS_INLINE const struct record *take_samples(pfa_session *session, const struct event *event, bool is_only_event,
						const struct record *record, const struct record *end,
						struct plain_run *run)
{
	const struct plain_layout layout = layout_of(event);
	struct plain_sample *sample = run->samples + run->count;
	struct timed_address *address = run->addresses + run->count;
	uint64_t latest_time = session->latest_time;

	for (; record < end; record++) {
		const uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

		if (UNLIKELY(record->type != PERF_RECORD_SAMPLE || record->size < layout.fixed_size ||
			     record->time < latest_time || mode - PFA_MODE_KERNEL > PFA_MODE_USER - PFA_MODE_KERNEL) ||
		    (!is_only_event && record_find_event(&session->environment, record) != event) ||
		    (layout.has_chain && UNLIKELY(!has_whole_chain(record, layout.fixed_size))))
			break;

		const uint8_t *fields = record->bytes + layout.address_at;
		pfa_thread *thread = machine_known_thread(&session->machine, (int32_t)load_u32(fields + 8, false),
							  (int32_t)load_u32(fields + 12, false));

		if (UNLIKELY(!thread || thread->process->maps_before_exec))
			break;

		pfa_maps *const kernel_maps = session->machine.kernel_maps, *const user_maps = thread->process->maps;

		*address++ = (struct timed_address){UNPREDICTABLE(mode == PFA_MODE_USER) ? user_maps : kernel_maps,
						    load_u64(fields, false), field_or(record, layout.time_at, 0)};
		*sample++ = (struct plain_sample){record, event, thread,
						  field_or(record, layout.period_at, event->attr->sample_period)};
		latest_time = record->time;
	}
	session->latest_time = latest_time;
	run->count = (size_t)(sample - run->samples);
	return record;
}

void session_pull_plain(pfa_session *session, struct plain_run *run)
{
	const pfa_environment *environment = &session->environment;
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);
	const struct record *const end = record + MIN(available, LARGEST_BATCH);

	run->count = 0;
	if (session->has_backlog || session->failure.code != PFA_OK || environment->swapped ||
	    !environment->events_can_be_told_apart)
		return;
	while (record < end && record->type == PERF_RECORD_SAMPLE) {
		struct event *event = record_event(environment, record);

		if (!event || !is_plain_event(event))
			break;

		const struct record *next = environment->recorded_event_count == 1
						    ? take_samples(session, event, true, record, end, run)
						    : take_samples(session, event, false, record, end, run);

		if (next == record)
			break;
		event->public.samples += (uint64_t)(next - record);
		record = next;
	}
	reader_skip(&session->reader, run->count);
	session->statistics.records += run->count;
	session->statistics.samples += run->count;
}

const pfa_sample *plain_sample_decode(pfa_session *session, const struct plain_sample *plain)
{
	sample_decode(&session->environment, plain->event, plain->record, &session->scratch, &session->sample);
	session_set_sample_thread(session, plain->thread, plain->thread->comm);
	return &session->sample.public;
}

void plain_run_append_stacks(pfa_session *session, const struct plain_run *run, struct place *const *leaves,
			     struct raw_stack *raw, size_t bounds[LARGEST_BATCH + 1])
{
	struct chain chain = {.kernel_maps = session->machine.kernel_maps};

	bounds[0] = raw->count;
	for (size_t i = 0; i < run->count; i++) {
		const struct plain_sample *sample = &run->samples[i];
		const struct timed_address *sampled = &run->addresses[i];
		const bool in_kernel = sampled->maps == chain.kernel_maps;

		raw->limit = raw->count + session->raw_stack.limit;
		if (LIKELY(sample->event->public.sample_type & PERF_SAMPLE_CALLCHAIN)) {
			const uint64_t *counted = counted_chain(sample->record, sample->event->fixed_sample_size);

			chain.words = counted + 1;
			chain.length = (size_t)counted[0];
			chain.process = sample->thread->process;
			chain.time = sampled->time;
			chain.leaf = chain_starts_at(&chain, sampled->address, in_kernel) ? leaves[i] : NULL;
			chain_append(session->stacks, &chain, 0, chain.length, raw);
		}
		if (UNLIKELY(raw->count == bounds[i]))
			raw_stack_push(
				session->context, raw,
				(struct raw_frame){sampled->address, leaves[i], in_kernel ? PFA_FRAME_KERNEL : 0});
		bounds[i + 1] = raw->count;
	}
}
