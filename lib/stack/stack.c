/* SPDX-License-Identifier: MIT */
#include "stack/stack.h"

#include "base/sized.h"
#include "object/frame.h"

#include <string.h>

struct pfa_stack {
	struct refcount refs;
	struct stack_table *table;
	ARRAY(struct raw_frame) raw;
	struct place leaf; /* The first frame's place, unless that is interned. */
	enum pfa_stack_end_code end;
	bool is_held; /* It holds the objects of its frames, and its identity once it has one. */
	uint64_t id;  /* 0 until it is asked for. */
	struct fingerprint print;
	struct frame_list frames;
	uint32_t resolved_with;
};

/* Calls `action` once for each run of frames in one object. */
static void for_each_object(pfa_stack *stack, void (*action)(pfa_dso *dso))
{
	pfa_dso *current = NULL;

	for (size_t i = 0; i < stack->raw.count; i++) {
		const struct place *place = stack->raw.items[i].place;

		/* The action can free an object with its places, so it comes only after the last of them is read. */
		if (place && place->dso != current) {
			pfa_dso *finished = current;

			current = place->dso;
			action(finished);
		}
	}
	action(current);
}

static void take_object(pfa_dso *dso)
{
	pfa_dso_get(dso);
}

static void count_holder(const pfa_stack *stack, int change)
{
	if (stack->id != 0)
		stack_table_count_holder(stack->table, stack->print, change);
}

static void hold(pfa_stack *stack)
{
	if (stack->is_held)
		return;
	stack->is_held = true;
	for_each_object(stack, take_object);
	count_holder(stack, 1);
}

static void release(pfa_stack *stack)
{
	if (LIKELY(!stack->is_held))
		return;
	stack->is_held = false;
	count_holder(stack, -1);
	for_each_object(stack, pfa_dso_put);
}

bool stack_lend_briefly(struct stack_table *table, const struct raw_stack *raw, pfa_stack **lent)
{
	pfa_stack *stack = *lent;

	if (!stack || stack->refs.count > 1) {
		stack = allocate(table->context, sizeof *stack);
		if (!stack)
			return false;
		refcount_init(&stack->refs, "stack");
		stack->table = stack_table_get(table);
		pfa_stack_put(*lent);
		*lent = stack;
	}
	release(stack);
	stack->raw.count = stack->frames.count = 0;
	stack->id = 0;
	stack->end = raw->end;
	/* No stack is on loan now, so none can lose its id before the caller has had the chance to keep it. */
	stack_table_trim(table);
	if (raw->count == 0 || !array_reserve(table->context, &stack->raw, raw->count))
		return raw->count == 0;
	memcpy(stack->raw.items, raw->items, raw->count * sizeof *raw->items);
	stack->raw.count = raw->count;
	if (raw->items[0].place && raw->items[0].place->is_copy) {
		stack->leaf = *raw->items[0].place;
		stack->raw.items[0].place = &stack->leaf;
	}
	return true;
}

bool stack_lend(struct stack_table *table, const struct raw_stack *raw, pfa_stack **lent)
{
	if (!stack_lend_briefly(table, raw, lent))
		return false;
	hold(*lent);
	return true;
}

const struct raw_frame *stack_frames(const pfa_stack *stack, size_t *count)
{
	*count = stack ? stack->raw.count : 0;
	return stack ? stack->raw.items : NULL;
}

pfa_context *stack_context(const pfa_stack *stack)
{
	return stack->table->context;
}

pfa_stack *pfa_stack_get(pfa_stack *stack)
{
	if (stack) {
		refcount_take(&stack->refs);
		hold(stack);
	}
	return stack;
}

void pfa_stack_put(pfa_stack *stack)
{
	if (!stack || !refcount_drop(&stack->refs))
		return;
	release(stack);
	stack_table_put(stack->table);
	free(stack->raw.items);
	free(stack->frames.items);
	free(stack);
}

static struct fingerprint fingerprint_of(const pfa_stack *stack)
{
	struct fingerprint print = fingerprint_start(stack->raw.count);

	for (const struct raw_frame *frame = stack->raw.items, *end = frame + stack->raw.count; frame < end; frame++)
		print = fingerprint_extend(print, frame_identity(frame->place, frame->flags));
	return print;
}

uint64_t pfa_stack_id(const pfa_stack *stack)
{
	if (!stack || stack->id != 0 || stack->raw.count == 0)
		return stack ? stack->id : 0;

	/* The id is worked out at the first call, which does not change the stack as the caller knows it. */
	pfa_stack *identified = (pfa_stack *)stack;

	identified->print = fingerprint_of(stack);
	identified->id = stack_table_identify(stack->table, stack->print);
	if (UNLIKELY(stack->id == 0))
		identified->id = context_new_id(stack->table->context);
	if (stack->is_held)
		count_holder(stack, 1);
	return stack->id;
}

uint32_t pfa_stack_end(const pfa_stack *stack)
{
	return stack ? stack->end : PFA_STACK_NOT_RECORDED;
}

/* The usual case: names alone, and so one frame for each of the stack's own. */
static void name_frames(pfa_stack *stack)
{
	const struct raw_frame *raw = stack->raw.items;
	const size_t count = stack->raw.count;

	if (!array_reserve(stack->table->context, &stack->frames, count))
		return;

	pfa_frame *frames = stack->frames.items;

	for (uint32_t position = 0; position < count; position++) {
		frame_describe(&frames[position], raw[position].place, raw[position].address, raw[position].flags, 0);
		frames[position].position = position;
	}
	stack->frames.count = count;
}

static void list_frames(pfa_stack *stack, uint32_t flags)
{
	/* Lines are remembered in interned places. */
	if (flags != PFA_RESOLVE_NO_NAMES && stack->raw.count > 0 && stack->raw.items[0].place == &stack->leaf) {
		struct place *interned = place_intern_like(&stack->leaf);

		if (!interned)
			return;
		stack->raw.items[0].place = interned;
	}
	for (uint32_t position = 0; position < stack->raw.count; position++) {
		const struct raw_frame *frame = &stack->raw.items[position];

		frame_list_append(stack->table->context, &stack->frames, frame->place, frame->address, frame->flags,
				  flags, position);
	}
}

pfa_status pfa_stack_resolve(pfa_stack *stack, uint32_t flags, size_t *frame_count, pfa_error *error)
{
	if (frame_count)
		*frame_count = 0;
	if (!stack || !frame_count)
		return fail_null(error);

	pfa_context *context = stack->table->context;
	pfa_status status = check_flags(
		flags, flags & PFA_RESOLVE_NO_NAMES ? PFA_RESOLVE_NO_NAMES : PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES,
		__func__, error);

	if (status != PFA_OK)
		return status;
	if (stack->frames.count == 0 || stack->resolved_with != flags) {
		stack->frames.count = 0;
		stack->resolved_with = flags;
		if (flags == 0)
			name_frames(stack);
		else
			list_frames(stack, flags);
	}
	*frame_count = stack->frames.count;
	return context_status(context, error);
}

const pfa_frame *pfa_stack_frame(const pfa_stack *stack, size_t index)
{
	return stack && index < stack->frames.count ? &stack->frames.items[index] : NULL;
}

const char *pfa_stack_end_text(uint32_t end)
{
	static const char *const texts[] = {
		[PFA_STACK_COMPLETE] = "complete",
		[PFA_STACK_NOT_RECORDED] = "no stack was recorded",
		[PFA_STACK_CHAIN_ENDED] = "the recorded chain ends",
		[PFA_STACK_DEPTH_LIMIT] = "the limit on frames was reached",
		[PFA_STACK_BYTES_ENDED] = "the sampled stack bytes end",
		[PFA_STACK_NO_MAP] = "an address is in no map",
		[PFA_STACK_NO_UNWIND_INFO] = "no unwind information",
		[PFA_STACK_BAD_UNWIND_INFO] = "damaged unwind information",
		[PFA_STACK_NO_REGISTER] = "a register was not sampled",
		[PFA_STACK_UNSUPPORTED] = "not supported",
		[PFA_STACK_RING_ENDED] = "the branch ring holds no older call",
		[PFA_STACK_USER_PART_LOST] = "the deferred user part never came",
	};

	return end < LENGTH_OF(texts) ? texts[end] : "unknown reason";
}
