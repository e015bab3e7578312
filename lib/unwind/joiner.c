/* SPDX-License-Identifier: MIT */
/*
 * A frame keeps its place on the stack, and its caller, for as long as it lives. So each sample teaches the callers
 * of the frames that it shows, and a cut stack goes on from its last frame, one remembered caller at a time:
 *
 *     sample 1    main  a  b  c
 *     sample 2           | b  c  d  e        cut at |, and b is where it was: main a b c d e
 *     sample 3                 | d  e  f     d is where it was, and so on:    main a b c d e f
 *
 * The frame may also have ended and been made anew by another caller. The less alike the two frames are, the more
 * recent the memory has to be.
 */
#include "unwind/joiner.h"

#include "unwind/caller_cache.h"
#include "unwind/unwind.h"

enum { MOST_JOINED_FRAMES = 4096 };

/* What two frames at one CFA have in common, from the strongest evidence to the weakest. */
enum likeness { SAME_REGISTERS, SAME_INSTRUCTION, SAME_FUNCTION, LIKENESS_COUNT };

/* For how many samples of the thread each kind of evidence is trusted. See tests/bench/join_accuracy.py. */
static const uint32_t longest_age[LIKENESS_COUNT] = {
	[SAME_REGISTERS] = UINT32_MAX,
	[SAME_INSTRUCTION] = 128,
	[SAME_FUNCTION] = 16,
};

struct joined_thread {
	uint64_t salt;	/* Part of each key. A thread that was forgotten gets a new one, which orphans its entries. */
	uint32_t clock; /* Counts its samples. */
};

struct joiner {
	struct stack_table *table;
	struct table threads;
	uint64_t threads_seen;
	uint64_t samples_since_loss;
	struct traced_stack stack; /* Of the sample that was just fed. Joined frames have no traces. */
	ARRAY(uint64_t) keys;	   /* LIKENESS_COUNT for each of its frames, while they are learnt. */
	struct caller_cache callers;
};

struct joiner *joiner_new(struct stack_table *table)
{
	struct joiner *joiner = allocate(table->context, sizeof *joiner);

	if (!joiner)
		return NULL;
	joiner->table = table;
	/* What is learnt must not depend on how many frames are shown. */
	joiner->stack.raw.limit = LARGEST_MAX_STACK;
	return joiner;
}

void joiner_free(struct joiner *joiner)
{
	struct joined_thread *thread;

	if (!joiner)
		return;
	for (size_t position = 0; (thread = table_next(&joiner->threads, &position));)
		free(thread);
	table_exit(&joiner->threads);
	free(joiner->stack.raw.items);
	free(joiner->stack.traces.items);
	free(joiner->keys.items);
	free(joiner);
}

void joiner_forget(struct joiner *joiner, uint64_t id)
{
	struct joined_thread *thread = joiner ? table_find_number(&joiner->threads, id) : NULL;

	if (!thread)
		return;
	table_remove(&joiner->threads, hash_number(id), thread);
	free(thread);
}

void joiner_note_lost_samples(struct joiner *joiner)
{
	if (joiner)
		joiner->samples_since_loss = 0;
}

/* NULL if memory ran out. */
static struct joined_thread *find_thread(struct joiner *joiner, uint64_t id)
{
	pfa_context *context = joiner->table->context;
	struct joined_thread *thread = table_find_number(&joiner->threads, id);

	if (thread)
		return thread;
	thread = allocate(context, sizeof *thread);
	if (!thread || !table_insert(context, &joiner->threads, hash_number(id), thread)) {
		free(thread);
		return NULL;
	}
	thread->salt = mix_bits(++joiner->threads_seen);
	return thread;
}

/*
 * The keys of a frame; 0 where it has none. They come from the recording alone, with no pointer or
 * random seed, so that the same entries displace each other in every run.
 */
static void make_keys(const struct joined_thread *thread, const struct raw_frame *frame, struct frame_trace trace,
		      uint64_t keys[LIKENESS_COUNT])
{
	const uint64_t position = mix_bits(thread->salt + trace.cfa);
	const uint64_t instruction = mix_bits(position + frame->address);
	const pfa_symbol *function = frame->place ? place_symbol(frame->place) : NULL;

	keys[SAME_REGISTERS] = mix_bits(instruction + trace.registers) | 1;
	keys[SAME_INSTRUCTION] = instruction | 1;
	keys[SAME_FUNCTION] = 0;
	if (function) {
		const bool returns = frame->flags & PFA_FRAME_RETURN_ADDRESS;
		const uint64_t load_address = frame->address - returns - frame->place->offset;

		keys[SAME_FUNCTION] = mix_bits(mix_bits(position - load_address) + function->address) | 1;
	}
}

static uint32_t hash_code(const struct place *place)
{
	return (uint32_t)mix_bits(mix_bits(dso_id(place->dso)) + place->offset);
}

/* Remembers that frame `index` called the one before it, whose keys are given. */
static void learn_caller(struct joiner *joiner, const struct joined_thread *thread, size_t index,
			 const uint64_t keys[LIKENESS_COUNT])
{
	const struct raw_stack *raw = &joiner->stack.raw;
	const struct raw_frame *frame = &raw->items[index];
	const struct frame_trace *trace = &joiner->stack.traces.items[index];
	const enum pfa_stack_end_code end = index + 1 == raw->count ? raw->end : PFA_STACK_BYTES_ENDED;
	const uint64_t frame_size = trace->cfa - trace[-1].cfa;

	if (!frame->place)
		return;

	struct known_caller caller = {
		.address = frame->address,
		/* Only going up the stack, so that no chain of callers is a cycle. */
		.frame_size = end == PFA_STACK_BYTES_ENDED && trace->cfa && frame_size <= UINT32_MAX
				      ? (uint32_t)frame_size
				      : 0,
		.registers = trace->registers,
		.code = hash_code(frame->place),
		.cache_clock = joiner->callers.clock,
		.thread_clock = thread->clock,
		.flags = (uint16_t)frame->flags,
		.end = (uint16_t)end,
	};

	for (size_t i = 0; i < LIKENESS_COUNT; i++) {
		caller.key = keys[i];
		if (caller.key)
			caller_cache_store(&joiner->callers, &caller);
	}
}

static void learn_callers(struct joiner *joiner, const struct joined_thread *thread)
{
	const struct traced_stack *stack = &joiner->stack;
	const size_t callee_count = stack->raw.count - 1;

	if (!array_reserve(joiner->table->context, &joiner->keys, callee_count * LIKENESS_COUNT))
		return;
	/* The entries are scattered, so all are fetched before the first is written. */
	for (size_t i = 0; i < callee_count; i++) {
		uint64_t *keys = &joiner->keys.items[i * LIKENESS_COUNT];

		make_keys(thread, &stack->raw.items[i], stack->traces.items[i], keys);
		for (size_t j = 0; j < LIKENESS_COUNT; j++)
			prefetch(caller_cache_set(&joiner->callers, keys[j]));
	}
	for (size_t i = 0; i < callee_count; i++)
		learn_caller(joiner, thread, i + 1, &joiner->keys.items[i * LIKENESS_COUNT]);
}

static bool is_trusted(const struct joiner *joiner, const struct joined_thread *thread,
		       const struct known_caller *caller, enum likeness likeness)
{
	/* Across lost samples the age is unknown. */
	const bool age_is_known = joiner->callers.clock - caller->cache_clock < joiner->samples_since_loss;

	return (age_is_known ? thread->clock - caller->thread_clock : UINT32_MAX) <= longest_age[likeness];
}

static struct known_caller *find_caller(struct joiner *joiner, const struct joined_thread *thread,
					const struct raw_frame *frame, struct frame_trace trace)
{
	uint64_t keys[LIKENESS_COUNT];

	make_keys(thread, frame, trace, keys);
	for (enum likeness likeness = SAME_REGISTERS; likeness < LIKENESS_COUNT; likeness++) {
		struct known_caller *caller =
			keys[likeness] ? caller_cache_find(&joiner->callers, keys[likeness]) : NULL;

		if (caller && is_trusted(joiner, thread, caller, likeness))
			return caller;
	}
	return NULL;
}

static void join_callers(struct joiner *joiner, const struct joined_thread *thread, pfa_maps *maps, uint64_t time,
			 bool is_repeat)
{
	struct raw_stack *raw = &joiner->stack.raw;
	struct raw_frame frame = raw->items[raw->count - 1];
	struct frame_trace trace = joiner->stack.traces.items[raw->count - 1];

	for (size_t joined = 0; trace.cfa; joined++) {
		struct known_caller *caller = find_caller(joiner, thread, &frame, trace);

		if (!caller)
			return;
		frame = stack_table_frame(joiner->table, maps, caller->address, caller->flags, time);
		/* The code that was at this address can have been unmapped or replaced. */
		if (!frame.place || hash_code(frame.place) != caller->code)
			return;
		if (joined == MOST_JOINED_FRAMES) {
			raw->end = PFA_STACK_DEPTH_LIMIT;
			return;
		}
		frame.flags |= PFA_FRAME_STITCHED;
		if (!raw_stack_push(joiner->table->context, raw, frame))
			return;
		raw->end = caller->end;
		/* While a stack stays deep, no sample shows its outer frames, and only use keeps them from ageing. */
		if (!is_repeat) {
			caller->cache_clock = joiner->callers.clock;
			caller->thread_clock = thread->clock;
		}
		trace = (struct frame_trace){caller->frame_size ? trace.cfa + caller->frame_size : 0,
					     caller->registers};
	}
}

void joiner_feed(struct joiner *joiner, uint64_t id, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
		 bool is_repeat)
{
	struct joined_thread *thread = is_repeat ? table_find_number(&joiner->threads, id) : find_thread(joiner, id);

	unwind_traced_stack(joiner->table, maps, input, time, &joiner->stack);
	if (!thread || joiner->stack.raw.count == 0)
		return;
	if (!is_repeat) {
		thread->clock++;
		joiner->callers.clock++;
		joiner->samples_since_loss++;
		learn_callers(joiner, thread);
	}
	if (joiner->stack.raw.end == PFA_STACK_BYTES_ENDED && !joiner->table->context->exhausted)
		join_callers(joiner, thread, maps, time, is_repeat);
}

void joiner_append(const struct joiner *joiner, struct raw_stack *raw)
{
	const struct raw_stack *joined = &joiner->stack.raw;

	raw->end = joined->end;
	for (size_t i = 0; i < joined->count; i++) {
		if (!raw_stack_push(joiner->table->context, raw, joined->items[i]))
			return;
	}
}
