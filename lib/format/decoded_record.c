/* SPDX-License-Identifier: MIT */
/* The public form of each kind of record. Each decoder is false for a record that is too short. */
#include "format/decoded_record.h"

#include <perfanalysis/sample.h>

struct decoder {
	const pfa_environment *environment;
	const struct record *record;
	struct cursor body;
	struct decoded_record *out;
};

static void set_task(struct decoder *decoder, int32_t pid, int32_t tid)
{
	decoder->out->public.pid = pid;
	decoder->out->public.tid = tid;
}

static bool has_misc(const struct decoder *decoder, uint16_t bit)
{
	return decoder->record->misc & bit;
}

static bool decode_task(struct decoder *decoder)
{
	struct decoded_record *out = decoder->out;
	struct task_record task;

	if (!record_decode_task(decoder->environment, decoder->record, &task))
		return false;
	set_task(decoder, task.pid, task.tid);
	out->task = (pfa_task_record){task.parent_pid, task.parent_tid, task.already_running, 0};
	out->public.task = &out->task;
	out->public.time = task.time;
	return true;
}

static bool decode_comm(struct decoder *decoder)
{
	struct decoded_record *out = decoder->out;
	struct comm_record comm;

	if (!record_decode_comm(decoder->environment, decoder->record, &comm))
		return false;
	set_task(decoder, comm.pid, comm.tid);
	out->comm = (pfa_comm_record){comm.name, has_misc(decoder, PERF_RECORD_MISC_COMM_EXEC), 0};
	out->public.comm = &out->comm;
	return true;
}

static bool decode_map(struct decoder *decoder)
{
	struct decoded_record *out = decoder->out;
	struct map_record map;

	if (!record_decode_map(decoder->environment, decoder->record, &map))
		return false;
	set_task(decoder, map.pid, map.of_kernel ? -1 : map.tid);
	out->build_id = map.build_id;
	out->map = (pfa_map_record){
		.start = map.start,
		.end = saturating_add(map.start, map.length),
		.offset = map.offset,
		.inode = map.inode,
		.generation = map.generation,
		.path = map.path,
		.build_id = map.build_id.size > 0 ? out->build_id.bytes : NULL,
		.build_id_size = (uint32_t)map.build_id.size,
		.major = map.major,
		.minor = map.minor,
		.protection = map.protection,
		.map_flags = map.flags,
		.flags = (map.executable ? PFA_MAP_RECORD_EXECUTABLE : 0U) |
			 (map.of_kernel ? PFA_MAP_RECORD_KERNEL : 0U) |
			 (map.is_last_before_timeout ? PFA_MAP_RECORD_INCOMPLETE : 0U),
	};
	out->public.map = &out->map;
	return true;
}

static bool decode_switch(struct decoder *decoder)
{
	pfa_switch_record *change = &decoder->out->context_switch;

	*change = (pfa_switch_record){-1, -1, has_misc(decoder, PERF_RECORD_MISC_SWITCH_OUT), 0};
	change->preempted = change->out && has_misc(decoder, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	if (decoder->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		change->other_pid = (int32_t)cursor_u32(&decoder->body);
		change->other_tid = (int32_t)cursor_u32(&decoder->body);
	}
	decoder->out->public.context_switch = decoder->body.overrun ? NULL : change;
	return !decoder->body.overrun;
}

static bool decode_lost(struct decoder *decoder)
{
	const bool of_samples = decoder->record->type == PERF_RECORD_LOST_SAMPLES;
	pfa_lost_record *lost = &decoder->out->lost;

	lost->id = of_samples ? decoder->out->public.id : cursor_u64(&decoder->body);
	lost->count = cursor_u64(&decoder->body);
	lost->filtered = of_samples && has_misc(decoder, MISC_LOST_SAMPLES_BPF);
	decoder->out->public.lost = decoder->body.overrun ? NULL : lost;
	return !decoder->body.overrun;
}

static bool decode_throttle(struct decoder *decoder)
{
	pfa_throttle_record *throttle = &decoder->out->throttle;

	throttle->time = cursor_u64(&decoder->body);
	throttle->id = cursor_u64(&decoder->body);
	throttle->stream_id = cursor_u64(&decoder->body);
	throttle->throttled = decoder->record->type == PERF_RECORD_THROTTLE;
	decoder->out->public.throttle = decoder->body.overrun ? NULL : throttle;
	return !decoder->body.overrun;
}

static bool decode_cgroup(struct decoder *decoder)
{
	pfa_cgroup_record *cgroup = &decoder->out->cgroup;

	cgroup->id = cursor_u64(&decoder->body);
	cgroup->path = cursor_string(&decoder->body);
	decoder->out->public.cgroup = decoder->body.overrun ? NULL : cgroup;
	return !decoder->body.overrun;
}

static bool decode_namespaces(struct decoder *decoder)
{
	struct decoded_record *out = decoder->out;
	const int32_t pid = (int32_t)cursor_u32(&decoder->body), tid = (int32_t)cursor_u32(&decoder->body);
	const uint64_t count = cursor_u64(&decoder->body);
	const uint8_t *pairs = cursor_array(&decoder->body, count, 2 * sizeof(uint64_t));

	if (!pairs)
		return false;
	set_task(decoder, pid, tid);
	out->namespaces = (pfa_namespaces_record){out->namespace_devices, out->namespace_inodes,
						  (uint32_t)MIN(count, MOST_NAMESPACES), 0};
	for (size_t i = 0; i < out->namespaces.count; i++) {
		out->namespace_devices[i] = load_u64(pairs + 16 * i, decoder->body.swapped);
		out->namespace_inodes[i] = load_u64(pairs + 16 * i + 8, decoder->body.swapped);
	}
	out->public.namespaces = &out->namespaces;
	return true;
}

static bool decode_ksymbol(struct decoder *decoder)
{
	struct decoded_record *out = decoder->out;
	struct kernel_symbol_record symbol;

	if (!record_decode_kernel_symbol(decoder->environment, decoder->record, &symbol))
		return false;
	out->ksymbol =
		(pfa_ksymbol_record){symbol.address, symbol.name, symbol.length, symbol.type, symbol.unregistered, 0};
	out->public.ksymbol = &out->ksymbol;
	return true;
}

static bool decode_body(struct decoder *decoder)
{
	switch (decoder->record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return decode_task(decoder);
	case PERF_RECORD_COMM:
		return decode_comm(decoder);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return decode_map(decoder);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return decode_switch(decoder);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return decode_lost(decoder);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return decode_throttle(decoder);
	case PERF_RECORD_CGROUP:
		return decode_cgroup(decoder);
	case PERF_RECORD_NAMESPACES:
		return decode_namespaces(decoder);
	case PERF_RECORD_KSYMBOL:
		return decode_ksymbol(decoder);
	default:
		return true;
	}
}

bool record_decode(const pfa_environment *environment, const struct event *event, const struct record *record,
		   struct decoded_record *decoded)
{
	const struct record_trailer trailer = record_decode_trailer(environment, event, record);

	decoded->public = (pfa_record){
		.time = record->time,
		.bytes = record->bytes,
		.event = event ? &event->public : NULL,
		.type = record->type,
		.misc = record->misc,
		.byte_count = record->size,
		.id = trailer.id,
		.pid = trailer.pid,
		.tid = trailer.tid,
		.cpu = trailer.cpu,
	};
	return decode_body(&(struct decoder){environment, record, record_body(environment, record), decoded});
}

void record_decode_as_sample(const struct record *record, const pfa_sample *sample, struct decoded_record *decoded)
{
	decoded->public = (pfa_record){
		.time = sample->time,
		.bytes = record->bytes,
		.event = sample->event,
		.sample = sample,
		.type = PERF_RECORD_SAMPLE,
		.misc = sample->misc,
		.byte_count = record->size,
		.id = sample->id,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.thread = sample->thread,
	};
}
