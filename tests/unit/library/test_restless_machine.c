/* SPDX-License-Identifier: MIT */
/* Caches, batches and lazy references must change no result, whatever is mapped, held back or swept meanwhile. */
#include "base/text.h"
#include "support/sessions.h"
#include "support/trace.h"
#include "support/trace_analysis.h"

#include <inttypes.h>
#include <string.h>

enum { STEPS = 500, SEEDS = 4, KEPT_STACKS = 8 };

static struct recorder recorder;
static struct specimen specimen;

static const struct bytes *start(uint64_t seed, uint64_t steps)
{
	specimen_init_for_trace(&specimen, steps);
	record_trace(&recorder, seed, steps);
	return seed % 2 ? as_pipe(&recorder) : as_file(&recorder);
}

static void finish(void)
{
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}

static uint64_t digest_of_stack(pfa_stack *stack)
{
	struct findings findings = {0};

	assert_ok(note_stack(&findings, stack, &error));
	return findings.digest;
}

/* Returns how many frames are in the generated function. A thread that waits stays in the code that it left. */
static size_t check_generations(const pfa_sample *sample, pfa_stack *stack)
{
	const uint64_t time = sample->time - (sample->off_cpu ? sample->period : 0);
	size_t count, found = 0;

	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < count; i++) {
		const char *name = pfa_symbol_name(pfa_stack_frame(stack, i)->symbol);

		if (!name || !starts_with(name, "generation") ||
		    (pfa_stack_frame(stack, i)->flags & PFA_FRAME_STITCHED))
			continue;
		if (strtoull(name + strlen("generation"), NULL, 10) != time / TRACE_GENERATION_TIME)
			ck_abort_msg("%s at %" PRIu64 " in %s", name, time, sample->event->name);
		found++;
	}
	return found;
}

/* A location is looked up afresh each time. */
static void check_frame(const pfa_sample *sample)
{
	const pfa_frame *frame;
	pfa_location location;

	pfa_location_init(&location, sizeof location);
	assert_ok(pfa_sample_frame(sample, 0, &frame, &error));
	assert_ok(pfa_sample_locate(sample, &location, &error));
	if (frame->dso != location.dso || frame->symbol != location.symbol ||
	    (frame->dso && frame->offset != location.offset))
		ck_abort_msg("%" PRIx64 " at %" PRIu64 " is in %s, not in %s", sample->ip, sample->time,
			     pfa_dso_path(location.dso), pfa_dso_path(frame->dso));
	pfa_location_exit(&location);
}

START_TEST(names_are_those_of_their_time_and_kept_stacks_keep_them)
{
	const struct bytes *bytes = start((uint64_t)_i, STEPS);
	pfa_session *calm = open_bytes(bytes, &specimen.session), *swept = open_bytes(bytes, &specimen.session);
	struct {
		pfa_stack *stack;
		uint64_t digest;
	} kept[KEPT_STACKS] = {0}, *slot;
	size_t generated_in_waits = 0;
	const pfa_sample *sample;
	uint64_t seed = 5;
	pfa_stack *stack;

	while (pfa_session_next_sample(calm, &sample, &error) == PFA_OK) {
		assert_ok(pfa_sample_stack(sample, &stack, &error));
		generated_in_waits += check_generations(sample, stack) * (sample->off_cpu != 0);

		const uint64_t digest = digest_of_stack(stack);

		sample = next_sample(swept);
		if (next_random(&seed) % 2)
			check_frame(sample);
		/* Its names are first asked for when its maps and its session's objects may be long gone. */
		slot = &kept[next_random(&seed) % KEPT_STACKS];
		if (slot->stack && digest_of_stack(slot->stack) != slot->digest)
			ck_abort_msg("a kept stack differs at %" PRIu64, sample->time);
		pfa_stack_put(slot->stack);
		assert_ok(pfa_sample_stack(sample, &stack, &error));
		slot->stack = pfa_stack_get(stack);
		slot->digest = digest;
		if (next_random(&seed) % 3 == 0)
			pfa_session_sweep(swept);
	}
	assert_ends(swept);
	pfa_session_put(swept);
	pfa_session_put(calm);
	for (slot = kept; slot < kept + KEPT_STACKS; slot++) {
		ck_assert_uint_eq(digest_of_stack(slot->stack), slot->digest);
		pfa_stack_put(slot->stack);
	}
	ck_assert_uint_gt(generated_in_waits, 0);
	finish();
}
END_TEST

/* Sweeps can split a row, since an object that comes up again is a new one. So this adds up what rows have. */
static uint64_t digest_of_rows(pfa_histogram *histogram, bool with_children)
{
	const pfa_key_value *value;
	const pfa_row *row;
	uint64_t sum = 0;

	assert_ok(pfa_histogram_sort(histogram, &error));
	for (size_t table = 0; table < pfa_histogram_table_count(histogram); table++) {
		for (size_t i = 0; (row = pfa_histogram_row(histogram, table, i)); i++) {
			struct findings keys = {0};

			if (row->children_period < row->period)
				ck_abort_msg("a row has less than its own period as its children total");
			note_text(&keys, pfa_histogram_table(histogram, table)->event);
			for (size_t key = 0; (value = pfa_histogram_value(histogram, table, i, key)); key++)
				note_text(&keys, value->text);
			sum += mix_bits(keys.digest) * (row->period + (with_children ? row->children_period << 24 : 0));
		}
	}
	return sum;
}

static pfa_histogram *new_histogram(pfa_session *session, const char *keys, uint64_t flags)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = flags};
	pfa_histogram *histogram;

	assert_ok(pfa_histogram_new(session, keys, &options, &histogram, &error));
	return histogram;
}

static void add_as_own(pfa_histogram *histogram, const pfa_sample *sample)
{
	pfa_own_sample own = {.size = sizeof own,
			      .period = sample->period,
			      .event = sample->event->name,
			      .comm = sample->comm,
			      .tid = sample->tid,
			      .flags = PFA_OWN_SAMPLE_HAS_TID};

	assert_ok(pfa_sample_stack(sample, &own.stack, &error));
	assert_ok(pfa_histogram_add_own(histogram, &own, &error));
}

static const struct {
	const char *keys;
	uint64_t flags;
} choices[] = {
	{"comm,dso,symbol", 0}, {"tid,dso", 0}, {"address", 0}, {"symbol,srcline", PFA_HISTOGRAM_INLINES}, {"comm", 0},
};

START_TEST(every_way_of_counting_gives_the_same_rows)
{
	enum { TOTALS, STACKS, ADDRESSES, OWN, OWN_STACKS, FADING, WAYS };
	const struct bytes *bytes = start((uint64_t)_i, STEPS);
	const char *keys = choices[_i].keys;
	const uint64_t totals = PFA_HISTOGRAM_CHILDREN_TOTALS | choices[_i].flags,
		       stacks = PFA_HISTOGRAM_CHILDREN | choices[_i].flags;
	const uint64_t flags[WAYS] = {totals, stacks, stacks | PFA_HISTOGRAM_FRAME_ADDRESSES,
				      totals, stacks, _i % 2 ? totals : stacks};
	pfa_session *session = open_bytes(bytes, &specimen.session);
	pfa_histogram *batched = histogram_of(session, keys, totals), *ways[WAYS];
	const uint64_t right = digest_of_rows(batched, true);
	const pfa_sample *sample;
	uint64_t seed = 3;

	pfa_histogram_put(batched);
	pfa_session_put(session);
	session = open_bytes(bytes, &specimen.session);
	for (size_t way = 0; way < WAYS; way++)
		ways[way] = new_histogram(session, keys, flags[way]);
	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK) {
		for (size_t way = 0; way < WAYS; way++) {
			if (way == OWN || way == OWN_STACKS)
				add_as_own(ways[way], sample);
			else
				assert_ok(pfa_histogram_add(ways[way], sample, &error));
		}
		if (next_random(&seed) % 40 == 0)
			digest_of_rows(ways[next_random(&seed) % WAYS], true);
		if (next_random(&seed) % 5 == 0)
			assert_ok(pfa_histogram_decay(ways[FADING], 0.3, &error));
		if (next_random(&seed) % 3 == 0)
			pfa_session_sweep(session);
	}
	pfa_session_put(session);
	for (size_t way = 0; way < WAYS; way++) {
		pfa_histogram *merged = new_histogram(NULL, keys, flags[way]);

		assert_ok(pfa_histogram_merge(merged, ways[way], &error));
		ck_assert_msg(way == FADING || digest_of_rows(ways[way], true) == right, "way %zu differs", way);

		const uint64_t own_periods = digest_of_rows(ways[way], false);

		pfa_histogram_put(ways[way]);
		ck_assert_msg(digest_of_rows(merged, false) == own_periods, "way %zu differs after a merge", way);
		pfa_histogram_put(merged);
	}
	finish();
}
END_TEST

/* Alone, a fading histogram lets objects go, so that its caches could come to point to others. */
START_TEST(a_histogram_that_has_faded_out_counts_like_a_new_one)
{
	pfa_session *session = open_bytes(start((uint64_t)_i, STEPS), &specimen.session);
	const uint64_t flags = _i % 2 ? PFA_HISTOGRAM_CHILDREN_TOTALS : PFA_HISTOGRAM_CHILDREN;
	pfa_session *owner = _i < 2 ? session : NULL;
	pfa_histogram *fading = new_histogram(owner, NULL, flags), *fresh = new_histogram(owner, NULL, flags);
	const pfa_sample *sample;

	for (size_t i = 1; pfa_session_next_sample(session, &sample, &error) == PFA_OK; i++) {
		for (size_t k = 0; k < 2; k++) {
			if (owner)
				assert_ok(pfa_histogram_add(k ? fresh : fading, sample, &error));
			else
				add_as_own(k ? fresh : fading, sample);
		}
		if (i % 16 != 0)
			continue;
		ck_assert_uint_eq(digest_of_rows(fading, true), digest_of_rows(fresh, true));
		assert_ok(pfa_histogram_decay(fading, 0, &error));
		pfa_histogram_put(fresh);
		fresh = new_histogram(owner, NULL, flags);
		pfa_session_sweep(session);
	}
	pfa_session_put(session);
	pfa_histogram_put(fading);
	pfa_histogram_put(fresh);
	finish();
}
END_TEST

static double chance_of_change(pfa_histogram *before, pfa_histogram *after)
{
	pfa_diff *diff;

	assert_ok(pfa_diff_new(before, after, NULL, &diff, &error));

	const double chance = pfa_diff_total_change(diff, 0)->chance;

	pfa_diff_put(diff);
	pfa_histogram_put(before);
	pfa_histogram_put(after);
	return chance;
}

START_TEST(own_samples_are_as_noisy_as_recorded_ones)
{
	pfa_session *session = open_bytes(start(0, STEPS), &specimen.session);
	pfa_histogram *recorded[2], *own[2];
	const pfa_sample *sample;

	for (size_t side = 0; side < 2; side++) {
		recorded[side] = new_histogram(session, "comm", 0);
		own[side] = new_histogram(session, "comm", 0);
	}
	for (size_t i = 0; pfa_session_next_sample(session, &sample, &error) == PFA_OK;) {
		if (sample->event->index != 0)
			continue;
		add_as_own(own[i % 3 > 0], sample);
		assert_ok(pfa_histogram_add(recorded[i++ % 3 > 0], sample, &error));
	}
	pfa_session_put(session);

	const double right = chance_of_change(recorded[0], recorded[1]);

	ck_assert(right > 0 && right < 1);
	ck_assert_double_eq_tol(chance_of_change(own[0], own[1]) / right, 1, 1e-9);
	finish();
}
END_TEST

START_TEST(a_trace_can_be_cut_anywhere)
{
	static analyser *const analysers[] = {analyse_records, analyse_columns, analyse_own_stacks};
	const struct bytes *whole = start((uint64_t)_i, 18);
	struct findings findings = {0};

	/* With a step that is odd, cuts fall on every byte of a word, and each analyser has its turn. */
	for (size_t size = whole->count % 7; size <= whole->count; size += 7) {
		uint8_t *cut = memcpy(malloc(size + !size), whole->items, size);
		pfa_source *source;
		pfa_status status = pfa_source_open_memory(cut, size, NULL, &source, &error);

		if (status == PFA_OK)
			status = analysers[size % LENGTH_OF(analysers)](source, &specimen.session, &findings, &error);
		if (status != PFA_OK && (status != PFA_ERROR_FORMAT || size == whole->count))
			ck_abort_msg("cut at %zu: %s", size, error.message);
		pfa_source_put(source);
		free(cut);
	}
	ck_assert_uint_gt(findings.samples, 10);
	finish();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, names_are_those_of_their_time_and_kept_stacks_keep_them, 0, SEEDS);
	tcase_add_loop_test(tests, every_way_of_counting_gives_the_same_rows, 0, LENGTH_OF(choices));
	tcase_add_loop_test(tests, a_histogram_that_has_faded_out_counts_like_a_new_one, 0, 4);
	tcase_add_test(tests, own_samples_are_as_noisy_as_recorded_ones);
	tcase_add_loop_test(tests, a_trace_can_be_cut_anywhere, 0, 2);
}
