/* SPDX-License-Identifier: MIT */
#include "stitch/stitch_rule.h"

#include "object/call_frames.h"

enum {
	/* A slot gives the stack's depth only modulo the ring's size, so this many depths, a ring apart, are tried. */
	DEPTHS_TRIED = 3,
	/* An anchor that needs up to 5/2 times the calls and returns of the likeliest is its rival. */
	RIVAL_NUMERATOR = 5,
	RIVAL_DENOMINATOR = 2,
	LONGEST_UNNAMED_FUNCTION = 8192
};

/* An anchor is a position in the history that the new ring's oldest call may have. See moves_to() for `moves`. */
struct candidate {
	size_t anchor;
	uint64_t moves;
};

static bool same_instruction(const struct ring_call *left, const struct ring_call *right)
{
	return left->from == right->from && left->place == right->place;
}

static bool same_call(const struct ring_call *left, const struct ring_call *right)
{
	return same_instruction(left, right) && left->to == right->to;
}

static bool any_call_enters(const struct ring_call *calls, size_t count, uint64_t after, uint64_t last)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].to > after && calls[i].to <= last)
			return true;
	return false;
}

/*
 * Stripped code has no names. But the calls of one function are near each other, are made from one kind of frame,
 * and have no other function's entry between them.
 */
static bool look_like_one_function(const struct stitch_history *history, const struct ring_view *ring,
				   const struct ring_call *old)
{
	uint64_t low = MIN(old->from, ring->calls->from), high = MAX(old->from, ring->calls->from);

	if (high - low > LONGEST_UNNAMED_FUNCTION)
		return false;

	const struct unwind_rule *rule = place_unwind_rule(old->place);

	return rule->kind == RULE_EXACT && rule == place_unwind_rule(ring->calls->place) &&
	       !any_call_enters(ring->calls, ring->count, low, high) &&
	       !any_call_enters(history_calls(history), history_depth(history), low, high);
}

/* Whether the ring's oldest call, or the sampled address if it has none, is in the function of an old call. */
static bool starts_in_function_of(const struct stitch_history *history, const struct ring_view *ring,
				  const struct ring_call *old)
{
	struct place *place = ring->calls->place;

	if (same_instruction(old, ring->calls))
		return true;
	if (!old->place || !place || old->place->dso != place->dso || place_symbol(old->place) != place_symbol(place))
		return false;
	return place->symbol || look_like_one_function(history, ring, old);
}

void stitch_score_overlap(struct site_scores *scores, const struct stitch_history *history,
			  const struct ring_view *ring)
{
	const struct ring_call *old = history_calls(history) + history->tail_count;
	const struct ring_call *calls = ring->calls;
	const size_t count = ring->count, old_count = history->ring_count, depth = history->ring_depth;
	const size_t unchanged = ring->unchanged;
	/* How many slots the history's innermost call is past calls[i]. */
	size_t behind = unchanged > ring->slots_ahead ? depth - 1 : ring->slots_ahead - unchanged;
	bool remade = false;

	for (size_t i = 1; i < unchanged; i++)
		site_scores_count(scores, calls[i].site, SIGHTING_UNCHANGED);
	for (size_t i = unchanged; i < count; i++, behind = (behind ? behind : depth) - 1) {
		if (behind >= old_count)
			continue;

		size_t position = old_count - 1 - behind;

		if (!same_call(&old[position], &calls[i]))
			remade = true;
		else if (i && position)
			site_scores_count(scores, calls[i].site,
					  old[position - 1].from != calls[i - 1].from ? SIGHTING_OTHER_CALLER
					  : remade				      ? SIGHTING_REMADE
										      : SIGHTING_UNCHANGED);
	}
}

/* Whether the function that the call before `position` entered is also open elsewhere in the history or the ring. */
static bool is_recursive(const struct stitch_history *history, const struct ring_view *ring, size_t position)
{
	const struct ring_call *calls = history_calls(history);
	uint64_t entry = calls[position - 1].to;

	for (size_t i = position - MIN(position, history->ring_depth); i < history_depth(history); i++)
		if (i != position - 1 && calls[i].to == entry)
			return true;
	for (size_t i = 0; i < ring->count; i++)
		if (ring->calls[i].to == entry)
			return true;
	return false;
}

/* The same call in the same slot is an anchor. A new call from the same function is a weaker one. */
static bool is_anchor(const struct stitch_history *history, const struct ring_view *ring, size_t position)
{
	const struct ring_call *old = &history_calls(history)[position];

	if (ring->count && position < history_depth(history) && same_call(old, ring->calls))
		return true;
	/* The stack returned through all of the old ring and has not filled the new one: what is below stayed. */
	if (position <= history->tail_count && ring->count < history->ring_depth)
		return starts_in_function_of(history, ring, old);
	/* The ring overflowed, which can hide new callers. That is rare if samples are close enough to have a tail. */
	return history->tail_count && position && starts_in_function_of(history, ring, old) &&
	       !is_recursive(history, ring, position);
}

/* The fewest calls and returns that take the old stack to one whose ring starts at `anchor`. */
static uint64_t moves_to(const struct stitch_history *history, const struct ring_view *ring, size_t anchor)
{
	uint64_t old_depth = history_depth(history), new_depth = anchor + ring->count;

	if (anchor > history->tail_count) {
		uint64_t peak = (uint64_t)anchor + history->ring_depth; /* Only overflow loses older calls. */

		return (peak - old_depth) + (peak - new_depth);
	}
	if (anchor < history->tail_count)
		return (old_depth - anchor) + ring->count;
	return old_depth > new_depth ? old_depth - new_depth : new_depth - old_depth;
}

/* Returns the number of anchors, with the likeliest first. */
static size_t find_anchors(const struct stitch_history *history, const struct ring_view *ring,
			   struct candidate found[DEPTHS_TRIED])
{
	size_t depth = history_depth(history), count = 0;
	/* The slot after the innermost call is that of a call from the sampled function. */
	uint64_t back = ring->slots_ahead + 1 == history->ring_depth ? 0 : ring->slots_ahead + 1;

	for (int turn = 0; turn < DEPTHS_TRIED && back <= depth; turn++, back += history->ring_depth) {
		size_t anchor = depth - (size_t)back;

		if (!is_anchor(history, ring, anchor))
			continue;

		struct candidate candidate = {anchor, moves_to(history, ring, anchor)};

		found[count] = candidate;
		if (candidate.moves < found[0].moves) {
			found[count] = found[0];
			found[0] = candidate;
		}
		count++;
	}
	return count;
}

/* How many callers two anchors agree on, up to `most`. */
static size_t common_callers(const struct ring_call *calls, size_t first, size_t second, size_t most)
{
	size_t count = 0;

	while (count < most && count < second && calls[first - 1 - count].from == calls[second - 1 - count].from)
		count++;
	return count;
}

/* How many of the `most` calls before `anchor` follow from one another, starting at the call site `site`. */
static size_t trusted_callers(const struct site_scores *scores, const struct stitch_history *history, size_t anchor,
			      uint32_t site, size_t most)
{
	const struct ring_call *calls = history_calls(history);
	const size_t last = anchor - most;
	/* The sites that the tail shows were trusted for the last sample. They still are, if no site has lost trust. */
	const size_t checked = history->doubts == scores->doubts ? MAX(history_first_shown(history), last) : SIZE_MAX;
	size_t position = anchor;

	while (position > last && !site_often_has_other_caller(scores, site)) {
		position--;
		if (position < history->tail_count && position > checked)
			position = checked;
		site = calls[position].site;
	}
	return anchor - position;
}

struct stitch_choice stitch_choose(const struct site_scores *scores, const struct stitch_history *history,
				   const struct ring_view *ring)
{
	const struct ring_call *calls = history_calls(history);
	struct candidate found[DEPTHS_TRIED];
	size_t count = find_anchors(history, ring, found);

	if (!count)
		return (struct stitch_choice){0};

	size_t anchor = found[0].anchor, tail_count = anchor;

	/* Under recursion the depth can stay open. What all likely depths have in common is right for any of them. */
	for (size_t i = 1; i < count; i++)
		if (found[i].moves * RIVAL_DENOMINATOR <= found[0].moves * RIVAL_NUMERATOR)
			tail_count = common_callers(calls, anchor, found[i].anchor, tail_count);

	uint32_t site = ring->count ? ring->calls[0].site : calls[anchor].site;

	if (site_is_often_remade(scores, site))
		tail_count = 0;
	return (struct stitch_choice){anchor, tail_count, trusted_callers(scores, history, anchor, site, tail_count)};
}
