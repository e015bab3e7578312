/* SPDX-License-Identifier: MIT */
#include "stack/stitch_history.h"

#include <string.h>

/* Every call enters a history through call_copy() and leaves it through call_exit(). */
static void call_copy(struct call *to, const struct call *from)
{
	*to = *from;
	if (to->place)
		pfa_dso_get(to->place->dso);
}

static void call_exit(struct call *call)
{
	if (call->place)
		pfa_dso_put(call->place->dso);
	call->place = NULL;
}

static bool calls_equal(const struct call *left, const struct call *right)
{
	return left->from == right->from && left->to == right->to && left->place == right->place;
}

static void drop_from(struct stitch_history *history, size_t end)
{
	while (history->calls.count > end)
		call_exit(&history->calls.items[--history->calls.count]);
}

static void drop_before(struct stitch_history *history, size_t first)
{
	while (history->first < first)
		call_exit(&history->calls.items[history->first++]);
}

/* Moves the calls down only once as many are gone as are left, so that a capped tail is not moved for each sample. */
static void reclaim_front(struct stitch_history *history)
{
	size_t left = history->calls.count - history->first;

	if (history->first <= left)
		return;
	memcpy(history->calls.items, history_calls(history), left * sizeof(struct call));
	history->calls.count = left;
	history->first = 0;
}

bool history_advance(pfa_context *context, struct stitch_history *history, size_t anchor, size_t tail_count,
		     const struct call *ring, size_t ring_count)
{
	size_t start = history->first + anchor, same = 0;

	if (!array_reserve(context, &history->calls, start + ring_count + 1)) {
		history_exit(history);
		return false;
	}

	struct call *calls = history->calls.items + start;

	while (same <= ring_count && start + same < history->calls.count && calls_equal(&calls[same], &ring[same]))
		same++;
	drop_from(history, start + same);
	for (size_t i = same; i <= ring_count; i++)
		call_copy(&calls[i], &ring[i]);
	history->calls.count = start + ring_count + 1;
	drop_before(history, start - tail_count);
	reclaim_front(history);
	history->tail_count = tail_count;
	history->ring_count = ring_count;
	return true;
}

void history_exit(struct stitch_history *history)
{
	drop_from(history, history->first);
	free(history->calls.items);
	*history = (struct stitch_history){0};
}
