/* SPDX-License-Identifier: MIT */
#include "stitch/slot_callers.h"

enum {
	CALLS_IN_KEY = 4,
	/* Guesses need so many checks, and so many for each failure. */
	FEWEST_CHECKS = 128,
	CHECKS_PER_FAILURE = 1000,
	/* Most threads are irregular. After so many failures they stop paying for the learning. */
	FAILURES_TO_GIVE_UP = 32
};

void slot_callers_restart(struct slot_callers *callers, struct regularity *regularity)
{
	*regularity = (struct regularity){.salt = mix_bits(++callers->salts_made)};
}

static bool fails_too_often(const struct regularity *regularity)
{
	return regularity->failures * CHECKS_PER_FAILURE > regularity->checks;
}

/* Unseeded, since a recording must always give the same stacks. Never 0. */
static uint64_t make_key(const struct regularity *regularity, uint32_t slot, const uint64_t calls[CALLS_IN_KEY])
{
	static const uint64_t factors[CALLS_IN_KEY] = {UINT64_C(0xa0761d6478bd642f), UINT64_C(0xe7037ed1a0b428db),
						       UINT64_C(0x8ebc6af09c88c6e3), UINT64_C(0x589965cc75374cc3)};
	uint64_t key = regularity->salt + slot;

	/* The products do not wait for each other, as a chain of hashes would. */
	for (size_t i = 0; i < CALLS_IN_KEY; i++)
		key += calls[i] * factors[i];
	return mix_bits(key) | 1;
}

static size_t index_of(uint64_t key)
{
	return (size_t)(key >> (64 - SLOT_CALLER_BITS));
}

/* Copies the addresses of the calls from `position` inwards, and returns the slot of the first. */
static uint32_t read_calls(const struct stitch_history *history, size_t position, uint64_t calls[CALLS_IN_KEY])
{
	const uint32_t distance = (uint32_t)(history_depth(history) - 1 - position);
	const uint32_t behind = distance < history->ring_depth ? distance : distance % history->ring_depth;

	for (size_t i = 0; i < CALLS_IN_KEY; i++)
		calls[i] = history_calls(history)[position + i].from;
	return history->ring_index >= behind ? history->ring_index - behind
					     : history->ring_depth - behind + history->ring_index;
}

void slot_callers_learn(struct slot_callers *callers, struct regularity *regularity,
			const struct stitch_history *history, size_t unchanged)
{
	if (regularity->failures >= FAILURES_TO_GIVE_UP && fails_too_often(regularity))
		return;

	/* Calls that merely stayed would pass every check, and prove nothing. */
	const size_t first = history->tail_count + (unchanged > CALLS_IN_KEY ? unchanged - CALLS_IN_KEY + 1 : 1);

	for (size_t position = first; position + CALLS_IN_KEY <= history_depth(history); position++) {
		uint64_t calls[CALLS_IN_KEY];
		const uint32_t slot = read_calls(history, position, calls);
		const uint64_t key = make_key(regularity, slot, calls),
			       from = history_calls(history)[position - 1].from;
		struct slot_caller *entry = &callers->entries[index_of(key)];

		if (entry->key != key) {
			*entry = (struct slot_caller){key, from};
			continue;
		}
		regularity->checks++;
		if (entry->from != from) {
			regularity->failures++;
			entry->from = 0;
		}
	}
}

size_t slot_callers_guess(const struct slot_callers *callers, const struct regularity *regularity,
			  const struct stitch_history *history, uint64_t guessed[MOST_GUESSED_CALLS])
{
	if (regularity->checks < FEWEST_CHECKS || fails_too_often(regularity) ||
	    history->trusted_count + history->ring_count < CALLS_IN_KEY)
		return 0;

	uint64_t calls[CALLS_IN_KEY], marked_key = 0;
	uint32_t slot = read_calls(history, history_first_shown(history), calls);

	for (size_t count = 0; count < MOST_GUESSED_CALLS; count++) {
		const uint64_t key = make_key(regularity, slot, calls);
		const struct slot_caller *entry = &callers->entries[index_of(key)];

		if (entry->key != key || entry->from == 0)
			return count;
		/* A cycle means that these calls recur in these slots, so the depth is open. This is Brent's test. */
		if (key == marked_key)
			return 0;
		if ((count & (count + 1)) == 0)
			marked_key = key;
		guessed[count] = entry->from;
		for (size_t i = CALLS_IN_KEY - 1; i > 0; i--)
			calls[i] = calls[i - 1];
		calls[0] = entry->from;
		slot = (slot ? slot : history->ring_depth) - 1;
	}
	return 0;
}
