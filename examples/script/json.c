/* SPDX-License-Identifier: MIT */
#include "script/sample_writer.h"

#include <linux/perf_event.h>

static void write_names(struct json *json, const pfa_frame *frame, bool with_lines)
{
	json_string(json, "dso", pfa_dso_path(frame->dso));
	json_string(json, "symbol", pfa_symbol_name(frame->symbol));
	if (with_lines) {
		json_string(json, "file", frame->file);
		json_number_if(json, "line", frame->line, frame->line > 0);
	}
}

static void write_stack(struct json *json, const struct named_sample *named)
{
	const pfa_frame *frame;

	json_open_list(json, "frames");
	for (size_t i = 0; (frame = pfa_stack_frame(named->stack, i)); i++) {
		json_open_object(json, NULL);
		json_address(json, "address", frame->address);
		write_names(json, frame, named->with_lines);
		json_frame_flags(json, frame->flags);
		json_close_object(json);
	}
	json_close_list(json);
	if (named->stack)
		json_string(json, "stack_end", pfa_stack_end_text(pfa_stack_end(named->stack)));
}

static void write_counters(struct json *json, const pfa_branch *branch)
{
	json_open_list(json, "counters");
	for (uint32_t i = 0; i < branch->counter_count; i++)
		json_number(json, NULL, branch->counters[i]);
	json_close_list(json);
	json_open_list(json, "saturated");
	for (uint32_t i = 0; i < branch->counter_count; i++)
		json_bool(json, NULL, branch->saturated >> i & 1);
	json_close_list(json);
}

static void write_branch(struct json *json, const pfa_branch *branch)
{
	json_open_object(json, NULL);
	json_address(json, "from", branch->source->address);
	json_address(json, "to", branch->target->address);
	json_string(json, "symbol_from", pfa_symbol_name(branch->source->symbol));
	json_string(json, "symbol_to", pfa_symbol_name(branch->target->symbol));
	json_number_if(json, "cycles", branch->cycles, branch->cycles > 0);
	if (branch->flags & (PFA_BRANCH_MISPREDICTED | PFA_BRANCH_PREDICTED))
		json_bool(json, "mispredicted", branch->flags & PFA_BRANCH_MISPREDICTED);
	else
		json_null(json, "mispredicted");
	if (branch->counter_count > 0)
		write_counters(json, branch);
	json_close_object(json);
}

pfa_status write_json_sample(struct json *json, const struct named_sample *named, pfa_error *error)
{
	const pfa_sample *sample = named->sample;
	const pfa_branch *branch;
	pfa_status status;

	json_open_object(json, NULL);
	json_string(json, "event", sample->event->name);
	json_string(json, "comm", sample->comm);
	json_id(json, "pid", sample->pid);
	json_id(json, "tid", sample->tid);
	json_id(json, "cpu", sample->cpu);
	json_number_if(json, "time", sample->time,
		       sample->time != 0 || (sample->event->sample_type & PERF_SAMPLE_TIME));
	json_number(json, "period", sample->period);
	json_address(json, "ip", sample->ip);
	write_names(json, named->frame, named->with_lines);
	write_stack(json, named);
	json_open_list(json, "branches");
	for (size_t i = 0; (status = pfa_sample_branch(sample, i, 0, &branch, error)) == PFA_OK; i++)
		write_branch(json, branch);
	json_close_list(json);
	json_close_object(json);
	json_end_document(json);
	return status == PFA_END ? PFA_OK : status;
}
