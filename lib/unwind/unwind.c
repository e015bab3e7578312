/* SPDX-License-Identifier: MIT */
#include "unwind/unwind.h"

#include "object/call_frames.h"
#include "unwind/walk.h"

#include <elf.h>

enum { EXPRESSION_BYTES_PER_STACK = 256 * 1024, LARGEST_FRAME = 8 * 1024 * 1024, MOST_STACK_SWITCHES = 16 };

ALWAYS_INLINE void set_register(struct unwind_state *state, uint8_t number, uint64_t value)
{
	state->values[number] = value & state->word_mask;
	state->known |= REGISTER_BIT(number);
}

static bool begin_walk(struct walk *walk, const pfa_unwind_input *input)
{
	const struct architecture *architecture = architecture_of_machine(input->machine);
	struct unwind_state *state = &walk->state;
	const uint64_t *next = input->registers;
	uint64_t pc;

	if (!architecture)
		return unwind_stop(state, PFA_STACK_UNSUPPORTED);
	walk->architecture = architecture;
	state->word_size = architecture->word_size;
	state->word_mask = architecture->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	state->expression_bytes_left = EXPRESSION_BYTES_PER_STACK;
	for (uint64_t mask = input->register_mask & (REGISTER_BIT(architecture->sampled_count) - 1); mask;
	     mask &= mask - 1, next++) {
		uint8_t number = architecture->dwarf_numbers[__builtin_ctzll(mask)];

		if (number != NO_REGISTER)
			set_register(state, number, *next);
	}
	state->stack = input->stack;
	state->stack_size = input->stack_size;
	state->stack_address = input->stack_address ? input->stack_address : state->values[architecture->sp];
	if (!unwind_register(state, architecture->pc, &pc))
		return false;
	walk->frame = stack_table_frame(walk->table, walk->maps, pc, 0, walk->time);
	return true;
}

/* Whether the frame was stopped by the sample or by a signal, and not by a call that it made. */
ALWAYS_INLINE bool is_interrupted(const struct walk *walk)
{
	return !(walk->frame.flags & PFA_FRAME_RETURN_ADDRESS);
}

/* Strips the signature from a return address, by trying each width of address until one is in a map. */
static struct raw_frame find_signed_frame(const struct walk *walk, uint64_t address, uint32_t flags)
{
	const struct architecture *architecture = walk->architecture;
	struct raw_frame frame = {0};

	for (size_t i = 0; i < architecture->address_width_count && !frame.place; i++) {
		uint64_t stripped = address & ((UINT64_C(1) << architecture->address_widths[i]) - 1);

		frame = stack_table_frame(walk->table, walk->maps, stripped, flags, walk->time);
	}
	return frame;
}

/* Makes the frame at `address` the current one, once the other registers are its own. */
ALWAYS_INLINE bool enter_caller(struct walk *walk, uint64_t address, uint32_t flags)
{
	if (walk->architecture->address_widths)
		walk->frame = find_signed_frame(walk, address, flags);
	else
		walk->frame = stack_table_frame(walk->table, walk->maps, address, flags, walk->time);
	/* A signal can interrupt a jump to a bad address, but a return address must be in code. */
	if (UNLIKELY(!walk->frame.place || place_unwind_rule(walk->frame.place)->kind == RULE_NOT_CODE)) {
		walk->frame.address = address;
		if (flags & PFA_FRAME_RETURN_ADDRESS)
			return unwind_stop(&walk->state, address == 0 ? PFA_STACK_COMPLETE : PFA_STACK_NO_MAP);
	}
	set_register(&walk->state, walk->architecture->pc, walk->frame.address);
	return true;
}

static bool step_by_frame_pointer(struct walk *walk)
{
	const struct architecture *architecture = walk->architecture;
	struct unwind_state *state = &walk->state;
	uint64_t sp = state->values[architecture->sp], fp, saved_fp, return_address;
	uint8_t word = state->word_size;

	if (!unwind_register(state, architecture->fp, &fp))
		return false;
	if (fp < sp || fp - sp > LARGEST_FRAME || fp % word != 0)
		return unwind_stop(state, PFA_STACK_NO_UNWIND_INFO);
	if (!unwind_read(state, fp, word, &saved_fp) || !unwind_read(state, fp + word, word, &return_address))
		return false;
	/* The function may have changed any other register, and nothing says where it saved it. */
	state->known &= architecture->constant_registers;
	state->cut_off = 0;
	set_register(state, architecture->fp, saved_fp);
	set_register(state, architecture->sp, fp + 2U * word);
	walk->sp_is_lower_bound = architecture->frame_record_floats;
	return enter_caller(walk, return_address, PFA_FRAME_RETURN_ADDRESS) ||
	       unwind_stop(state, PFA_STACK_NO_UNWIND_INFO);
}

static const struct recovery *find_recovery(const struct unwind_rule *rule, uint8_t number)
{
	for (size_t i = 0; i < rule->count; i++) {
		if (rule->changed[i].target == number)
			return &rule->changed[i];
	}
	return NULL;
}

/* Finds the CFA without the stack pointer: the frame pointer points to the slot where the rule saves it. */
static bool find_cfa_by_frame_record(struct walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
	const struct recovery *record = find_recovery(rule, walk->architecture->fp);

	if (!record || record->kind != RECOVER_AT_CFA || !unwind_register(&walk->state, walk->architecture->fp, cfa))
		return unwind_stop(&walk->state, PFA_STACK_NO_REGISTER);
	*cfa -= (uint64_t)record->offset;
	return true;
}

/* The canonical frame address, or CFA, is the caller's stack pointer at the call. */
ALWAYS_INLINE bool find_cfa(struct walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
	if (UNLIKELY(rule->cfa.kind == RECOVER_EXPRESSION))
		return unwind_evaluate(&walk->state, &rule->cfa, NULL, cfa);
	if (UNLIKELY(walk->sp_is_lower_bound) && rule->cfa.source == walk->architecture->sp &&
	    rule->kind != RULE_SIGNAL_FRAME)
		return find_cfa_by_frame_record(walk, rule, cfa);
	if (!unwind_register(&walk->state, rule->cfa.source, cfa))
		return false;
	*cfa = (*cfa + (uint64_t)rule->cfa.offset) & walk->state.word_mask;
	return true;
}

ALWAYS_INLINE bool read_saved(struct walk *walk, uint8_t number, uint64_t address, uint64_t *value)
{
	enum { LARGEST_SAVE_AREA = 1024 };
	struct unwind_state *state = &walk->state;

	if (LIKELY(unwind_read(state, address, state->word_size, value)))
		return true;
	/* Compilers do not say when an epilogue has popped a register, whose slot is then below the stack pointer. */
	return number != walk->architecture->pc &&
	       state->values[walk->architecture->sp] - address - 1 < LARGEST_SAVE_AREA &&
	       unwind_register(state, number, value);
}

ALWAYS_INLINE bool recover(struct walk *walk, const struct recovery *recovery, const uint64_t *cfa, uint64_t *value)
{
	struct unwind_state *state = &walk->state;

	if (LIKELY(recovery->kind == RECOVER_AT_CFA))
		return read_saved(walk, recovery->target, *cfa + (uint64_t)recovery->offset, value);
	switch (recovery->kind) {
	case RECOVER_CFA:
		*value = *cfa + (uint64_t)recovery->offset;
		return true;
	case RECOVER_REGISTER:
		return unwind_register(state, recovery->source, value);
	case RECOVER_AT_EXPRESSION:
		return unwind_evaluate(state, recovery, cfa, value) &&
		       read_saved(walk, recovery->target, *value, value);
	case RECOVER_EXPRESSION:
		return unwind_evaluate(state, recovery, cfa, value);
	default:
		return unwind_stop(state, PFA_STACK_NO_REGISTER);
	}
}

/* Replaces the registers with the caller's. One that cannot be had ends the stack only when it is needed. */
ALWAYS_INLINE bool recover_registers(struct walk *walk, const struct unwind_rule *rule, uint64_t cfa)
{
	struct unwind_state *state = &walk->state;
	uint64_t values[UNWIND_REGISTERS], changed = 0, lost = 0, cut_off = 0;
	size_t count = rule->count;

	for (size_t i = 0; i < count; i++) {
		const struct recovery *recovery = &rule->changed[i];

		changed |= REGISTER_BIT(recovery->target);
		if (LIKELY(recover(walk, recovery, &cfa, &values[i])))
			continue;
		if (recovery->target == rule->return_register)
			return false;
		values[i] = 0;
		lost |= REGISTER_BIT(recovery->target);
		cut_off |= state->end == PFA_STACK_BYTES_ENDED ? REGISTER_BIT(recovery->target) : 0;
	}
	/* Only a link register can hold the return address, and only until the function makes a call. */
	if (UNLIKELY(!(changed & REGISTER_BIT(rule->return_register))) &&
	    (!is_interrupted(walk) || rule->return_register == walk->architecture->pc))
		return unwind_stop(state, PFA_STACK_BAD_UNWIND_INFO);
	set_register(state, walk->architecture->sp, cfa);
	for (size_t i = 0; i < count; i++)
		state->values[rule->changed[i].target] = values[i] & state->word_mask;
	state->known = (state->known | changed) & ~lost;
	state->cut_off = (state->cut_off & ~changed) | cut_off;
	return true;
}

ALWAYS_INLINE bool step_by_rule(struct walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	uint64_t sp = state->values[walk->architecture->sp], cfa, caller_sp, return_address;

	if (!find_cfa(walk, rule, &cfa) || !recover_registers(walk, rule, cfa) ||
	    !unwind_register(state, rule->return_register, &return_address) ||
	    !unwind_register(state, walk->architecture->sp, &caller_sp))
		return false;
	walk->sp_is_lower_bound = false;
	if (UNLIKELY(rule->kind == RULE_SIGNAL_FRAME)) {
		/* A handler can have a stack of its own. */
		if (caller_sp <= sp && ++walk->stack_switches > MOST_STACK_SWITCHES)
			return unwind_stop(state, PFA_STACK_BAD_UNWIND_INFO);
		return enter_caller(walk, return_address, 0);
	}
	if (UNLIKELY(caller_sp <= sp) && (caller_sp < sp || !is_interrupted(walk)))
		return unwind_stop(state, PFA_STACK_BAD_UNWIND_INFO);
	return enter_caller(walk, return_address, PFA_FRAME_RETURN_ADDRESS);
}

/* The fast path, for a rule that only pops registers, as most do. False, with nothing changed, for any other. */
ALWAYS_INLINE bool pop_frame(struct walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	const uint8_t sp = walk->architecture->sp;

	if (UNLIKELY(rule->popped_bytes == 0 || !(state->known & REGISTER_BIT(rule->cfa.source))))
		return false;

	const uint64_t cfa = state->values[rule->cfa.source] + (uint64_t)rule->cfa.offset;
	const uint64_t top = cfa - state->stack_address;

	if (UNLIKELY(top > state->stack_size || top < rule->popped_bytes || cfa <= state->values[sp]))
		return false;
	for (const struct recovery *saved = rule->changed, *end = saved + rule->count; saved < end; saved++)
		state->values[saved->target] = load_u64(state->stack + top + saved->offset, HOST_IS_BIG_ENDIAN);
	state->values[sp] = cfa;
	state->known |= rule->changed_mask | REGISTER_BIT(sp);
	state->cut_off &= ~rule->changed_mask;
	return true;
}

static bool is_new_thread(const struct walk *walk)
{
	const uint8_t result = walk->architecture->clone_result;

	return (walk->state.known & REGISTER_BIT(result)) && walk->state.values[result] == 0;
}

static bool must_use_frame_pointer(const struct walk *walk, const struct unwind_rule *rule)
{
	const bool was_read_from_code = rule->kind == RULE_IF_INTERRUPTED || rule->kind == RULE_AFTER_CLONE;

	return rule->kind == RULE_NONE || rule->kind == RULE_NOT_CODE || (was_read_from_code && !is_interrupted(walk));
}

/* Moves on to the caller of walk->frame. */
ALWAYS_INLINE bool step(struct walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;

	if (UNLIKELY(rule->machine != walk->architecture->machine) && rule->machine != EM_NONE)
		return unwind_stop(state, PFA_STACK_UNSUPPORTED);
	if (LIKELY(pop_frame(walk, rule)))
		return enter_caller(walk, state->values[rule->return_register], PFA_FRAME_RETURN_ADDRESS);
	if (UNLIKELY(rule->kind != RULE_EXACT)) {
		if (must_use_frame_pointer(walk, rule))
			return step_by_frame_pointer(walk);
		if (rule->kind == RULE_OUTERMOST || (rule->kind == RULE_AFTER_CLONE && is_new_thread(walk)))
			return unwind_stop(state, PFA_STACK_COMPLETE);
		if (rule->kind == RULE_DAMAGED)
			return unwind_stop(state, PFA_STACK_BAD_UNWIND_INFO);
	}
	return step_by_rule(walk, rule);
}

static struct frame_trace trace_frame(struct walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	uint64_t cfa = 0, hash = 0;

	for (uint64_t mask = walk->architecture->callee_saved & state->known; mask; mask &= mask - 1)
		hash = mix_bits(hash + state->values[__builtin_ctzll(mask)] + 1);
	if (rule && must_use_frame_pointer(walk, rule)) {
		if (unwind_register(state, walk->architecture->fp, &cfa))
			cfa += UINT64_C(2) * state->word_size;
	} else if (!rule || rule->kind == RULE_OUTERMOST || rule->kind == RULE_DAMAGED || !find_cfa(walk, rule, &cfa)) {
		cfa = 0;
	}
	return (struct frame_trace){cfa, (uint32_t)hash};
}

/* Appends walk->frame and moves on to its caller. `traced` is NULL, or the stack that `raw` is part of. */
ALWAYS_INLINE bool take_frame(struct walk *walk, struct raw_stack *raw, struct traced_stack *traced)
{
	const struct unwind_rule *rule = walk->frame.place ? place_unwind_rule(walk->frame.place) : NULL;
	pfa_context *context = walk->table->context;
	struct raw_frame shown = walk->frame;

	/* A handler returns to the first instruction of the trampoline, which never called it. */
	if (UNLIKELY(rule && rule->kind == RULE_SIGNAL_FRAME))
		shown = stack_table_frame(walk->table, walk->maps, shown.address, 0, walk->time);
	if (traced && !array_append(context, &traced->traces, trace_frame(walk, rule)))
		return false;
	if (!raw_stack_push(context, raw, shown))
		return false;
	if (rule ? step(walk, rule) : unwind_stop(&walk->state, PFA_STACK_NO_MAP))
		return true;
	raw->end = walk->state.end;
	return false;
}

bool walk_start(struct walk *walk, struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input,
		uint64_t time, struct raw_stack *raw)
{
	*walk = (struct walk){.table = table, .maps = maps, .time = time};
	if (begin_walk(walk, input))
		return true;
	raw->end = walk->state.end;
	return false;
}

bool walk_take_frame(struct walk *walk, struct raw_stack *raw)
{
	return take_frame(walk, raw, NULL);
}

ALWAYS_INLINE void walk_stack(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
			      struct raw_stack *raw, struct traced_stack *traced)
{
	struct walk walk;

	for (bool has_frame = walk_start(&walk, table, maps, input, time, raw); has_frame;)
		has_frame = take_frame(&walk, raw, traced);
}

void unwind_stack(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
		  struct raw_stack *raw)
{
	walk_stack(table, maps, input, time, raw, NULL);
}

void unwind_traced_stack(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
			 struct traced_stack *stack)
{
	stack->raw.count = stack->traces.count = 0;
	walk_stack(table, maps, input, time, &stack->raw, stack);
}

bool unwind_leaf_caller(struct stack_table *table, pfa_maps *maps, const pfa_unwind_input *input, uint64_t time,
			uint64_t *return_address)
{
	struct walk walk = {.table = table, .maps = maps, .time = time};
	uint64_t link;

	if (!begin_walk(&walk, input) || !walk.frame.place ||
	    !unwind_register(&walk.state, walk.architecture->link, &link))
		return false;

	const struct unwind_rule *rule = place_unwind_rule(walk.frame.place);

	if (rule->machine != input->machine || (rule->kind != RULE_EXACT && rule->kind != RULE_IF_INTERRUPTED) ||
	    rule->return_register != walk.architecture->link || find_recovery(rule, walk.architecture->link) ||
	    !enter_caller(&walk, link, PFA_FRAME_RETURN_ADDRESS))
		return false;
	*return_address = walk.frame.address;
	return true;
}
