/* SPDX-License-Identifier: MIT */
/* The loop that turns records into samples. */
#include "base/io.h"
#include "session/sample.h"
#include "session/sample_unwind.h"

#include <errno.h>
#include <poll.h>

#define SWEEP_INTERVAL (2 * NANOSECONDS_PER_SECOND)
#define NANOSECONDS_PER_MILLISECOND UINT64_C(1000000)

enum outcome { GOT_SAMPLE, GOT_RECORD, GOT_NOTHING };

ALWAYS_INLINE enum outcome deliver(pfa_session *session, struct event *event)
{
	event->public.samples++;
	session->statistics.samples++;
	return GOT_SAMPLE;
}

/* Does what every sample needs, whether or not anyone asks for its stack. */
ALWAYS_INLINE void attach_thread(pfa_session *session, pfa_thread *thread, struct text *comm)
{
	session_set_sample_thread(session, thread, comm);
	if (UNLIKELY(thread->process->maps_before_exec) && session->sample.public.mode == PFA_MODE_USER)
		process_forget_old_maps(thread->process);
	if (UNLIKELY(session->stitcher))
		sample_feed_stitcher(session);
	if (UNLIKELY(session->joiner))
		sample_feed_joiner(session);
}

/* The period of each value is what its counter gained. One that gained nothing gives no sample. */
static void work_out_periods(pfa_session *session, pfa_thread *thread)
{
	const struct decoded_sample *sample = &session->sample;

	session->values.count = session->next_value = 0;
	for (size_t i = 0; i < sample->values.count; i++) {
		const uint64_t *words = sample->values.words + i * sample->values.stride;
		uint64_t id = words[sample->values.id_index], value = words[0];
		struct event_id *counter = environment_find_id(&session->environment, id);

		if (!counter)
			continue;

		uint64_t *last = counter->event->attr->inherit && !counter->is_for_cpu
					 ? thread_counter_value(thread, id)
					 : &counter->last_value;

		if (!last)
			return;
		if (value > *last)
			(void)array_append(session->context, &session->values,
					   (struct counted_value){counter->event, id, value, value - *last});
		*last = value;
	}
}

static enum outcome deliver_value(pfa_session *session)
{
	const struct counted_value *counted = &session->values.items[session->next_value++];
	pfa_sample *sample = &session->sample.public;

	sample->event = &counted->event->public;
	sample->id = counted->id;
	sample->counter_value = counted->value;
	sample->period = counted->period;
	return deliver(session, counted->event);
}

/* False if the chain that came last is not the one that the sample waits for. */
static bool merge_user_part(pfa_session *session)
{
	pfa_sample *sample = &session->sample.public;
	size_t kept = sample->callchain_length - 2, length = kept + 1 + session->user_part.count;

	if (session->user_part.count == 0 || sample->callchain[kept + 1] != session->user_part_cookie ||
	    !array_reserve(session->context, &session->merged_chain, length))
		return false;

	uint64_t *chain = memcpy(session->merged_chain.items, sample->callchain, kept * sizeof *chain);

	chain[kept] = PERF_CONTEXT_USER;
	memcpy(chain + kept + 1, session->user_part.items, session->user_part.count * sizeof *chain);
	sample->callchain = chain;
	sample->callchain_length = (uint32_t)length;
	return true;
}

static bool decode_held(pfa_session *session, const struct held_sample *held)
{
	if (held->wait.end != 0)
		return off_cpu_decode_wait(&session->off_cpu, held, &session->scratch, &session->sample);
	/* A pipe can have changed how the event's samples are laid out since this one was held. */
	return sample_decode(&session->environment, held->event, &held->record, &session->scratch, &session->sample) &&
	       sample_is_deferred(&session->sample.public);
}

static enum outcome deliver_held(pfa_session *session, struct held_sample *held)
{
	session->record = held->record;
	session->record_event = held->wait.end != 0 ? session->off_cpu.event : held->event;
	if (!decode_held(session, held) || !array_reserve(session->context, &session->values, held->value_count))
		return GOT_NOTHING;

	const bool has_user_part = sample_is_deferred(&session->sample.public) && merge_user_part(session);

	held_sample_rewind_maps(held, &session->machine, has_user_part ? session->user_part.items[0] : 0);
	attach_thread(session, held->thread, held->comm);
	session->next_value = 0;
	session->values.count = held->value_count;
	for (size_t i = 0; i < held->value_count; i++)
		session->values.items[i] = held->values[i];
	return held->value_count > 0 ? deliver_value(session) : deliver(session, session->record_event);
}

static enum outcome take_from_backlog(pfa_session *session)
{
	if (session->next_value < session->values.count)
		return deliver_value(session);
	held_sample_free(session->delivered);
	session->delivered = deferred_take(&session->deferred);
	if (session->delivered)
		return deliver_held(session, session->delivered);
	session->has_backlog = false;
	session->user_part.count = 0;
	return GOT_NOTHING;
}

/* A sample with a group's counts, or one that has to wait for its user chain, or both. */
static enum outcome take_involved_sample(pfa_session *session, pfa_thread *thread)
{
	bool has_values = session->sample.values.words != NULL;

	session->has_backlog = true;
	session->values.count = session->next_value = 0;
	if (has_values)
		work_out_periods(session, thread);
	if (has_values && session->values.count == 0)
		return GOT_RECORD;
	if (!sample_is_deferred(&session->sample.public)) {
		attach_thread(session, thread, thread->comm);
		return deliver_value(session);
	}
	deferred_hold(&session->deferred,
		      held_sample_new(&session->machine, thread, session->record_event, &session->record,
				      session->values.items, session->values.count));
	session->values.count = 0;
	return GOT_NOTHING;
}

static enum outcome skip_sample(pfa_session *session)
{
	if (!session->environment.events_can_be_told_apart && session->environment.events.count > 0) {
		reader_fail(&session->reader, &session->record, PFA_ERROR_FORMAT,
			    "samples cannot be told apart, as the events do not agree on where their id is",
			    &session->failure);
	} else if (session->record_event) {
		session_note_damage(session, "a sample is too short for its fields");
	} else {
		session->statistics.skipped++;
		context_count_warning(session->context, PFA_WARNING_UNKNOWN_EVENT, 1,
				      "samples of an event that the recording does not describe were skipped");
	}
	return GOT_RECORD;
}

ALWAYS_INLINE enum outcome take_sample(pfa_session *session)
{
	const pfa_environment *environment = &session->environment;
	struct event *event =
		LIKELY(environment->events_can_be_told_apart) ? record_event(environment, &session->record) : NULL;
	const pfa_sample *sample = &session->sample.public;

	session->record_event = event;
	if (UNLIKELY(!event ||
		     !sample_decode(environment, event, &session->record, &session->scratch, &session->sample)))
		return skip_sample(session);
	if (UNLIKELY(event->off_cpu_role != OFF_CPU_NONE) && !session_apply_off_cpu_sample(session))
		return skip_sample(session);

	pfa_thread *thread = machine_thread(&session->machine, sample->pid, sample->tid);

	if (UNLIKELY(!thread))
		return GOT_NOTHING;
	if (UNLIKELY(session->sample.values.words || sample_is_deferred(sample)))
		return take_involved_sample(session, thread);
	attach_thread(session, thread, thread->comm);
	return deliver(session, event);
}

static void sweep_if_due(pfa_session *session)
{
	if (!(session->environment.flags & PFA_ENVIRONMENT_LIVE))
		return;

	uint64_t now = monotonic_nanoseconds();

	if (now < session->next_sweep)
		return;
	if (session->next_sweep != 0)
		pfa_session_sweep(session);
	session->next_sweep = now + SWEEP_INTERVAL;
}

static enum outcome take_other(pfa_session *session)
{
	const pfa_environment *environment = &session->environment;
	bool has_event = session->record.type < FIRST_TOOL_RECORD && environment->events.count > 0;

	session->record_event = has_event ? record_event(environment, &session->record) : NULL;
	session_apply_record(session);
	session->has_backlog = true;
	if (session->record.type == RECORD_FINISHED_ROUND)
		sweep_if_due(session);
	return GOT_RECORD;
}

/* PFA_OK if the source is worth reading again. `deadline` starts as 0. */
static pfa_status wait_for_source(pfa_session *session, uint64_t *deadline, pfa_error *error)
{
	struct pollfd watched = {pfa_source_descriptor(session->source), POLLIN, 0};
	int milliseconds = -1;

	sweep_if_due(session);
	if (watched.fd < 0 || session->timeout == 0)
		return PFA_AGAIN;
	if (session->timeout > 0) {
		uint64_t now = monotonic_nanoseconds();

		if (*deadline == 0)
			*deadline = now + (uint64_t)session->timeout * NANOSECONDS_PER_MILLISECOND;
		if (now >= *deadline)
			return PFA_AGAIN;
		milliseconds = (int)((*deadline - now + NANOSECONDS_PER_MILLISECOND - 1) / NANOSECONDS_PER_MILLISECOND);
	}
	if (poll(&watched, 1, milliseconds) >= 0)
		return watched.revents & POLLNVAL ? fail_system(error, EBADF, session->source->name) : PFA_OK;
	if (errno != EINTR)
		return fail_system(error, errno, session->source->name);
	return session->timeout < 0 ? PFA_OK : PFA_AGAIN;
}

/* After the reader gave no record. PFA_OK means that there is more to do. */
static pfa_status pause_or_finish(pfa_session *session, pfa_status status, uint64_t *deadline, pfa_error *error)
{
	pfa_environment *environment = &session->environment;

	if (status == PFA_AGAIN)
		return wait_for_source(session, deadline, error);
	if (status == PFA_ERROR_MEMORY)
		session->context->exhausted = true;
	off_cpu_finish(&session->off_cpu, session->latest_time);
	if (session->deferred.oldest || session->deferred.first_released) {
		deferred_release_all(&session->deferred);
		session->has_backlog = true;
		return PFA_OK;
	}
	if (status != PFA_END ||
	    (environment->needs_update && (status = environment_update(environment, error)) != PFA_OK))
		return status;
	if (environment->damage.code != PFA_OK && !(environment->flags & PFA_ENVIRONMENT_LIVE))
		return error_forward(error, &environment->damage);
	if (environment->events.count == 0)
		return fail(error, PFA_ERROR_FORMAT, "%s: offset %llu: the input ends before it describes any event",
			    path_for_message(session->source->name),
			    (unsigned long long)reader_end_offset(&session->reader));
	return PFA_END;
}

ALWAYS_INLINE void note_time(pfa_session *session, uint64_t time)
{
	if (LIKELY(time >= session->latest_time)) {
		session->latest_time = time;
	} else if (time != 0) {
		session->statistics.out_of_order++;
		context_count_warning(
			session->context, PFA_WARNING_OUT_OF_ORDER, 1,
			"records came too late to be put in time order; with large rings, read from a file "
			"or raise order_memory (--order-memory)");
	}
}

ALWAYS_INLINE pfa_status pull(pfa_session *session, enum outcome least, enum outcome *outcome, pfa_error *error)
{
	uint64_t deadline = 0;

	session->event_is_plain = false;
	for (*outcome = GOT_NOTHING;;) {
		if (UNLIKELY(session->context->exhausted))
			return fail_memory(error);
		if (*outcome <= least)
			return PFA_OK;
		if (UNLIKELY(session->failure.code != PFA_OK))
			return error_forward(error, &session->failure);
		if (UNLIKELY(session->has_backlog)) {
			*outcome = take_from_backlog(session);
			continue;
		}

		pfa_status status = reader_next(&session->reader, &session->record, error);

		if (LIKELY(status == PFA_OK)) {
			reader_prefetch_beyond(&session->record);
			session->statistics.records++;
			note_time(session, session->record.time);
			*outcome = LIKELY(session->record.type == PERF_RECORD_SAMPLE) ? take_sample(session)
										      : take_other(session);
		} else if ((status = pause_or_finish(session, status, &deadline, error)) != PFA_OK) {
			return status;
		}
	}
}

static NEVER_INLINE pfa_status pull_any_sample(pfa_session *session, const pfa_sample **sample, pfa_error *error)
{
	const pfa_environment *environment = &session->environment;
	enum outcome outcome;
	const pfa_status status = pull(session, GOT_SAMPLE, &outcome, error);

	*sample = status == PFA_OK ? &session->sample.public : NULL;
	if (status == PFA_OK && !session->has_backlog && environment->recorded_event_count == 1 &&
	    !environment->swapped && is_plain_event(session->record_event)) {
		session->event_is_plain = true;
		session->plain_layout = plain_layout_of(session->record_event);
	}
	return status;
}

/* False, with nothing changed, unless the next record is a plain sample of the same event as the last. */
ALWAYS_INLINE bool pull_plain_sample(pfa_session *session)
{
	const struct plain_layout *layout = &session->plain_layout;
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);

	if (UNLIKELY(!session->event_is_plain || available == 0 || session->context->exhausted))
		return false;

	pfa_thread *thread = plain_record_thread(&session->machine, layout, record, session->latest_time);

	if (UNLIKELY(!thread))
		return false;
	reader_skip(&session->reader, 1);
	session->record = *record;
	session->statistics.records++;
	session->latest_time = record->time;
	sample_decode_fixed(record, false, &session->sample);
	if (layout->has_chain) {
		const uint64_t *chain = plain_record_chain(record, layout->fixed_size);

		session->sample.public.callchain = chain + 1;
		session->sample.public.callchain_length = (uint32_t)chain[0];
	}
	session_set_sample_thread(session, thread, thread->comm);
	deliver(session, session->record_event);
	return true;
}

pfa_status pfa_session_next_sample(pfa_session *session, const pfa_sample **sample, pfa_error *error)
{
	if (UNLIKELY(!session || !sample))
		return fail_null(error);
	if (UNLIKELY(!pull_plain_sample(session)))
		return pull_any_sample(session, sample, error);
	*sample = &session->sample.public;
	return PFA_OK;
}

pfa_status pfa_session_next_record(pfa_session *session, const pfa_record **record, pfa_error *error)
{
	enum outcome outcome;

	if (!session || !record)
		return fail_null(error);
	*record = NULL;

	pfa_status status = pull(session, GOT_RECORD, &outcome, error);

	if (status == PFA_OK && session->environment.needs_update)
		status = environment_update(&session->environment, error);
	if (status != PFA_OK)
		return status;
	*record = session_lend_record(session, outcome == GOT_SAMPLE ? &session->sample.public : NULL);
	return PFA_OK;
}
