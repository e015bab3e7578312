/* SPDX-License-Identifier: MIT */
/* Composes a sample's stack from whatever was recorded of it. */
#include "session/sample.h"
#include "session/sample_unwind.h"
#include "stack/chain.h"
#include "stack/stack.h"
#include "stitch/stitcher.h"

static struct chain chain_of(const pfa_sample *sample)
{
	return (struct chain){sample->callchain,       sample->callchain_length, sample->session->machine.kernel_maps,
			      sample->thread->process, sample_code_time(sample), NULL};
}

/* The user address above which the ring's calls lie. False if the sample has no such ring, or no user side. */
static bool find_ring_top(const pfa_sample *sample, uint64_t *address)
{
	const pfa_event *event = &sample->session->sample.layout->public;

	if (!(event->sample_type & PERF_SAMPLE_BRANCH_STACK) ||
	    !(event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		return false;

	*address = sample->ip;
	if (sample->mode != PFA_MODE_KERNEL || !sample->callchain)
		return sample->mode == PFA_MODE_USER;

	const struct chain chain = chain_of(sample);
	const size_t first = chain_user_part(&chain) + 1;

	if (first < chain.length)
		*address = chain.words[first];
	return first < chain.length;
}

void sample_feed_stitcher(pfa_session *session)
{
	const pfa_sample *sample = &session->sample.public;
	const pfa_event *event = &session->sample.layout->public;
	uint64_t top;

	/* Nothing would ever release what a late sample of an exited thread left there. */
	session->sample_was_fed = !sample->thread->exited && find_ring_top(sample, &top);
	if (!session->sample_was_fed)
		return;

	const pfa_ring_sample ring = {
		.thread = sample->thread->id,
		.event = event->index,
		.ip = top,
		.ring_index = sample->branch_index,
		.entries = session->sample.branches,
		.entry_count = sample->branch_count,
		.ring_depth = event->pmu ? event->pmu->branch_depth : 0,
	};

	stitcher_feed(session->stitcher, process_maps_of_stack(sample->thread->process, top), &ring,
		      sample_code_time(sample));
}

static void append_ring(pfa_session *session, uint64_t top, struct raw_stack *raw)
{
	if (session->sample_was_fed) {
		stitcher_append(session->stitcher, raw);
		return;
	}

	const pfa_sample *sample = &session->sample.public;
	pfa_maps *maps = process_maps_of_stack(sample->thread->process, top);
	bool going = raw_stack_push(session->context, raw,
				    stack_table_frame(session->stacks, maps, top, 0, sample_code_time(sample)));

	/* The ring has the addresses of the calls themselves. */
	for (size_t i = 0; i < sample->branch_count && going; i++)
		going = raw_stack_push(session->context, raw,
				       stack_table_frame(session->stacks, maps,
							 session->sample.branches[WORDS_PER_BRANCH * i], 0,
							 sample_code_time(sample)));
	if (going)
		raw->end = PFA_STACK_RING_ENDED;
}

/* The chain up to its user part. A kernel sample without a chain still has its own address. */
static bool append_kernel_part(pfa_session *session, const struct chain *chain, struct raw_stack *raw)
{
	const pfa_sample *sample = &session->sample.public;

	if (sample->mode == PFA_MODE_USER && chain->length == 0)
		return true;
	if (!chain_append(session->stacks, chain, 0, chain_user_part(chain), raw) &&
	    raw->end != PFA_STACK_USER_PART_LOST)
		return false;
	return raw->count > 0 || sample->mode == PFA_MODE_USER ||
	       raw_stack_push(session->context, raw, sample_leaf(sample));
}

/* Few sampled addresses repeat, so an exact one is not interned. */
ALWAYS_INLINE struct place *leaf_place(const pfa_sample *sample, const struct raw_stack *raw)
{
	struct place *resolved = sample_resolve(sample);

	return raw->by_function ? resolved_place(resolved, BY_FUNCTION) : resolved->dso ? resolved : NULL;
}

/* True if every frame came from a part that heeds raw->by_function. */
static bool compose(pfa_session *session, struct raw_stack *raw)
{
	const pfa_sample *sample = &session->sample.public;
	struct chain chain = chain_of(sample);
	bool is_heeded = false;
	uint64_t ring_top;

	if (sample->user_stack_size > 0)
		dso_table_expect_unwinding(session->machine.dsos);
	raw->count = 0;
	raw->end = sample->callchain ? PFA_STACK_CHAIN_ENDED : PFA_STACK_NOT_RECORDED;
	/* After an exec, a chain can still be of the old program. */
	if (chain_starts_at(&chain, sample->ip, sample->mode == PFA_MODE_KERNEL) && !chain.process->maps_before_exec) {
		chain.leaf = leaf_place(sample, raw);
		session->look_ahead.stacks_were_used = true;
	}
	if (sample->mode >= PFA_MODE_GUEST_KERNEL) {
		raw->end = PFA_STACK_UNSUPPORTED;
	} else if (LIKELY(session->event_is_plain)) {
		chain_append(session->stacks, &chain, 0, chain.length, raw);
		is_heeded = true;
	} else if (find_ring_top(sample, &ring_top) &&
		   (sample->branch_count > 0 || chain_user_part(&chain) + 2 >= chain.length ||
		    (session->sample_was_fed && stitcher_has_tail(session->stitcher)))) {
		if (append_kernel_part(session, &chain, raw))
			append_ring(session, ring_top, raw);
		is_heeded = session->sample_was_fed && sample->mode == PFA_MODE_USER && raw->count > 0;
	} else if (sample_needs_unwinding(sample)) {
		if (append_kernel_part(session, &chain, raw))
			sample_unwind(sample, raw);
	} else {
		chain_append(session->stacks, &chain, 0, chain.length, raw);
		sample_restore_leaf_caller(sample, raw);
		is_heeded = raw->count > 0 && !sample->user_registers;
	}
	if (raw->count == 0)
		raw_stack_push(session->context, raw,
			       (struct raw_frame){sample->ip, leaf_place(sample, raw),
						  sample->mode == PFA_MODE_KERNEL ? PFA_FRAME_KERNEL : 0});
	return is_heeded;
}

const struct raw_stack *sample_raw_stack(const pfa_sample *sample, bool by_function)
{
	pfa_session *session = sample->session;
	struct raw_stack *raw = &session->raw_stack;

	if (session->raw_stack_sample == session->statistics.samples && raw->by_function == by_function)
		return raw;
	session->raw_stack_sample = session->statistics.samples;
	raw->by_function = by_function;
	if (compose(session, raw) || !by_function)
		return raw;
	for (struct raw_frame *frame = raw->items, *end = frame + raw->count; frame < end; frame++) {
		if (frame->place)
			frame->place = place_of_function(frame->place);
	}
	return raw;
}

const struct raw_stack *sample_changed_frames(const pfa_sample *sample, uint64_t open_number,
					      struct stack_change *change)
{
	pfa_session *session = sample->session;
	struct raw_stack *raw = &session->raw_stack;

	if (!session->sample_was_fed || sample->mode != PFA_MODE_USER || sample->branch_count == 0 ||
	    (sample->callchain_length > 0 && sample->callchain[0] != PERF_CONTEXT_USER))
		return NULL;
	session->raw_stack_sample = 0;
	raw->count = 0;
	raw->by_function = true;
	return stitcher_append_change(session->stitcher, open_number, raw, change) ? raw : NULL;
}

pfa_status pfa_sample_stack(const pfa_sample *sample, pfa_stack **stack, pfa_error *error)
{
	if (stack)
		*stack = NULL;
	if (!sample || !stack)
		return fail_null(error);

	pfa_session *session = sample->session;

	if (session->lent_stack_sample != session->statistics.samples)
		stack_lend_briefly(session->stacks, sample_raw_stack(sample, false), &session->lent_stack);
	session->lent_stack_sample = session->statistics.samples;
	if (session->context->exhausted)
		return fail_memory(error);
	*stack = session->lent_stack;
	return PFA_OK;
}
