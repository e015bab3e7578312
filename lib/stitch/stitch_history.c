/* SPDX-License-Identifier: MIT */
#include "stitch/stitch_history.h"

#include <string.h>

static pfa_dso *object_of(const struct ring_call *call)
{
	return call->place ? call->place->dso : NULL;
}

/* Overwrites a call of a history, or an empty one, and moves the reference to the new call's object. */
ALWAYS_INLINE void call_copy(struct ring_call *to, const struct ring_call *from)
{
	if (to->place != from->place && object_of(to) != object_of(from)) {
		pfa_dso_get(object_of(from));
		pfa_dso_put(object_of(to));
	}
	*to = *from;
}

static void call_exit(struct ring_call *call)
{
	pfa_dso_put(object_of(call));
	call->place = NULL;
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
	memcpy(history->calls.items, history_calls(history), left * sizeof(struct ring_call));
	history->calls.count = left;
	history->first = 0;
}

bool history_advance(pfa_context *context, struct stitch_history *history, size_t anchor, size_t tail_count,
		     const struct ring_view *ring)
{
	const size_t start = history->first + anchor, end = start + ring->count + 1;
	const size_t in_place = history_calls_in_place(history, anchor, ring);

	if (!array_reserve(context, &history->calls, end)) {
		history_exit(history);
		return false;
	}

	struct ring_call *calls = history->calls.items + start;

	drop_from(history, end);
	while (history->calls.count < end)
		history->calls.items[history->calls.count++].place = NULL;
	for (size_t i = in_place; i <= ring->count; i++)
		call_copy(&calls[i], &ring->calls[i]);
	drop_before(history, start - tail_count);
	reclaim_front(history);
	history->tail_count = tail_count;
	history->ring_count = ring->count;
	return true;
}

void history_exit(struct stitch_history *history)
{
	drop_from(history, history->first);
	free(history->calls.items);
	*history = (struct stitch_history){0};
}
