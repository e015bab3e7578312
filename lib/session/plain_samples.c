/* SPDX-License-Identifier: MIT */
#include "session/plain_samples.h"

bool sample_is_of_plain_event(const pfa_sample *sample)
{
	return is_plain_event(decoded_sample_of(sample)->layout) && !sample->session->environment.swapped;
}

ALWAYS_INLINE uint64_t field_or(const struct record *record, size_t position, uint64_t otherwise)
{
	return position != 0 ? load_u64(record->bytes + position, false) : otherwise;
}

/* Takes samples of one event, which is plain, up to the first record that is no plain sample of it. */
ALWAYS_INLINE const struct record *take_samples(pfa_session *session, const struct event *event, bool is_only_event,
						const struct record *record, const struct record *end,
						struct plain_run *run)
{
	const struct plain_layout layout = plain_layout_of(event);
	struct plain_sample *sample = run->samples + run->count;
	struct timed_address *address = run->addresses + run->count;
	uint64_t latest_time = session->latest_time;

	for (; record < end; record++) {
		pfa_thread *thread = plain_record_thread(&session->machine, &layout, record, latest_time);

		if (UNLIKELY(!thread) || (!is_only_event && record_find_event(&session->environment, record) != event))
			break;

		const uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
		pfa_maps *const kernel_maps = session->machine.kernel_maps, *const user_maps = thread->process->maps;

		*address++ = (struct timed_address){UNPREDICTABLE(mode == PFA_MODE_USER) ? user_maps : kernel_maps,
						    load_u64(record->bytes + layout.address_at, false),
						    field_or(record, layout.time_at, 0)};
		*sample++ = (struct plain_sample){record, event, thread,
						  field_or(record, layout.period_at, event->attr->sample_period)};
		latest_time = record->time;
	}
	session->latest_time = latest_time;
	run->count = (size_t)(sample - run->samples);
	return record;
}

const struct plain_run *session_pull_plain(pfa_session *session)
{
	struct plain_run *run = &session->plain_run;
	const pfa_environment *environment = &session->environment;
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);
	const struct record *const end = record + MIN(available, LARGEST_BATCH);

	run->count = 0;
	if (session->has_backlog || session->failure.code != PFA_OK || environment->swapped ||
	    !environment->events_can_be_told_apart)
		return run;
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
	return run;
}

const pfa_sample *plain_sample_decode(pfa_session *session, const struct plain_sample *plain)
{
	sample_decode(&session->environment, plain->event, plain->record, &session->scratch, &session->sample);
	session_set_sample_thread(session, plain->thread, plain->thread->comm);
	return &session->sample.public;
}

void plain_run_append_stacks(pfa_session *session, struct place *const *leaves, struct raw_stack *raw,
			     size_t bounds[LARGEST_BATCH + 1])
{
	pfa_maps *const kernel_maps = session->machine.kernel_maps;
	struct plain_run *run = &session->plain_run;

	for (size_t i = 0; i < run->count; i++) {
		const struct plain_sample *sample = &run->samples[i];
		const struct timed_address *sampled = &run->addresses[i];
		const bool in_kernel = sampled->maps == kernel_maps;
		struct chain *chain = &run->chains[i];

		*chain = (struct chain){NULL, 0, kernel_maps, sample->thread->process, sampled->time, leaves[i]};
		if (LIKELY(sample->event->public.sample_type & PERF_SAMPLE_CALLCHAIN)) {
			const uint64_t *counted = plain_record_chain(sample->record, sample->event->fixed_sample_size);

			chain->words = counted + 1;
			chain->length = (size_t)counted[0];
		}
		if (LIKELY(chain_starts_at(chain, sampled->address, in_kernel)))
			continue;
		if (chain->length > 0) {
			chain->leaf = NULL;
			continue;
		}
		run->stand_ins[i][0] = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		run->stand_ins[i][1] = sampled->address;
		chain->words = run->stand_ins[i];
		chain->length = 2;
	}
	chains_append(session->stacks, run->chains, run->count, session->raw_stack.limit, raw, bounds);
}
