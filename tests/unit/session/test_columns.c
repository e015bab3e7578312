/* SPDX-License-Identifier: MIT */
#include "support/sessions.h"

#include <string.h>

enum { CAPACITY = 7, MOST_COLUMNS = 8 };

static struct recorder recorder;
static uint64_t cells[MOST_COLUMNS][CAPACITY];
static uint8_t known_cells[MOST_COLUMNS][CAPACITY];

static pfa_status pull(pfa_columns *columns, size_t *count)
{
	uint64_t *values[MOST_COLUMNS];
	uint8_t *known[MOST_COLUMNS];

	for (size_t i = 0; i < MOST_COLUMNS; i++) {
		values[i] = cells[i];
		known[i] = known_cells[i];
	}
	return pfa_columns_pull(columns, values, known, CAPACITY, count, &error);
}

static pfa_columns *columns_of(const struct bytes *bytes, const char *names, pfa_filter *filter)
{
	pfa_session *session = open_bytes(bytes, test_options());
	const pfa_columns_options options = {.size = sizeof options, .filter = filter};
	pfa_columns *columns;

	assert_ok(pfa_columns_new(session, names, &options, &columns, &error));
	pfa_session_put(session);
	return columns;
}

static const struct bytes *random_calls(int count)
{
	uint64_t seed = 3;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_exec(&recorder, 10, "app");
	add_functions(&recorder, 10, "main twin b twin");
	add_fork(&recorder, 10, 20, 20);
	add_comm(&recorder, 20, 20, "helper");
	for (int i = 0; i < count; i++)
		add_calls(&recorder, i % 3 ? 10 : 20,
			  format("0%d%d", (int)(next_random(&seed) % 4), (int)(next_random(&seed) % 6)),
			  1 + next_random(&seed) % 9);
	return as_file(&recorder);
}

static void assert_same_stack(pfa_stack *kept, const pfa_sample *sample)
{
	pfa_stack *lent;
	size_t kept_count, count;

	assert_ok(pfa_sample_stack(sample, &lent, &error));
	assert_ok(pfa_stack_resolve(kept, 0, &kept_count, &error));
	assert_ok(pfa_stack_resolve(lent, 0, &count, &error));
	ck_assert(kept_count == count && pfa_stack_id(lent) != 0);
	for (size_t i = 0; i < count; i++)
		ck_assert_uint_eq(pfa_stack_frame(kept, i)->offset, pfa_stack_frame(lent, i)->offset);
}

START_TEST(columns_hold_what_single_pulls_give)
{
	const struct bytes *bytes = random_calls(500);
	pfa_session *single = open_bytes(bytes, test_options());
	pfa_columns *columns = columns_of(bytes, "time,period,pid,cpu,comm,symbol,stack", NULL);
	size_t count, total = 0;

	for (; pull(columns, &count) == PFA_OK; total += count) {
		for (size_t row = 0; row < count; row++) {
			const pfa_sample *sample = next_sample(single);
			const pfa_frame *frame;

			assert_ok(pfa_sample_frame(sample, 0, &frame, &error));
			ck_assert(cells[0][row] == sample->time && cells[1][row] == sample->period);
			ck_assert((int64_t)cells[2][row] == sample->pid && known_cells[2][row]);
			ck_assert(cells[3][row] == UINT64_MAX && !known_cells[3][row]);
			ck_assert_str_eq(pfa_columns_code_name(columns, 4, cells[4][row]), sample->comm);
			ck_assert_pstr_eq(pfa_columns_code_name(columns, 5, cells[5][row]),
					  pfa_symbol_name(frame->symbol));
			assert_same_stack(pfa_columns_code_stack(columns, 6, cells[6][row]), sample);
		}
		if (_i)
			pfa_columns_reset(columns);
	}
	assert_status(pull(columns, &count), PFA_END);
	ck_assert_uint_eq(total, 500);
	/* Two functions have one name, and so one code. */
	ck_assert_uint_eq(pfa_columns_code_count(columns, 5), _i ? 0 : 3);
	ck_assert_uint_eq(pfa_columns_code_count(columns, 6), _i ? 0 : pfa_session_statistics(single)->stack_count);
	pfa_columns_put(columns);
	close_session(single, &recorder);
}
END_TEST

START_TEST(a_filter_leaves_rows_out)
{
	pfa_filter *filter;
	size_t count, total = 0;

	assert_ok(pfa_filter_new(&filter, &error));
	assert_ok(pfa_filter_add(filter, "comm", "helper", &error));

	pfa_columns *columns = columns_of(random_calls(30), "pid", filter);

	pfa_filter_put(filter);
	for (; pull(columns, &count) == PFA_OK; total += count)
		ck_assert(count > 0 ? cells[0][0] == 20 : total == 10);
	ck_assert_uint_eq(total, 10);
	pfa_columns_put(columns);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(fields_are_numbers_or_names_and_unknown_in_other_events)
{
	struct bytes raw = {0};
	size_t count;

	add_usual_event(&recorder, 0);
	add_tracepoint(&recorder, "shop:sale",
		       "\tfield:int change;\toffset:0;\tsize:4;\tsigned:1;\n"
		       "\tfield:char item[8];\toffset:4;\tsize:8;\tsigned:0;\n",
		       0);
	put_u32(&raw, UINT32_MAX);
	put_bytes(&raw, "pear\0\0\0", 8);
	add_hit(&recorder, 10, 0x1000);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 10, .raw = &raw});

	pfa_columns *columns =
		columns_of(_i ? as_pipe(&recorder) : as_file(&recorder), "fields.change,fields.item,event", NULL);

	assert_ok(pull(columns, &count));
	ck_assert(count == 2 && !known_cells[0][0] && !known_cells[1][0] && cells[1][0] == UINT64_MAX);
	ck_assert(known_cells[0][1] && (int64_t)cells[0][1] == -1);
	ck_assert(pfa_columns_kind(columns, 0) == PFA_COLUMN_SIGNED &&
		  pfa_columns_kind(columns, 1) == PFA_COLUMN_NAME && pfa_columns_kind(columns, 3) == PFA_COLUMN_NONE);
	ck_assert_str_eq(pfa_columns_code_name(columns, 1, cells[1][1]), "pear");
	ck_assert_str_eq(pfa_columns_code_name(columns, 2, cells[2][1]), "shop:sale");
	pfa_columns_put(columns);
	free(raw.items);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(what_was_readable_comes_before_the_failure)
{
	pfa_session *session;
	pfa_columns *columns;
	size_t count;

	random_calls(3);
	/* The last record claims to be shorter than its header. */
	add_round(&recorder);
	recorder.data.items[recorder.data.count - 2] = recorder.data.items[recorder.data.count - 1] = 0;
	session = open_bytes(as_pipe(&recorder), test_options());
	assert_status(pfa_columns_new(session, "time,simbol", NULL, &columns, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message, "no column 'simbol'; the columns are event, comm");
	assert_status(pfa_columns_new(session, "time",
				      &(pfa_columns_options){.size = sizeof(pfa_columns_options), .flags = 1}, &columns,
				      &error),
		      PFA_ERROR_ARGUMENT);
	assert_ok(pfa_columns_new(session, "time,pid", NULL, &columns, &error));
	ck_assert_uint_eq(pfa_columns_count(columns), 2);
	assert_ok(pull(columns, &count));
	ck_assert_uint_eq(count, 3);
	assert_status(pull(columns, &count), PFA_ERROR_FORMAT);
	pfa_columns_put(columns);
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, columns_hold_what_single_pulls_give, 0, 2);
	tcase_add_test(tests, a_filter_leaves_rows_out);
	tcase_add_loop_test(tests, fields_are_numbers_or_names_and_unknown_in_other_events, 0, 2);
	tcase_add_test(tests, what_was_readable_comes_before_the_failure);
}
