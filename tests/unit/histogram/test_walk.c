/* SPDX-License-Identifier: MIT */
/* Reading a histogram as (row, stack, weight), and the ways of filling one that keep no stacks. */
#include "support/sessions.h"

#include <string.h>

static struct recorder recorder;

static pfa_histogram *random_calls_by(const char *keys, uint64_t flags)
{
	/* Deep stacks are counted in another way than shallow ones. */
	static const char *const outer_calls[] = {"", "1111111111111111", "11111111121212121212", "11111111111111113"};
	uint64_t seed = 11;

	if (recorder.event_count == 0) {
		add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CPU);
		add_exec(&recorder, 10, "app");
		add_functions(&recorder, 10, "main a b c");
		add_fork(&recorder, 10, 20, 20);
		for (int i = 0; i < 400; i++) {
			recorder.cpu = (uint32_t)(next_random(&seed) % 3);
			if (i == 200)
				add_comm(&recorder, 10, 10, "renamed");
			add_calls(&recorder, i % 2 ? 10 : 20,
				  format("0%s%o", outer_calls[next_random(&seed) % 4],
					 (unsigned)(next_random(&seed) % 512) & 0333),
				  1 + next_random(&seed) % 5);
		}
	}

	pfa_session *session = open_bytes(as_file(&recorder), test_options());
	pfa_histogram *histogram = histogram_of(session, keys, flags);

	pfa_session_put(session);
	return histogram;
}

static const char *rows_as_text(pfa_histogram *histogram, bool with_children)
{
	const char *text = "";
	const pfa_key_value *value;
	const pfa_row *row;

	for (size_t i = 0; (row = pfa_histogram_row(histogram, 0, i)); i++) {
		for (size_t key = 0; (value = pfa_histogram_value(histogram, 0, i, key)); key++)
			text = format("%s%s,", text, value->text ? value->text : "?");
		text = format("%s%d/%d\n", text, (int)row->period, with_children ? (int)row->children_period : 0);
	}
	pfa_histogram_put(histogram);
	return text;
}

static const char *const key_lists[] = {"comm,symbol", "cpu,dso", "tid,address", "cpu"};

START_TEST(children_totals_are_those_that_stacks_give)
{
	const char *expected = rows_as_text(random_calls_by(key_lists[_i], PFA_HISTOGRAM_CHILDREN), true);

	ck_assert(strcmp(rows_as_text(random_calls_by(key_lists[_i], PFA_HISTOGRAM_CHILDREN_TOTALS), true), expected) ==
		  0);
	recorder_exit(&recorder);
}
END_TEST

/* Neighbours share their outer frames, and the same functions recur among the inner ones. */
START_TEST(deep_stacks_that_change_a_little_have_the_same_totals)
{
	char calls[15] = "";
	uint64_t seed = 5;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "a b c d e f g h i j");
	for (size_t i = 0, depth = 0; i < 400; i++) {
		const size_t returns = random_below(&seed, i % 10 ? 4 : sizeof calls);

		depth -= MIN(depth, returns);
		do
			calls[depth++] = (char)('0' + next_random(&seed) % 10);
		while (depth < sizeof calls - 2 && next_random(&seed) % 4);
		calls[depth--] = 0;
		add_calls(&recorder, 10, calls, 1 + next_random(&seed) % 5);
	}

	const char *expected = rows_as_text(random_calls_by("symbol", PFA_HISTOGRAM_CHILDREN), true);

	ck_assert_str_eq(rows_as_text(random_calls_by("symbol", PFA_HISTOGRAM_CHILDREN_TOTALS), true), expected);
	recorder_exit(&recorder);
}
END_TEST

/* The CPU changes from sample to sample, while the thread and the stack stay the same. */
START_TEST(equal_stacks_stay_apart_where_any_key_differs)
{
	const char *expected = rows_as_text(random_calls_by(key_lists[_i], 0), false);

	ck_assert(strcmp(rows_as_text(random_calls_by(key_lists[_i], PFA_HISTOGRAM_STACKS), false), expected) == 0);
	ck_assert(strcmp(rows_as_text(random_calls_by(key_lists[_i], PFA_HISTOGRAM_FRAME_ADDRESSES), false),
			 expected) == 0);
	assert_contains(expected, _i == 0 ? "\nrenamed," : _i == 2 ? "\n20," : "2,");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(the_stacks_of_a_row_add_up_to_it_and_start_in_its_function)
{
	pfa_histogram *histogram = random_calls_by("symbol", _i ? PFA_HISTOGRAM_STACKS : 0);
	const pfa_counted_stack *stack;
	uint64_t periods[4] = {0};
	size_t count;

	for (size_t i = 0; (stack = pfa_histogram_stack(histogram, 0, i)); i++) {
		periods[stack->row] += stack->period;
		ck_assert(_i ? stack->site_count >= 2 : stack->site_count == 0);
		if (stack->site_count == 0)
			continue;
		assert_ok(pfa_histogram_resolve_site(histogram, stack->sites[0], 0, &count, &error));
		ck_assert_ptr_eq(pfa_histogram_frame(histogram, 0)->symbol,
				 pfa_histogram_row(histogram, 0, (size_t)stack->row)->symbol);
		assert_ok(
			pfa_histogram_resolve_site(histogram, stack->sites[stack->site_count - 1], 0, &count, &error));
		ck_assert_str_eq(pfa_symbol_name(pfa_histogram_frame(histogram, 0)->symbol), "main");
	}
	for (size_t row = 0; row < LENGTH_OF(periods); row++)
		ck_assert_uint_eq(periods[row], pfa_histogram_row(histogram, 0, row)->period);
	assert_status(
		pfa_histogram_resolve_site(histogram, (uint32_t)pfa_histogram_site_count(histogram), 0, &count, &error),
		PFA_ERROR_ARGUMENT);
	pfa_histogram_put(histogram);
	recorder_exit(&recorder);
}
END_TEST

static pfa_status discard(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)user, (void)bytes, (void)size, (void)failure;
	return PFA_OK;
}

enum way_to_count { BY_SAMPLE, BY_MERGE, BY_OWN_SAMPLE, WAYS_TO_COUNT };

static void count_again(pfa_histogram *histogram, pfa_session *session, enum way_to_count way)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = pfa_histogram_flags(histogram)};
	pfa_histogram *other;

	if (way == BY_OWN_SAMPLE) {
		assert_ok(pfa_histogram_add_own(
			histogram, &(pfa_own_sample){.size = sizeof(pfa_own_sample), .period = 5, .event = "cpu-clock"},
			&error));
		return;
	}
	assert_ok(pfa_histogram_new(session, "symbol", &options, &other, &error));
	assert_ok(pfa_histogram_add(way == BY_MERGE ? other : histogram, next_sample(session), &error));
	if (way == BY_MERGE)
		assert_ok(pfa_histogram_merge(histogram, other, &error));
	pfa_histogram_put(other);
}

START_TEST(counting_after_an_export_finds_the_same_stacks_and_shows_after_the_next_sort)
{
	const enum way_to_count way = (enum way_to_count)(_i % WAYS_TO_COUNT);
	const pfa_histogram_options options = {.size = sizeof options,
					       .flags = _i < WAYS_TO_COUNT ? PFA_HISTOGRAM_STACKS
									   : PFA_HISTOGRAM_FRAME_ADDRESSES};
	pfa_histogram *histogram;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "main a");
	for (size_t i = 0; i < 3; i++)
		add_sample(&recorder,
			   (struct test_sample){
				   .pid = 10, .ip = FUNCTION(1), .period = 5, CHAIN(FUNCTION(1), FUNCTION(0) + 1)});

	pfa_session *session = open_bytes(as_file(&recorder), test_options());

	assert_ok(pfa_histogram_new(session, "symbol", &options, &histogram, &error));
	count_again(histogram, session, way);
	for (uint64_t round = 1; round < 3; round++) {
		assert_ok(pfa_histogram_export(histogram, PFA_EXPORT_FOLDED, NULL, discard, NULL, &error));
		count_again(histogram, session, way);
		ck_assert_uint_eq(pfa_histogram_table(histogram, 0)->stack_count, 1);
		ck_assert_uint_eq(pfa_histogram_stack(histogram, 0, 0)->period, 5 * round);
	}
	pfa_histogram_put(histogram);
	close_session(session, &recorder);
}
END_TEST

START_TEST(adding_for_a_time_stops_early_and_loses_nothing)
{
	pfa_histogram *histogram = random_calls_by("comm", 0);
	pfa_session *session = open_bytes(as_file(&recorder), test_options());
	pfa_status status;
	int calls = 0;

	pfa_histogram_put(histogram);
	assert_ok(pfa_histogram_new(session, "comm", NULL, &histogram, &error));
	while ((status = pfa_histogram_add_for(histogram, session, 0, &error)) == PFA_AGAIN)
		calls++;
	ck_assert(status == PFA_END && calls > 1);
	assert_ok(pfa_histogram_sort(histogram, &error));
	ck_assert_uint_eq(pfa_histogram_table(histogram, 0)->samples, 400);
	pfa_histogram_put(histogram);
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, counting_after_an_export_finds_the_same_stacks_and_shows_after_the_next_sort, 0,
			    2 * WAYS_TO_COUNT);
	tcase_add_test(tests, deep_stacks_that_change_a_little_have_the_same_totals);
	tcase_add_loop_test(tests, children_totals_are_those_that_stacks_give, 0, LENGTH_OF(key_lists));
	tcase_add_loop_test(tests, equal_stacks_stay_apart_where_any_key_differs, 0, LENGTH_OF(key_lists));
	tcase_add_loop_test(tests, the_stacks_of_a_row_add_up_to_it_and_start_in_its_function, 0, 2);
	tcase_add_test(tests, adding_for_a_time_stops_early_and_loses_nothing);
}
