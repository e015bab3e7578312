/* SPDX-License-Identifier: MIT */
#include "stitch/stitcher.h"

#include "base/sized.h"
#include "stack/stack.h"
#include "stitch/slot_callers.h"
#include "stitch/stitch_rule.h"

#include <inttypes.h>
#include <string.h>

enum {
	DEFAULT_MAX_TAIL = 1024,
	ENTRY_WORDS = 3,
	WORDS_PER_CACHE_LINE = CACHE_LINE / sizeof(uint64_t),
	/* A ring index that stays the same through this many changes of the stack is taken to be constant. */
	STUCK_INDEX_CHANGES = 8
};

/* Rings without an index (architectural LBR, AMD) report a constant one, so an index counts once it has moved. */
struct ring_event {
	uint64_t first_index;
	uint32_t changes_while_still;
	bool index_moves;
};

/* What is known of one thread from the samples of one event. */
struct thread_history {
	struct thread_history *next; /* Of the same thread and another event. */
	struct ring_event *event;
	uint64_t id, event_number;
	struct stack_change change; /* From its last stack but one to its last. */
	struct stitch_history history;
	struct regularity regularity;
};

struct pfa_stitcher {
	struct refcount refs;
	pfa_context *context; /* Held by `table`. */
	struct stack_table *table;
	size_t max_tail;
	uint64_t samples_fed;
	struct table threads, events;
	struct thread_history *current; /* That of the sample just fed, or NULL. */
	ARRAY(struct ring_call) ring;	/* That sample while it is fed. Its maps hold the objects. */
	struct raw_stack raw;
	pfa_stack *lent;
	struct site_scores scores;
	struct slot_callers slot_callers;
	/* Of the sample just fed: the calls below its history, innermost first. Its maps hold their objects. */
	size_t guessed_count;
	bool guess_is_capped;
	uint64_t guessed[MOST_GUESSED_CALLS];
	struct place *guessed_places[MOST_GUESSED_CALLS];
};

pfa_stitcher *stitcher_new(struct stack_table *table, size_t max_tail)
{
	pfa_stitcher *stitcher = allocate(table->context, sizeof *stitcher);

	if (!stitcher)
		return NULL;
	refcount_init(&stitcher->refs, "stitcher");
	stitcher->context = table->context;
	stitcher->table = stack_table_get(table);
	stitcher->max_tail = max_tail ? max_tail : DEFAULT_MAX_TAIL;
	stitcher->raw.limit = LARGEST_MAX_STACK;
	return stitcher;
}

pfa_status pfa_stitcher_new(pfa_context *context, const pfa_stitcher_options *options, pfa_stitcher **stitcher,
			    pfa_error *error)
{
	pfa_stitcher_options chosen;

	if (stitcher)
		*stitcher = NULL;
	if (!context || !stitcher)
		return fail_null(error);

	pfa_status status = read_sized(&chosen, sizeof chosen, options, "pfa_stitcher_options", error);

	if (status != PFA_OK)
		return status;
	if (chosen.max_tail > LARGEST_MAX_STACK)
		return fail(error, PFA_ERROR_ARGUMENT, "max_tail is %" PRIu64 ", and the most is %d", chosen.max_tail,
			    LARGEST_MAX_STACK);

	struct stack_table *table = stack_table_new(context);

	if (table) {
		*stitcher = stitcher_new(table, (size_t)chosen.max_tail);
		stack_table_put(table);
	}
	return *stitcher ? PFA_OK : fail_memory(error);
}

pfa_stitcher *pfa_stitcher_get(pfa_stitcher *stitcher)
{
	if (stitcher)
		refcount_take(&stitcher->refs);
	return stitcher;
}

static void free_histories(pfa_stitcher *stitcher, struct thread_history *thread)
{
	while (thread) {
		struct thread_history *next = thread->next;

		if (stitcher->current == thread)
			stitcher->current = NULL;
		history_exit(&thread->history);
		free(thread);
		thread = next;
	}
}

void pfa_stitcher_forget(pfa_stitcher *stitcher, uint64_t thread)
{
	struct thread_history *first = stitcher ? table_find_number(&stitcher->threads, thread) : NULL;

	if (!first)
		return;
	table_remove(&stitcher->threads, hash_number(thread), first);
	free_histories(stitcher, first);
}

void pfa_stitcher_reset(pfa_stitcher *stitcher)
{
	struct thread_history *thread;

	if (!stitcher)
		return;
	for (size_t position = 0; (thread = table_next(&stitcher->threads, &position));)
		free_histories(stitcher, thread);
	table_exit(&stitcher->threads);
}

void pfa_stitcher_put(pfa_stitcher *stitcher)
{
	struct ring_event *event;

	if (!stitcher || !refcount_drop(&stitcher->refs))
		return;
	pfa_stitcher_reset(stitcher);
	for (size_t position = 0; (event = table_next(&stitcher->events, &position));)
		free(event);
	table_exit(&stitcher->events);
	free(stitcher->ring.items);
	free(stitcher->raw.items);
	pfa_stack_put(stitcher->lent);
	stack_table_put(stitcher->table);
	free(stitcher);
}

static struct ring_event *find_event(pfa_stitcher *stitcher, uint64_t number)
{
	struct ring_event *event = table_find_number(&stitcher->events, number);

	if (event)
		return event;
	event = allocate(stitcher->context, sizeof *event);
	if (!event || !table_insert(stitcher->context, &stitcher->events, hash_number(number), event)) {
		free(event);
		return NULL;
	}
	event->first_index = UINT64_MAX;
	return event;
}

static struct thread_history *add_history(pfa_stitcher *stitcher, struct thread_history *sibling,
					  const pfa_ring_sample *sample)
{
	struct ring_event *event = find_event(stitcher, sample->event);
	struct thread_history *thread = event ? allocate(stitcher->context, sizeof *thread) : NULL;

	if (!thread)
		return NULL;
	*thread = (struct thread_history){.event = event, .id = sample->thread, .event_number = sample->event};
	if (sibling) {
		thread->next = sibling->next;
		sibling->next = thread;
	} else if (!table_insert(stitcher->context, &stitcher->threads, hash_number(sample->thread), thread)) {
		free(thread);
		return NULL;
	}
	return thread;
}

static struct thread_history *find_history(pfa_stitcher *stitcher, const pfa_ring_sample *sample)
{
	struct thread_history *thread = stitcher->current;

	if (thread && thread->id == sample->thread && thread->event_number == sample->event)
		return thread;

	struct thread_history *first = table_find_number(&stitcher->threads, sample->thread);

	for (thread = first; thread; thread = thread->next)
		if (thread->event_number == sample->event)
			return thread;
	return add_history(stitcher, first, sample);
}

/* Whether the sample says which slots its calls are in. Warns if not. */
static bool has_slots(pfa_context *context, const pfa_ring_sample *sample)
{
	if (!sample->ring_depth)
		context_count_warning(context, PFA_WARNING_NO_CAPABILITIES, 1,
				      "LBR call stacks are not stitched: the depth of the ring is unknown");
	else if (sample->ring_index == UINT64_MAX)
		context_count_warning(context, PFA_WARNING_NO_CAPABILITIES, 1,
				      "LBR call stacks are not stitched: the samples have no ring index");
	else if (sample->ring_index >= sample->ring_depth || sample->entry_count > sample->ring_depth)
		context_count_warning(context, PFA_WARNING_NO_CAPABILITIES, 1,
				      "LBR call stacks are not stitched: %" PRIu32 " calls up to slot %" PRIu64
				      " do not fit a ring of %" PRIu32,
				      sample->entry_count, sample->ring_index, sample->ring_depth);
	else
		return true;
	return false;
}

static void watch_index(pfa_context *context, const struct thread_history *thread, const pfa_ring_sample *sample)
{
	const struct stitch_history *history = &thread->history;
	struct ring_event *event = thread->event;

	if (event->first_index == UINT64_MAX)
		event->first_index = sample->ring_index;
	event->index_moves = sample->ring_index != event->first_index;
	if (event->index_moves || !history->ring_depth)
		return;

	bool changed =
		history->ring_count != sample->entry_count ||
		(sample->entry_count == sample->ring_depth &&
		 history_calls(history)->from != sample->entries[(size_t)(sample->entry_count - 1) * ENTRY_WORDS]);

	if (changed && event->changes_while_still < STUCK_INDEX_CHANGES)
		event->changes_while_still++;
	if (event->changes_while_still == STUCK_INDEX_CHANGES)
		context_count_warning(context, PFA_WARNING_NO_CAPABILITIES, 1,
				      "LBR call stacks are not stitched: the ring index never changes, so this "
				      "processor does not report one");
}

/* How many slots the history's innermost call is past the sample's oldest. */
static size_t count_slots_ahead(const struct stitch_history *history, const pfa_ring_sample *sample)
{
	const uint64_t depth = sample->ring_depth;
	const uint64_t slots = 2 * depth + history->ring_index - sample->ring_index + sample->entry_count - 1;

	/* Real rings have a power of two, which saves a division. */
	return (size_t)(depth & (depth - 1) ? slots % depth : slots & (depth - 1));
}

ALWAYS_INLINE struct ring_call look_up(struct stack_table *table, pfa_maps *maps, uint64_t event, uint64_t from,
				       uint64_t to, uint64_t time)
{
	return (struct ring_call){from, to, stack_table_frame(table, maps, from, 0, time).place, site_key(event, from)};
}

/* How many of the sample's oldest calls are still in their slots, under the same maps, and so need no lookup. */
static size_t count_unchanged(const struct stitch_history *history, size_t slots_ahead, pfa_maps *maps,
			      const pfa_ring_sample *sample)
{
	if (history->generation != maps->generation || slots_ahead >= history->ring_count)
		return 0;

	const struct ring_call *old = history_calls(history) + history_depth(history) - 1 - slots_ahead;
	const size_t most = MIN(slots_ahead + 1, sample->entry_count);
	size_t count = 0;

	for (; count < most; count++) {
		const uint64_t *entry = &sample->entries[(sample->entry_count - 1 - count) * ENTRY_WORDS];

		if (old[count].from != entry[0] || old[count].to != entry[1])
			break;
	}
	for (size_t i = 0; UNLIKELY(maps->jit) && i < count; i++) {
		if (name_can_change(maps, old[i].from))
			return i;
	}
	return count;
}

/* Fills stitcher->ring. */
static void read_ring(pfa_stitcher *stitcher, const struct stitch_history *history, const struct ring_view *ring,
		      pfa_maps *maps, const pfa_ring_sample *sample, uint64_t time)
{
	const size_t count = ring->count;
	const uint64_t *entries = sample->entries, event = sample->event;
	struct stack_table *table = stitcher->table;
	struct ring_call *calls = stitcher->ring.items;

	if (ring->unchanged)
		memcpy(calls, history_calls(history) + history_depth(history) - 1 - ring->slots_ahead,
		       ring->unchanged * sizeof *calls);
	for (size_t i = ring->unchanged; i < count; i++) {
		const uint64_t *entry = &entries[(count - 1 - i) * ENTRY_WORDS];

		calls[i] = look_up(table, maps, event, entry[0], entry[1], time);
	}
	calls[count] = look_up(table, maps, event, sample->ip, 0, time);
}

/* Goes on below the history with what older rings have shown. */
static void guess_callers(pfa_stitcher *stitcher, struct thread_history *thread, pfa_maps *maps, uint64_t time)
{
	const struct stitch_history *history = &thread->history;
	const size_t room = stitcher->max_tail - history->trusted_count;
	const size_t count =
		slot_callers_guess(&stitcher->slot_callers, &thread->regularity, history, stitcher->guessed);

	stitcher->guessed_count = MIN(count, room);
	stitcher->guess_is_capped = count > room;
	for (size_t i = 0; i < stitcher->guessed_count; i++)
		stitcher->guessed_places[i] =
			stack_table_frame(stitcher->table, maps, stitcher->guessed[i], 0, time).place;
}

void stitcher_feed(pfa_stitcher *stitcher, pfa_maps *maps, const pfa_ring_sample *sample, uint64_t time)
{
	pfa_context *context = stitcher->context;
	struct thread_history *thread = find_history(stitcher, sample);

	stitcher->current = NULL;
	stitcher->guessed_count = 0;
	stitcher->guess_is_capped = false;
	if (!thread || !array_reserve(context, &stitcher->ring, (size_t)sample->entry_count + 1))
		return;

	struct stitch_history *history = &thread->history;
	bool slots = has_slots(context, sample);

	if (slots && UNLIKELY(!thread->event->index_moves))
		watch_index(context, thread, sample);

	bool comparable = slots && thread->event->index_moves && history->ring_depth == sample->ring_depth;
	struct ring_view ring = {.calls = stitcher->ring.items, .count = sample->entry_count};
	struct stitch_choice choice = {0};

	if (comparable) {
		ring.slots_ahead = count_slots_ahead(history, sample);
		ring.unchanged = count_unchanged(history, ring.slots_ahead, maps, sample);
	}
	read_ring(stitcher, history, &ring, maps, sample, time);
	if (comparable) {
		stitch_score_overlap(&stitcher->scores, history, &ring);
		choice = stitch_choose(&stitcher->scores, history, &ring);
	}

	const bool capped = choice.tail_count > stitcher->max_tail;
	const size_t tail_count = MIN(choice.tail_count, stitcher->max_tail);
	const size_t trusted_count = MIN(choice.trusted_count, tail_count);
	/* Frames are kept only if both stacks start at the same outermost call. */
	const size_t kept = choice.anchor - trusted_count == history_first_shown(history)
				    ? trusted_count + history_calls_in_place(history, choice.anchor, &ring)
				    : 0;

	thread->change = (struct stack_change){thread->change.number, ++stitcher->samples_fed, kept};
	if (!history_advance(context, history, choice.anchor, tail_count, &ring))
		return;
	history->capped = capped || (history->capped && choice.anchor && choice.tail_count == choice.anchor);
	history->trusted_count = trusted_count;
	history->doubts = stitcher->scores.doubts;
	/* Under other maps, an address can stand for other code. */
	if (history->generation != maps->generation || history->ring_depth != sample->ring_depth)
		slot_callers_restart(&stitcher->slot_callers, &thread->regularity);
	history->generation = maps->generation;
	history->ring_depth = slots ? sample->ring_depth : 0;
	history->ring_index = (uint32_t)sample->ring_index;
	if (comparable) {
		slot_callers_learn(&stitcher->slot_callers, &thread->regularity, history, ring.unchanged);
		guess_callers(stitcher, thread, maps, time);
	}
	stitcher->current = thread;
}

bool stitcher_has_tail(const pfa_stitcher *stitcher)
{
	return stitcher->current && stitcher->current->history.trusted_count + stitcher->guessed_count > 0;
}

/* Copies the `count` calls before `end`, innermost first. */
ALWAYS_INLINE void copy_frames(struct raw_stack *raw, const struct ring_call *end, size_t count, uint32_t flags)
{
	struct raw_frame *frame = raw->items + raw->count, *const last = frame + count;

	raw->count += count;
	if (raw->by_function) {
#pragma GCC unroll 2
		for (; frame < last; frame++) {
			end--;
			*frame = (struct raw_frame){end->from,
						    LIKELY(end->place) ? place_of_function(end->place) : NULL, flags};
		}
		return;
	}
	for (; frame < last; frame++) {
		end--;
		*frame = (struct raw_frame){end->from, end->place, flags};
	}
}

static void append_guesses(const pfa_stitcher *stitcher, struct raw_stack *raw)
{
	if (stitcher->guess_is_capped)
		raw->end = PFA_STACK_DEPTH_LIMIT;
	for (size_t i = 0; i < stitcher->guessed_count; i++) {
		struct place *place = stitcher->guessed_places[i];
		const struct raw_frame frame = {stitcher->guessed[i],
						raw->by_function && place ? place_of_function(place) : place,
						PFA_FRAME_STITCHED};

		if (!raw_stack_push(stitcher->context, raw, frame))
			return;
	}
}

void stitcher_append(pfa_stitcher *stitcher, struct raw_stack *raw)
{
	raw->end = PFA_STACK_RING_ENDED;
	if (!stitcher->current)
		return;

	const struct stitch_history *history = &stitcher->current->history;
	const struct ring_call *calls = history_calls(history) + history_first_shown(history);
	size_t known = history->trusted_count + history->ring_count + 1;
	size_t room = raw->limit > raw->count ? raw->limit - raw->count : 0;
	size_t count = MIN(known, room);

	if (count < known || (history->capped && history->trusted_count == history->tail_count))
		raw->end = PFA_STACK_DEPTH_LIMIT;
	if (count == 0 || !array_reserve(stitcher->context, raw, raw->count + count))
		return;

	const size_t recorded = MIN(count, history->ring_count + 1);

	copy_frames(raw, calls + known, recorded, 0);
	copy_frames(raw, calls + known - recorded, count - recorded, PFA_FRAME_STITCHED);
	append_guesses(stitcher, raw);
}

bool stitcher_append_change(pfa_stitcher *stitcher, uint64_t open_number, struct raw_stack *raw,
			    struct stack_change *change)
{
	if (!stitcher->current || stitcher->guessed_count > 0)
		return false;

	const struct stitch_history *history = &stitcher->current->history;
	const size_t depth = history->trusted_count + history->ring_count + 1;

	if (depth > raw->limit || !array_reserve(stitcher->context, raw, raw->count + depth))
		return false;
	*change = stitcher->current->change;
	if (change->previous_number != open_number)
		change->kept = 0;
	copy_frames(raw, history_calls(history) + history_depth(history) + 1, depth - change->kept, 0);
	return true;
}

pfa_status pfa_stitcher_stitch(pfa_stitcher *stitcher, pfa_maps *maps, const pfa_ring_sample *sample, pfa_stack **stack,
			       pfa_error *error)
{
	pfa_ring_sample ring;

	if (stack)
		*stack = NULL;
	if (!stitcher || !maps || !sample || !stack)
		return fail_null(error);

	pfa_status status = read_sized(&ring, sizeof ring, sample, "pfa_ring_sample", error);

	if (status != PFA_OK)
		return status;
	if (ring.entry_count && !ring.entries)
		return fail_null(error);
	if (ring.entry_count > LARGEST_MAX_STACK)
		return fail(error, PFA_ERROR_ARGUMENT, "the ring has %" PRIu32 " calls, and the most is %d",
			    ring.entry_count, LARGEST_MAX_STACK);
	if (maps->context != stitcher->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the maps belong to another context than the stitcher");

	/* Without a time, generated code gets its latest names. */
	stitcher_feed(stitcher, maps, &ring, UINT64_MAX);
	stitcher->raw.count = 0;
	stitcher_append(stitcher, &stitcher->raw);
	if (stitcher->context->exhausted || !stack_lend(stitcher->table, &stitcher->raw, &stitcher->lent))
		return fail_memory(error);
	*stack = stitcher->lent;
	return PFA_OK;
}
