/* SPDX-License-Identifier: MIT */
/* Views of a histogram, and the kinds of call tree that reports draw under their lines. */
#include "support/sessions.h"

#include <string.h>

static struct recorder recorder;

/* Two events. The second never hits `a`, and alone hits `d`. */
static pfa_histogram *count_calls(const char *keys, uint64_t flags)
{
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_usual_event(&recorder, 0);
	add_exec(&recorder, 10, "app");
	add_functions(&recorder, 10, "main a b c d");
	add_fork(&recorder, 10, 20, 20);
	add_comm(&recorder, 20, 20, "helper");
	add_calls(&recorder, 10, "01", 30);
	add_calls(&recorder, 10, "012", 5);
	add_calls(&recorder, 10, "012", 5);
	add_calls(&recorder, 10, "02", 4);
	add_calls(&recorder, 20, "03", 35);
	add_calls(&recorder, 20, "032", 21);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 10, .ip = FUNCTION(4), .period = 7});
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 20, .ip = FUNCTION(2), .period = 2});
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 20, .ip = FUNCTION(9), .period = 1});

	pfa_session *session = open_bytes(as_file(&recorder), test_options());
	pfa_histogram *histogram = histogram_of(session, keys, flags);

	close_session(session, &recorder);
	return histogram;
}

/* For each line a dot for each level, its value of that level's key, and its period in each table. */
static const char *lines_of(pfa_histogram *histogram, pfa_view_options options)
{
	const pfa_report_line *line;
	const char *text = "";
	pfa_view *view;

	options.size = sizeof options;
	assert_ok(pfa_view_new(histogram, &options, &view, &error));
	ck_assert_uint_eq(pfa_view_table_count(view), options.table_count ? options.table_count : 1);
	for (size_t i = 0; i < pfa_view_line_count(view); i++) {
		line = pfa_view_line(view, i, 0);

		const char *value = pfa_histogram_value(histogram, line->table, line->row, line->depth)->text;

		text = format("%s%.*s%s", text, (int)line->depth, "...", value ? value : "?");
		for (size_t table = 0; (line = pfa_view_line(view, i, table)); table++)
			text = format("%s=%d", text, (int)line->period);
		text = format("%s ", text);
	}
	ck_assert_ptr_null(pfa_view_line(view, pfa_view_line_count(view), 0));
	pfa_view_put(pfa_view_get(view));
	pfa_view_put(view);
	return text;
}

#define LINES(...) lines_of(histogram, (pfa_view_options){__VA_ARGS__})

START_TEST(lines_come_in_the_order_asked_for)
{
	pfa_histogram *histogram = count_calls("symbol,comm", 0);

	ck_assert_str_eq(LINES(0), "c=35 a=30 b=21 b=14 ");
	ck_assert_str_eq(LINES(.order = "symbol"), "a=30 b=21 b=14 c=35 ");
	ck_assert_str_eq(LINES(.order = "comm,overhead"), "a=30 b=14 c=35 b=21 ");
	ck_assert_str_eq(LINES(.order = "sample"), "b=14 c=35 a=30 b=21 ");
	ck_assert_str_eq(LINES(.order = "symbol", .min_percent = 21), "a=30 b=21 c=35 ");
	ck_assert_str_eq(LINES(.symbol_part = "b"), "b=21 b=14 ");
	ck_assert_str_eq(LINES(.first_table = 1), "d=7 b=2 ?=1 ");
	ck_assert_str_eq(LINES(.first_table = 1, .symbol_part = ""), "d=7 b=2 ");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(events_share_the_lines_of_equal_keys)
{
	pfa_histogram *histogram = count_calls("symbol,comm", 0);

	ck_assert_str_eq(LINES(.table_count = 2), "c=35=0 a=30=0 b=21=2 b=14=0 d=0=7 ?=0=1 ");
	ck_assert_str_eq(LINES(.table_count = 2, .main_table = 1, .min_percent = 15), "d=0=7 b=21=2 ");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(a_hierarchy_sums_each_level)
{
	pfa_histogram *histogram = count_calls("comm,symbol", _i == 0 ? 0 : PFA_HISTOGRAM_CHILDREN);

	ck_assert_str_eq(LINES(.flags = PFA_VIEW_HIERARCHY), "helper=56 .c=35 .b=21 app=44 .a=30 .b=14 ");
	ck_assert_str_eq(LINES(.flags = PFA_VIEW_HIERARCHY, .min_percent = 32), "helper=56 .c=35 app=44 ");
	ck_assert_str_eq(LINES(.flags = PFA_VIEW_HIERARCHY, .order = "symbol"),
			 "helper=56 .b=21 .c=35 app=44 .a=30 .b=14 ");
	ck_assert_str_eq(LINES(.flags = PFA_VIEW_HIERARCHY, .table_count = 2),
			 "helper=56=3 .c=35=0 .b=21=2 .?=0=1 app=44=7 .a=30=0 .b=14=0 .d=0=7 ");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(children_order_and_limit_the_lines)
{
	pfa_histogram *histogram = count_calls("symbol", PFA_HISTOGRAM_CHILDREN_TOTALS);

	ck_assert_str_eq(LINES(.min_percent = 40), "main=0 c=35 a=30 ");
	ck_assert_str_eq(LINES(.order = "overhead"), "c=35 b=35 a=30 main=0 ");
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(a_view_of_what_is_not_there_is_refused)
{
	const pfa_view_options cases[] = {
		{.first_table = 2},	     {.first_table = 1, .table_count = 2},
		{.table_count = UINT64_MAX}, {.main_table = 1},
		{.order = "comm"},	     {.flags = 2},
	};
	pfa_histogram *histogram = count_calls("symbol", 0);
	pfa_view *view;

	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		pfa_view_options options = cases[i];

		options.size = sizeof options;
		assert_status(pfa_view_new(histogram, &options, &view, &error), PFA_ERROR_ARGUMENT);
		ck_assert_ptr_null(view);
	}
	assert_status(pfa_view_new(NULL, NULL, &view, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_view_new(histogram, NULL, &view, &error));
	pfa_histogram_put(histogram);
	ck_assert_uint_eq(pfa_view_line(view, 0, 0)->period, 35);
	pfa_view_put(view);
}
END_TEST

/* "DEPTH NAME=PERIOD/OWN" for each node of the tree of a function's row. */
static const char *tree_of(pfa_histogram *histogram, const char *function, uint32_t kind, uint64_t least)
{
	const char *text = "";
	size_t row = 0, count;

	while (strcmp(pfa_histogram_value(histogram, 0, row, 0)->text, function) != 0)
		row++;
	assert_ok(pfa_histogram_tree(histogram, 0, row, kind, least, &count, &error));
	for (size_t i = 0; i < count; i++) {
		const pfa_tree_node *node = pfa_histogram_tree_node(histogram, i);

		text = format("%s%u%s=%d/%d ", text, node->depth, pfa_symbol_name(node->symbol), (int)node->period,
			      (int)node->own_period);
	}
	return text;
}

START_TEST(a_tree_tells_where_paths_end_and_can_start_at_the_root)
{
	pfa_histogram *histogram = count_calls("symbol", PFA_HISTOGRAM_CHILDREN);
	size_t count;

	ck_assert_str_eq(tree_of(histogram, "b", PFA_TREE_SELF_PATHS, 0),
			 "0main=35/0 1c=21/0 2b=21/21 1a=10/0 2b=10/10 1b=4/4 ");
	/* What is too light to show does not pass for its caller's own. */
	ck_assert_str_eq(tree_of(histogram, "main", PFA_TREE_CALLEES, 25), "0main=100/0 1c=56/35 1a=40/30 ");
	ck_assert_str_eq(tree_of(histogram, "a", PFA_TREE_SELF_CALLERS, 0), "0a=30/0 1main=30/30 ");
	assert_status(pfa_histogram_tree(histogram, 0, 0, PFA_TREE_BY_LINE, 0, &count, &error), PFA_ERROR_ARGUMENT);
	pfa_histogram_put(histogram);
}
END_TEST

START_TEST(a_tree_can_tell_call_sites_apart)
{
	size_t count;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "main leaf");
	for (uint64_t site = 1; site <= 2; site++)
		add_sample(&recorder,
			   (struct test_sample){.pid = 10,
						.ip = FUNCTION(1),
						.period = site,
						CHAIN(PERF_CONTEXT_USER, FUNCTION(1), FUNCTION(0) + 8 * site)});

	pfa_session *session = open_bytes(as_file(&recorder), test_options());
	pfa_histogram *histogram = histogram_of(session, "symbol", PFA_HISTOGRAM_FRAME_ADDRESSES);

	ck_assert_str_eq(tree_of(histogram, "leaf", PFA_TREE_CALLERS | PFA_TREE_BY_ADDRESS, 0),
			 "0leaf=3/0 1main=2/2 1main=1/1 ");
	ck_assert_uint_eq(pfa_histogram_tree_node(histogram, 1)->elf_address -
				  pfa_histogram_tree_node(histogram, 2)->elf_address,
			  8);
	ck_assert_str_eq(tree_of(histogram, "leaf", PFA_TREE_CALLERS, 0), "0leaf=3/0 1main=3/3 ");
	assert_status(pfa_histogram_tree(histogram, 0, 0, PFA_TREE_BY_LINE | PFA_TREE_BY_ADDRESS, 0, &count, &error),
		      PFA_ERROR_ARGUMENT);
	pfa_histogram_put(histogram);
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, lines_come_in_the_order_asked_for);
	tcase_add_test(tests, events_share_the_lines_of_equal_keys);
	tcase_add_loop_test(tests, a_hierarchy_sums_each_level, 0, 2);
	tcase_add_test(tests, children_order_and_limit_the_lines);
	tcase_add_test(tests, a_view_of_what_is_not_there_is_refused);
	tcase_add_test(tests, a_tree_tells_where_paths_end_and_can_start_at_the_root);
	tcase_add_test(tests, a_tree_can_tell_call_sites_apart);
}
