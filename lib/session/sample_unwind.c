/* SPDX-License-Identifier: MIT */
#include "session/sample_unwind.h"

#include "session/sample.h"
#include "unwind/unwind.h"

/* NULL if the sample's user registers cannot be unwound. */
static const struct architecture *architecture_of(const pfa_sample *sample)
{
	const pfa_registers *registers = sample->user_registers;

	return architecture_of_sample(dso_table_origin(sample->session->machine.dsos)->arch, registers->abi,
				      registers->mask);
}

/* The value for one bit of the mask, or 0 if it was not sampled. */
static uint64_t register_value(const pfa_registers *registers, uint64_t bit)
{
	return registers->mask & bit ? registers->values[__builtin_popcountll(registers->mask & (bit - 1))] : 0;
}

static bool has_recorded_user_frames(const pfa_sample *sample)
{
	for (size_t i = 1; i < sample->callchain_length; i++) {
		if (sample->callchain[i - 1] == PERF_CONTEXT_USER)
			return true;
	}
	return false;
}

bool sample_needs_unwinding(const pfa_sample *sample)
{
	if (!sample->user_registers || !(sample->session->sample.layout->public.sample_type & PERF_SAMPLE_STACK_USER))
		return false;
	/* Even without stack bytes, the registers tell where the thread entered the kernel. */
	return !has_recorded_user_frames(sample) || (sample->user_stack_size > 0 && architecture_of(sample));
}

static uint64_t user_pc(const pfa_registers *registers, const struct architecture *architecture)
{
	return register_value(registers, architecture_sampled_bit(architecture, architecture->pc));
}

/* Sets the input of the unwinder, and returns the maps to unwind in. NULL for an unknown architecture. */
static pfa_maps *prepare_unwinding(const pfa_sample *sample, pfa_unwind_input *input)
{
	const pfa_registers *registers = sample->user_registers;
	const struct architecture *architecture = architecture_of(sample);

	if (!architecture)
		return NULL;
	*input = (pfa_unwind_input){.register_mask = registers->mask,
				    .registers = registers->values,
				    .stack = sample->user_stack,
				    .stack_size = sample->user_stack_size,
				    .machine = architecture->machine};
	return process_maps_of_stack(sample->thread->process, user_pc(registers, architecture));
}

void sample_feed_joiner(pfa_session *session)
{
	const pfa_sample *sample = &session->sample.public;
	pfa_unwind_input input;
	pfa_maps *maps = NULL;

	/* Nothing would ever release what a late sample of an exited thread left there. */
	if (!sample->thread->exited && sample->mode < PFA_MODE_GUEST_KERNEL && sample_needs_unwinding(sample))
		maps = prepare_unwinding(sample, &input);
	session->joiner_has_sample = maps != NULL;
	if (maps)
		joiner_feed(session->joiner, sample->thread->id, maps, &input, sample_code_time(sample),
			    sample->off_cpu != 0);
}

/* Decodes a coming record, if it is a sample like the current one and taking it changes no thread. */
static bool decode_ahead(pfa_session *session, const struct record *record, struct decoded_sample *sample)
{
	const pfa_environment *environment = &session->environment;
	pfa_sample *coming = &sample->public;

	/* Other records would be decoded in the scratch copy, which is the current sample's. */
	if (record->type != PERF_RECORD_SAMPLE || environment->swapped ||
	    (uintptr_t)record->bytes % sizeof(uint64_t) != 0 || record_event(environment, record) != sample->layout ||
	    !sample_decode(environment, sample->layout, record, NULL, sample))
		return false;
	coming->thread = machine_known_thread(&session->machine, coming->pid, coming->tid);
	return coming->thread && !coming->thread->process->maps_before_exec;
}

static void set_task(struct unwind_ahead *ahead, const pfa_sample *sample)
{
	struct unwind_task *task = &ahead->tasks[ahead->count];

	task->maps = sample->mode < PFA_MODE_GUEST_KERNEL && sample_needs_unwinding(sample)
			     ? prepare_unwinding(sample, &task->input)
			     : NULL;
	task->pc = task->maps ? user_pc(sample->user_registers, architecture_of(sample)) : 0;
	task->time = sample_code_time(sample);
	task->stack.limit = sample->session->raw_stack.limit;
	ahead->salts[ahead->count++] = task->maps ? task->maps->salt : 0;
	ahead->wanted += task->maps != NULL;
}

/* With stack bytes, perf also records each allocation of memory. Those seldom change the salt of the maps. */
static bool maps_data(const struct record *record)
{
	return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	       (record->misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void pass_over(struct unwind_ahead *ahead)
{
	ahead->tasks[ahead->count].maps = NULL;
	ahead->salts[ahead->count++] = 0;
}

/* Starts again from the session's current sample. */
static void unwind_ahead(pfa_session *session)
{
	struct unwind_ahead *ahead = &session->unwind_ahead;
	const size_t reach = 4 * ahead->used > 3 * ahead->wanted ? 2 * ahead->reach : ahead->reach / 2;
	struct decoded_sample coming;
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);

	ahead->reach = MIN(MAX(reach, 2), MOST_UNWIND_TASKS);
	ahead->first_record = session->statistics.records;
	ahead->count = ahead->wanted = ahead->used = 0;
	set_task(ahead, &session->sample.public);
	sample_layout_switch(&coming, session->sample.layout);
	coming.public.session = session;
	for (const struct record *end = record + MIN(ahead->reach - 1, available); record < end; record++) {
		if (maps_data(record))
			pass_over(ahead);
		else if (decode_ahead(session, record, &coming))
			set_task(ahead, &coming.public);
		else
			break;
	}
	unwind_stacks(session->stacks, ahead->tasks, ahead->count, ahead->lanes);
}

/* Lends the current sample's user stack. The sample is that of the last record, and has these maps. */
static const struct raw_stack *user_stack(pfa_session *session, const pfa_maps *maps)
{
	struct unwind_ahead *ahead = &session->unwind_ahead;
	uint64_t index = session->statistics.records - ahead->first_record;

	if (index >= ahead->count || ahead->salts[index] != maps->salt) {
		unwind_ahead(session);
		index = 0;
	}
	ahead->used++;
	return &ahead->tasks[index].stack;
}

static void append_stack(pfa_context *context, const struct raw_stack *user, struct raw_stack *raw)
{
	const size_t count = MIN(user->count, raw->limit - raw->count);

	raw->end = count < user->count ? PFA_STACK_DEPTH_LIMIT : user->end;
	if (count == 0 || !array_reserve(context, raw, raw->count + count))
		return;
	memcpy(raw->items + raw->count, user->items, count * sizeof *user->items);
	raw->count += count;
}

void sample_unwind(const pfa_sample *sample, struct raw_stack *raw)
{
	pfa_session *session = sample->session;
	pfa_unwind_input input;
	pfa_maps *maps;

	if (session->joiner_has_sample)
		joiner_append(session->joiner, raw);
	else if (!(maps = prepare_unwinding(sample, &input)))
		raw->end = PFA_STACK_UNSUPPORTED;
	else if (session->has_backlog)
		unwind_stack(session->stacks, maps, &input, sample_code_time(sample), raw);
	else
		append_stack(session->context, user_stack(session, maps), raw);
}

void sample_restore_leaf_caller(const pfa_sample *sample, struct raw_stack *raw)
{
	const struct architecture *architecture =
		sample->user_registers && sample->callchain ? architecture_of(sample) : NULL;

	if (!architecture || architecture->link == NO_REGISTER)
		return;

	size_t leaf = 0;

	while (leaf < raw->count && (raw->items[leaf].flags & PFA_FRAME_KERNEL))
		leaf++;
	if (leaf == raw->count)
		return;

	/* With frame pointers, perf samples the link register alone. */
	const uint64_t link_bit = architecture_sampled_bit(architecture, architecture->link);
	const uint64_t pc_bit = architecture_sampled_bit(architecture, architecture->pc);
	const uint64_t link = register_value(sample->user_registers, link_bit), pc = raw->items[leaf].address;
	const uint64_t registers[] = {link_bit < pc_bit ? link : pc, link_bit < pc_bit ? pc : link};
	const pfa_unwind_input input = {
		.register_mask = link_bit | pc_bit, .registers = registers, .machine = architecture->machine};
	struct stack_table *table = sample->session->stacks;
	pfa_maps *maps = process_maps_of_stack(sample->thread->process, pc);
	uint64_t caller;

	/* Some compilers describe a frame record only after the prologue, when the chain already has it. */
	if (!unwind_leaf_caller(table, maps, &input, sample_code_time(sample), &caller) ||
	    (leaf + 1 < raw->count && raw->items[leaf + 1].address == caller))
		return;

	struct raw_frame frame =
		stack_table_frame(table, maps, caller, PFA_FRAME_RETURN_ADDRESS, sample_code_time(sample));

	/* At the limit on frames, the outermost one makes way. */
	raw_stack_push(table->context, raw, frame);
	if (leaf + 1 < raw->count) {
		memmove(&raw->items[leaf + 2], &raw->items[leaf + 1], (raw->count - leaf - 2) * sizeof frame);
		raw->items[leaf + 1] = frame;
	}
}
