/* SPDX-License-Identifier: MIT */
/* What records other than samples do to a session. The appliers are false for a record that is too short. */
#include "format/off_cpu_event.h"
#include "format/simpleperf.h"
#include "format/tool_record.h"
#include "session/session.h"

#include <perfanalysis/stitcher.h>

void session_note_damage(pfa_session *session, const char *cause)
{
	pfa_error damage = LOCAL_ERROR;

	reader_fail(&session->reader, &session->record, PFA_ERROR_FORMAT, cause, &damage);
	context_count_warning(session->context, PFA_WARNING_DAMAGED, 1, "%s", damage.message);
	session->statistics.skipped++;
	if (session->environment.damage.code == PFA_OK)
		session->environment.damage = damage;
}

/* Reading this takes about as long as the kernel does to list its symbols, so little is lost if none is wanted. */
#define LONG_RECORDING (32 * MIB)

static bool apply_map(pfa_session *session)
{
	const struct record *record = &session->record;
	const pfa_source *source = session->source;
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct map_record map;

	if (!record_decode_map(&session->environment, record, &map))
		return false;
	if (map.is_last_before_timeout)
		context_warn(session->context, PFA_WARNING_INCOMPLETE,
			     "the maps of process %d are incomplete, so its samples can lack names; "
			     "record with a larger --proc-map-timeout",
			     (int)map.pid);
	if (mode == PERF_RECORD_MISC_KERNEL) {
		machine_map_kernel(&session->machine, &map, record->time);
		if (session->statistics.total_bytes >= LONG_RECORDING)
			dso_table_expect_kernel_names(session->machine.dsos);
	}
	if (map.of_kernel)
		return true;

	pfa_dso *new_file = machine_map_user(&session->machine, &map, record->time);

	if (new_file && source->ops.open_process_file) {
		const pfa_process_file file = {
			map.start, saturating_add(map.start, map.length), map.inode, map.path, map.pid, map.tid};
		int descriptor = source->ops.open_process_file(source->user, &file);

		if (descriptor >= 0)
			dso_keep_descriptor(new_file, descriptor);
	}
	return true;
}

static bool apply_comm(pfa_session *session)
{
	struct comm_record comm;

	if (!record_decode_comm(&session->environment, &session->record, &comm))
		return false;

	pfa_thread *thread = machine_thread(&session->machine, comm.pid, comm.tid);

	if (!thread)
		return true;
	thread_rename(thread, comm.name);
	if (session->record.misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* An exec by another thread takes over the number of a main thread that has exited. */
		thread->exited = false;
		thread->exit_time = 0;
		/* Out of time order, the new program's maps can have come first. */
		if (session->record.time != 0 && session->record.time >= session->latest_time)
			process_exec(thread->process);
		pfa_stitcher_forget(session->stitcher, thread->id);
		joiner_forget(session->joiner, thread->id);
	}
	return true;
}

static bool apply_task(pfa_session *session)
{
	const struct record *record = &session->record;
	struct task_record task;

	if (!record_decode_task(&session->environment, record, &task))
		return false;

	pfa_thread *ending = machine_find_thread(&session->machine, task.tid);

	/* A fork that reuses a tid ends its last thread just as an exit does. */
	if (ending && !task.already_running) {
		off_cpu_forget_thread(&session->off_cpu, task.tid);
		deferred_release_thread(&session->deferred, task.tid);
		pfa_stitcher_forget(session->stitcher, ending->id);
		joiner_forget(session->joiner, ending->id);
	}
	if (record->type == PERF_RECORD_FORK) {
		machine_fork(&session->machine, &task);
	} else if (ending) {
		ending->exit_time = task.time;
		session->machine.keeps_exited_threads = session->environment.has_recorded_off_cpu;
		machine_note_exit(&session->machine, ending, session->latest_time);
	}
	return true;
}

static bool apply_switch(pfa_session *session)
{
	struct decoded_record decoded;
	pfa_record *record = &decoded.public;

	if (!record_decode(&session->environment, session->record_event, &session->record, &decoded))
		return false;
	if (record->tid != -1)
		record->thread = machine_thread(&session->machine, record->pid, record->tid);
	off_cpu_note_switch(&session->off_cpu, record, &session->record);
	return true;
}

static bool apply_cgroup(pfa_session *session)
{
	struct decoded_record decoded;

	if (!record_decode(&session->environment, session->record_event, &session->record, &decoded))
		return false;
	environment_add_cgroup(&session->environment, decoded.cgroup.id, decoded.cgroup.path);
	return true;
}

static bool apply_kernel_symbol(pfa_session *session)
{
	struct kernel_symbol_record symbol;

	if (!record_decode_kernel_symbol(&session->environment, &session->record, &symbol))
		return false;
	machine_kernel_symbol(&session->machine, &symbol);
	return true;
}

static bool apply_deferred_chain(pfa_session *session)
{
	struct deferred_chain_record chain;

	if (!session->record_event)
		return true;
	if (!record_decode_deferred_chain(&session->environment, session->record_event, &session->record, &chain))
		return false;
	if (!array_reserve(session->context, &session->user_part, (size_t)chain.count))
		return true;
	session->user_part_cookie = chain.cookie;
	session->user_part.count = (size_t)chain.count;
	for (size_t i = 0; i < session->user_part.count; i++)
		session->user_part.items[i] = load_u64(chain.addresses + 8 * i, session->environment.swapped);
	deferred_release_thread(&session->deferred, chain.tid);
	return true;
}

static bool apply_loss(pfa_session *session)
{
	const struct record *record = &session->record;
	struct cursor body = record_body(&session->environment, record);
	pfa_statistics *totals = &session->statistics;

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&body);

	uint64_t count = cursor_u64(&body);

	if (count == 0 || (record->type == PERF_RECORD_LOST_SAMPLES && (record->misc & MISC_LOST_SAMPLES_BPF)))
		return !body.overrun;
	pfa_stitcher_reset(session->stitcher);
	joiner_note_lost_samples(session->joiner);
	if (record->type == PERF_RECORD_LOST) {
		off_cpu_note_loss(&session->off_cpu);
		totals->lost_records = saturating_add(totals->lost_records, count);
		context_count_warning(session->context, PFA_WARNING_LOST, count,
				      "records were lost because a ring was full; use larger rings or a lower rate");
		return true;
	}
	totals->lost_samples = saturating_add(totals->lost_samples, count);
	if (session->record_event)
		session->record_event->public.lost_samples =
			saturating_add(session->record_event->public.lost_samples, count);
	/* The recorder's closing totals repeat what LOST records have told. */
	if (totals->lost_records == 0)
		context_count_warning(session->context, PFA_WARNING_LOST, count, "samples were lost");
	return true;
}

static void apply_throttle(pfa_session *session)
{
	session->statistics.throttles++;
	if (session->record_event)
		session->record_event->public.throttles++;
	context_count_warning(session->context, PFA_WARNING_THROTTLED, 1,
			      "the kernel throttled sampling; see kernel.perf_event_max_sample_rate");
}

static void apply_tool_record(pfa_session *session)
{
	const struct record *record = &session->record;
	pfa_error cause = LOCAL_ERROR;
	pfa_status status = tool_record_apply(&session->environment, record, &cause);

	if (status == PFA_ERROR_FORMAT)
		session_note_damage(session, cause.message);
	else if (status != PFA_OK)
		reader_fail(&session->reader, record, status, cause.message, &session->failure);
	if (record->type == RECORD_HEADER_ATTR || record->type == RECORD_HEADER_FEATURE ||
	    record->type == RECORD_BUILD_ID || record->type == RECORD_TIME_CONV ||
	    simpleperf_owns_record(record->type, record->size))
		session_learn_environment(session);
}

static bool apply_kernel_record(pfa_session *session)
{
	/* A pipe has described its events by its first kernel record. */
	if (session->off_cpu.is_on && !session->off_cpu.is_prepared) {
		reader_pause_workers(&session->reader);
		off_cpu_prepare(&session->off_cpu);
	}
	switch (session->record.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_map(session);
	case PERF_RECORD_COMM:
		return apply_comm(session);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return apply_task(session);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return apply_switch(session);
	case PERF_RECORD_CGROUP:
		return apply_cgroup(session);
	case PERF_RECORD_KSYMBOL:
		return apply_kernel_symbol(session);
	case RECORD_CALLCHAIN_DEFERRED:
		return apply_deferred_chain(session);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return apply_loss(session);
	case PERF_RECORD_THROTTLE:
		apply_throttle(session);
		return true;
	default:
		return true;
	}
}

void session_apply_record(pfa_session *session)
{
	if (session->record.type >= FIRST_TOOL_RECORD)
		apply_tool_record(session);
	else if (!apply_kernel_record(session))
		session_note_damage(session, "a record is too short for its fields");
}

bool session_apply_off_cpu_sample(pfa_session *session)
{
	struct decoded_sample *sample = &session->sample;

	if (session->record_event->off_cpu_role == OFF_CPU_RECORDED)
		return array_reserve(session->context, &session->merged_chain, sample->public.raw_size / 8 + 1) &&
		       sample_decode_recorded_off_cpu(&session->environment, sample, session->merged_chain.items);
	off_cpu_note_sample(&session->off_cpu, sample, session->record_event, &session->record);
	session->has_backlog = session->deferred.first_released != NULL;
	return true;
}
