/* SPDX-License-Identifier: MIT */
/* Collects the moments of each thread. firefox.c writes them. */
#include "export/timeline.h"

#include "base/sized.h"
#include "format/kernel_abi.h"

#include <inttypes.h>
#include <perfanalysis/perfanalysis.h>
#include <string.h>

/* JavaScript reads larger numbers inexactly. */
#define LARGEST_EXACT_INTEGER (INT64_C(1) << 53)

static void destroy(pfa_timeline *timeline)
{
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		pfa_thread_put(timeline->tracks.items[i]->thread);
		free(timeline->tracks.items[i]->moments.items);
		free(timeline->tracks.items[i]);
	}
	free(timeline->tracks.items);
	table_exit(&timeline->track_of_id);
	table_exit(&timeline->latest_track_of_tid);
	timeline_code_exit(&timeline->code);
	free(timeline->events.items);
	free(timeline->fields.items);
	pfa_session_put(timeline->session);
	free(timeline);
}

pfa_status pfa_timeline_new(pfa_session *session, const pfa_timeline_options *options, pfa_timeline **timeline,
			    pfa_error *error)
{
	if (timeline)
		*timeline = NULL;
	if (!session || !timeline)
		return fail_null(error);

	pfa_context *context = pfa_session_context(session);
	pfa_timeline_options own;
	pfa_status status = read_sized(&own, sizeof own, options, "pfa_timeline_options", error);

	if (status == PFA_OK)
		status = check_flags(own.resolve_flags, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, __func__, error);
	if (status != PFA_OK)
		return status;

	pfa_timeline *made = allocate(context, sizeof *made);

	if (!made)
		return fail_memory(error);
	made->session = pfa_session_get(session);
	made->context = made->fields.context = context;
	made->resolve_flags = (uint32_t)own.resolve_flags;
	timeline_code_init(&made->code, context);
	made->sleep_frame = timeline_code_add_label(&made->code, "[sleeping]", CATEGORY_OFF_CPU);
	made->preemption_frame = timeline_code_add_label(&made->code, "[preempted]", CATEGORY_OFF_CPU);
	made->sleep_name = timeline_code_add_string(&made->code, "Sleeping");
	made->preemption_name = timeline_code_add_string(&made->code, "Preempted");
	made->loss_name = timeline_code_add_string(&made->code, "Lost records");
	if (context->exhausted) {
		destroy(made);
		return fail_memory(error);
	}
	refcount_init(&made->refs, "pfa_timeline");
	*timeline = made;
	return PFA_OK;
}

pfa_timeline *pfa_timeline_get(pfa_timeline *timeline)
{
	if (timeline)
		refcount_take(&timeline->refs);
	return timeline;
}

void pfa_timeline_put(pfa_timeline *timeline)
{
	if (timeline && refcount_drop(&timeline->refs))
		destroy(timeline);
}

static struct track *find_or_add_track(pfa_timeline *timeline, pfa_thread *thread)
{
	pfa_context *context = timeline->context;
	struct track *track = table_find_number(&timeline->track_of_id, pfa_thread_id(thread));

	if (LIKELY(track))
		return track;
	if (!array_reserve(context, &timeline->tracks, timeline->tracks.count + 1) ||
	    !(track = allocate(context, sizeof *track)))
		return NULL;
	timeline->tracks.items[timeline->tracks.count++] = track;
	track->thread = pfa_thread_get(thread);

	const uint64_t tid_hash = hash_number((uint32_t)pfa_thread_tid(thread));
	const struct track *namesake = table_find(&timeline->latest_track_of_tid, tid_hash, NULL, NULL);

	if (namesake) {
		track->namesakes = namesake->namesakes + 1;
		table_remove(&timeline->latest_track_of_tid, tid_hash, namesake);
	}
	table_insert(context, &timeline->latest_track_of_tid, tid_hash, track);
	return table_insert(context, &timeline->track_of_id, hash_number(pfa_thread_id(thread)), track) ? track : NULL;
}

/* The main thread gives a process its name and lifetime, so it gets a track whenever one of its threads does. */
static struct track *track_of(pfa_timeline *timeline, pfa_thread *thread)
{
	struct track *track = find_or_add_track(timeline, thread);

	if (!track || LIKELY(track->process))
		return track;

	const int32_t pid = pfa_thread_pid(thread);
	pfa_thread *main_thread = pid == pfa_thread_tid(thread) ? thread : pfa_session_thread(timeline->session, pid);

	if (main_thread && pfa_thread_pid(main_thread) == pid &&
	    (track->process = find_or_add_track(timeline, main_thread)))
		track->process->process = track->process;
	return track;
}

static void count_sample(pfa_timeline *timeline, const pfa_event *event)
{
	while (timeline->events.count <= event->index) {
		if (!array_append(timeline->context, &timeline->events, (struct timeline_event){0}))
			return;
	}

	struct timeline_event *counted = &timeline->events.items[event->index];

	if (counted->samples++ == 0)
		counted->name = timeline_code_add_string(&timeline->code, event->name);
}

/* Keys are also used in the templates of labels, and the profiler and this file have a few of their own. */
void add_field_key(struct buffer *buffer, const pfa_field *field)
{
	static const char *const taken[] = {"type", "cause", "innerWindowID", "on_cpu", "__proto__", ""};
	const char *name = field->name;
	bool is_usable = name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] == '\0';

	for (size_t i = 0; i < LENGTH_OF(taken); i++)
		is_usable = is_usable && strcmp(name, taken[i]) != 0;
	if (is_usable)
		buffer_add_text(buffer, name);
	else
		buffer_format(buffer, "field_%" PRIu32, field->index);
}

static bool is_exact_number(const pfa_sample *sample, const pfa_field *field)
{
	uint64_t value;

	if (field->kind != PFA_FIELD_INTEGER || (field->flags & PFA_FIELD_POINTER) ||
	    pfa_sample_field_integer(sample, field, &value, NULL) != PFA_OK)
		return false;
	return ((field->flags & PFA_FIELD_SIGNED) && (int64_t)value < 0 ? -value : value) <= LARGEST_EXACT_INTEGER;
}

static void add_fields(struct buffer *buffer, const pfa_sample *sample)
{
	const pfa_field *field;
	const char *text;

	if (sample->cpu >= 0) {
		buffer_add_text(buffer, ",\"on_cpu\":");
		buffer_add_decimal(buffer, (uint64_t)sample->cpu);
	}
	for (size_t i = 0; (field = pfa_event_field(sample->event, i)); i++) {
		if ((field->flags & PFA_FIELD_COMMON) || pfa_sample_field_text(sample, field, &text, NULL) != PFA_OK)
			continue;
		buffer_add_text(buffer, ",\"");
		add_field_key(buffer, field);
		buffer_add_text(buffer, "\":");
		if (is_exact_number(sample, field))
			buffer_add_text(buffer, text);
		else
			buffer_add_json_string(buffer, text);
	}
	buffer_add(buffer, "", 1);
}

/* A tracepoint's own address is always the same, so without a recorded stack its marker gets none. */
static pfa_status find_stack(pfa_timeline *timeline, const pfa_sample *sample, int32_t *index, pfa_error *error)
{
	/* Only with its inlined calls does a function have the line in its own file. */
	const uint32_t flags = timeline->resolve_flags != 0 ? timeline->resolve_flags | PFA_RESOLVE_INLINES : 0;
	const bool needs_address = sample->event->type != PERF_TYPE_TRACEPOINT && sample->off_cpu == 0;
	size_t frame_count;
	pfa_stack *stack;
	pfa_status status = pfa_sample_stack(sample, &stack, error);

	*index = NO_INDEX;
	if (status != PFA_OK || (!needs_address && pfa_stack_end(stack) == PFA_STACK_NOT_RECORDED))
		return status;
	status = pfa_stack_resolve(stack, flags, &frame_count, error);
	if (status == PFA_OK)
		*index = timeline_code_stack(&timeline->code, stack, frame_count,
					     timeline->resolve_flags & PFA_RESOLVE_INLINES);
	return status;
}

static void make_wait(pfa_timeline *timeline, const pfa_sample *sample, struct moment *moment)
{
	const bool is_preempted = sample->off_cpu & PFA_OFF_CPU_PREEMPTED;

	moment->stack = timeline_code_call(&timeline->code, moment->stack,
					   is_preempted ? timeline->preemption_frame : timeline->sleep_frame);
	if ((sample->off_cpu & PFA_OFF_CPU_SUMMED) || sample->period > sample->time) {
		moment->kind = MOMENT_SUMMED_WAITS;
		moment->time = UINT64_MAX;
	} else {
		moment->kind = is_preempted ? MOMENT_PREEMPTION : MOMENT_SLEEP;
		moment->time -= sample->period;
	}
}

pfa_status pfa_timeline_add(pfa_timeline *timeline, const pfa_sample *sample, pfa_error *error)
{
	if (!timeline || !sample)
		return fail_null(error);
	if (sample->session != timeline->session)
		return fail(error, PFA_ERROR_ARGUMENT, "the sample is not from the timeline's session");

	struct moment moment = {
		.time = sample->time, .period = sample->period, .event = sample->event->index & 0x1fffffff};
	struct track *track = track_of(timeline, sample->thread);
	const pfa_status status = find_stack(timeline, sample, &moment.stack, error);

	if (status != PFA_OK)
		return status;
	if (sample->off_cpu != 0) {
		make_wait(timeline, sample, &moment);
	} else if (sample->event->type == PERF_TYPE_TRACEPOINT) {
		moment.kind = MOMENT_TRACEPOINT;
		moment.fields_offset = timeline->fields.count;
		add_fields(&timeline->fields, sample);
	}
	if (sample->off_cpu == 0)
		count_sample(timeline, sample->event);
	if (track)
		(void)array_append(timeline->context, &track->moments, moment);
	return context_status(timeline->context, error);
}

pfa_status pfa_timeline_add_record(pfa_timeline *timeline, const pfa_record *record, pfa_error *error)
{
	if (!timeline || !record)
		return fail_null(error);
	if (record->sample)
		return pfa_timeline_add(timeline, record->sample, error);

	const bool is_loss = record->lost && !record->lost->filtered && record->time != 0;

	if (!record->thread || !(is_loss || (record->task && !record->task->already_running)))
		return PFA_OK;

	struct track *track = track_of(timeline, record->thread);

	if (track && is_loss)
		(void)array_append(timeline->context, &track->moments,
				   (struct moment){.time = record->time,
						   .period = record->lost->count,
						   .stack = NO_INDEX,
						   .kind = MOMENT_LOSS});
	return context_status(timeline->context, error);
}
