/* SPDX-License-Identifier: MIT */
/* The rules that all handles and caller-allocated structs share. */
#include "support/analysis.h"
#include "support/sessions.h"
#include "support/specimen.h"

#include <string.h>
#include <unistd.h>

enum kind {
	SOURCE,
	SESSION,
	CONTEXT,
	THREAD,
	MAPS,
	MAP,
	DSO,
	SYMBOL,
	STACK,
	HISTOGRAM,
	ANNOTATION,
	STITCHER,
	UNWINDER,
	COLUMNS,
	MACHINE,
	TIMELINE,
	VIEW,
	DIFF,
	FILTER,
	KINDS
};

struct held {
	pfa_source *source;
	pfa_session *session;
	pfa_context *context;
	pfa_thread *thread;
	pfa_maps *maps;
	pfa_map *map;
	pfa_dso *dso;
	pfa_symbol *symbol;
	pfa_stack *stack;
	pfa_histogram *histogram;
	pfa_annotation *annotation;
	pfa_stitcher *stitcher;
	pfa_unwinder *unwinder;
	pfa_columns *columns;
	pfa_machine *machine;
	pfa_timeline *timeline;
	pfa_view *view;
	pfa_diff *diff;
	pfa_filter *filter;
};

#define PUT_IF(which, type)                                                                                            \
	if (kind == (which)) {                                                                                         \
		pfa_##type##_put(pfa_##type##_get(held->type));                                                        \
		pfa_##type##_put(held->type);                                                                          \
		held->type = NULL;                                                                                     \
	}

static void put(struct held *held, enum kind kind)
{
	PUT_IF(SOURCE, source)
	PUT_IF(SESSION, session)
	PUT_IF(CONTEXT, context)
	PUT_IF(THREAD, thread)
	PUT_IF(MAPS, maps)
	PUT_IF(MAP, map)
	PUT_IF(DSO, dso)
	PUT_IF(SYMBOL, symbol)
	PUT_IF(STACK, stack)
	PUT_IF(HISTOGRAM, histogram)
	PUT_IF(ANNOTATION, annotation)
	PUT_IF(STITCHER, stitcher)
	PUT_IF(UNWINDER, unwinder)
	PUT_IF(COLUMNS, columns)
	PUT_IF(MACHINE, machine)
	PUT_IF(TIMELINE, timeline)
	PUT_IF(VIEW, view)
	PUT_IF(DIFF, diff)
	PUT_IF(FILTER, filter)
}

static pfa_status discard(void *user UNUSED, const uint8_t *bytes UNUSED, size_t size UNUSED, pfa_error *failure UNUSED)
{
	return PFA_OK;
}

/* Uses each handle in a way that reaches what it refers to. A NULL one must be refused or ignored. */
static void use(const struct held *held)
{
	const pfa_ring_sample ring = {
		sizeof ring, 1, 1, SPECIMEN_BASE, 0, (const uint64_t[]){SPECIMEN_BASE + 0x300, 0, 0}, 1, 4};
	const uint64_t offset = 0x300;
	struct findings findings = {0};
	pfa_stack *stitched, *followed;
	pfa_maps *running;
	uint64_t code;
	size_t count;

	ck_assert_int_eq(pfa_source_name(held->source) != NULL, held->source != NULL);
	ck_assert_int_eq(pfa_session_statistics(held->session) != NULL, held->session != NULL);
	ck_assert_int_eq(pfa_maps_count(pfa_thread_maps(held->thread)) > 0, held->thread != NULL);
	ck_assert_int_eq(pfa_dso_path(pfa_map_dso(held->map)) != NULL, held->map != NULL);
	ck_assert_int_eq(pfa_dso_path(pfa_symbol_dso(held->symbol)) != NULL, held->symbol != NULL);
	ck_assert_int_eq(pfa_dso_resolve(held->dso, &offset, 1, PFA_RESOLVE_LINES, &count, NULL) == PFA_OK,
			 held->dso != NULL);
	ck_assert_int_eq(note_stack(&findings, held->stack, NULL) == PFA_OK, held->stack != NULL);
	ck_assert_int_eq(pfa_histogram_sort(held->histogram, NULL) == PFA_OK, held->histogram != NULL);
	ck_assert_int_eq(pfa_annotation_sort(held->annotation, 0, &count, NULL) == PFA_OK, held->annotation != NULL);
	ck_assert_int_eq(pfa_stitcher_stitch(held->stitcher, held->maps, &ring, &stitched, NULL) == PFA_OK,
			 held->stitcher && held->maps);
	ck_assert_int_eq(pfa_unwinder_follow(held->unwinder, held->maps, NULL, ring.entries, 1, 0, &followed, NULL) ==
				 PFA_OK,
			 held->unwinder != NULL);
	ck_assert_int_eq(pfa_histogram_add_own(held->histogram,
					       &(pfa_own_sample){.size = sizeof(pfa_own_sample), .stack = followed},
					       NULL) == PFA_OK,
			 held->histogram != NULL);
	ck_assert_int_eq(pfa_columns_pull(held->columns, (uint64_t *[]){&code}, NULL, 1, &count, NULL) >= PFA_OK,
			 held->columns != NULL);
	ck_assert_int_eq(note_stack(&findings, pfa_columns_code_stack(held->columns, 0, 0), NULL) == PFA_OK,
			 held->columns != NULL);
	ck_assert_int_eq(pfa_timeline_export(held->timeline, PFA_EXPORT_FIREFOX, NULL, discard, NULL, NULL) == PFA_OK,
			 held->timeline != NULL);
	ck_assert_int_eq(pfa_view_line(held->view, 0, 0) != NULL, held->view != NULL);
	ck_assert_int_eq(pfa_diff_export(held->diff, PFA_EXPORT_FOLDED, NULL, discard, NULL, NULL) == PFA_OK,
			 held->diff != NULL);
	ck_assert_int_eq(pfa_machine_open_maps(held->machine, getpid(), NULL, &running, NULL) == PFA_OK,
			 held->machine != NULL);
	pfa_maps_put(running);
	pfa_session_sweep(held->session);
}

static void take_all(struct held *held, const struct bytes *file, const pfa_session_options *options, uint64_t skipped)
{
	const pfa_histogram_options children = {.size = sizeof children,
						.flags = PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_INLINES};
	pfa_location location;

	assert_ok(pfa_source_open_memory(file->items, file->count, NULL, &held->source, &error));
	assert_ok(pfa_session_new(held->source, options, &held->session, &error));
	held->context = pfa_context_get(pfa_session_context(held->session));
	assert_ok(pfa_histogram_new(held->session, "comm,symbol,srcline", &children, &held->histogram, &error));
	assert_ok(pfa_annotation_new(held->session, NULL, &held->annotation, &error));
	assert_ok(pfa_stitcher_new(held->context, NULL, &held->stitcher, &error));
	assert_ok(pfa_unwinder_new(held->context, &held->unwinder, &error));
	assert_ok(pfa_filter_new(&held->filter, &error));
	assert_ok(pfa_columns_new(held->session, "stack",
				  &(pfa_columns_options){.size = sizeof(pfa_columns_options), .filter = held->filter},
				  &held->columns, &error));
	assert_ok(pfa_machine_new(held->context, &held->machine, &error));
	assert_ok(pfa_timeline_new(held->session, NULL, &held->timeline, &error));
	pfa_location_init(&location, sizeof location);
	for (uint64_t i = 0; !held->stack; i++) {
		const pfa_sample *sample = next_sample(held->session);

		assert_ok(pfa_histogram_add(held->histogram, sample, &error));
		assert_ok(pfa_annotation_add(held->annotation, sample, &error));
		assert_ok(pfa_timeline_add(held->timeline, sample, &error));
		assert_ok(pfa_sample_locate(sample, &location, &error));
		if (i >= skipped && location.symbol) {
			assert_ok(pfa_sample_stack(sample, &held->stack, &error));
			held->thread = pfa_thread_get(sample->thread);
		}
	}
	pfa_stack_get(held->stack);
	held->maps = pfa_maps_get(location.maps);
	held->map = pfa_map_get(location.map);
	held->dso = pfa_dso_get(location.dso);
	held->symbol = pfa_symbol_get(location.symbol);
	pfa_location_exit(&location);
	assert_ok(pfa_diff_new(held->histogram, held->histogram,
			       &(pfa_diff_options){sizeof(pfa_diff_options), PFA_DIFF_STACKS}, &held->diff, &error));
	assert_ok(pfa_view_new(held->histogram, NULL, &held->view, &error));
}

START_TEST(handles_can_be_put_in_any_order)
{
	struct recorder recorder = {0};
	struct specimen specimen;
	uint64_t seed = 11;

	specimen_init(&specimen);
	record_specimen(&recorder);

	const struct bytes *file = as_file(&recorder);

	for (int round = 0; round < 60; round++) {
		struct held held = {0};

		take_all(&held, file, &specimen.session, next_random(&seed) % 25);
		while (memcmp(&held, &(struct held){0}, sizeof held) != 0) {
			put(&held, (enum kind)(next_random(&seed) % KINDS));
			if (next_random(&seed) % 4 == 0)
				use(&held);
		}
		ck_assert_int_le(pfa_leak_report(NULL, 0), 0);
	}
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(options_can_be_smaller_or_larger_than_the_librarys)
{
	struct {
		pfa_histogram_options known;
		uint64_t later;
	} larger = {{.size = sizeof larger, .flags = PFA_HISTOGRAM_STACKS}, 0};
	/* On the heap, so that a read past it is caught. */
	uint64_t *smaller = malloc(2 * sizeof *smaller);
	pfa_histogram *first, *second;

	ck_assert_ptr_nonnull(smaller);
	smaller[0] = 2 * sizeof *smaller;
	smaller[1] = PFA_HISTOGRAM_STACKS;
	assert_ok(pfa_histogram_new(NULL, NULL, (const pfa_histogram_options *)smaller, &first, &error));
	assert_ok(pfa_histogram_new(NULL, NULL, &larger.known, &second, &error));
	assert_ok(pfa_histogram_merge(first, second, &error));
	pfa_histogram_put(first);
	pfa_histogram_put(second);
	free(smaller);

	larger.later = 1;
	assert_status(pfa_histogram_new(NULL, NULL, &larger.known, &first, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message,
			format("a field at byte %zu", sizeof larger.known + (HOST_IS_BIG_ENDIAN ? 7 : 0)));
	assert_status(pfa_histogram_new(NULL, NULL, &(pfa_histogram_options){0}, &first, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message, "set it to sizeof(pfa_histogram_options)");
	larger.later = 0;
	larger.known.flags = UINT64_C(1) << 50;
	assert_status(pfa_histogram_new(NULL, NULL, &larger.known, &first, &error), PFA_ERROR_ARGUMENT);
	ck_assert_ptr_null(first);
}
END_TEST

START_TEST(nothing_is_written_past_a_callers_struct)
{
	pfa_error brief = {.size = offsetof(pfa_error, message) + 8}, unsized = {0};
	struct {
		pfa_location known;
		uint64_t later, beyond;
	} larger = {.later = 1, .beyond = 2};
	pfa_source *source;

	brief.message[8] = '!';
	assert_status(pfa_source_open_file("absent-file", NULL, &source, &brief), PFA_ERROR_NOT_FOUND);
	assert_status(pfa_source_open_file("absent-file", NULL, &source, &unsized), PFA_ERROR_NOT_FOUND);
	ck_assert(strcmp(brief.message, "absent-") == 0 && brief.message[8] == '!' && unsized.code == 0);
	pfa_location_init(&larger.known, sizeof larger - sizeof larger.beyond);
	pfa_location_exit(&larger.known);
	ck_assert(larger.later == 0 && larger.beyond == 2);
}
END_TEST

START_TEST(handles_of_two_sessions_do_not_mix)
{
	struct recorder recorder = {0};
	pfa_session *first, *second;
	pfa_histogram *histogram;
	pfa_source *source;

	record_specimen(&recorder);

	const struct bytes *file = as_file(&recorder);

	assert_ok(pfa_source_open_memory(file->items, file->count, NULL, &source, &error));
	assert_ok(pfa_session_new(source, NULL, &first, &error));
	assert_status(pfa_session_new(source, NULL, &second, &error), PFA_ERROR_ARGUMENT);
	pfa_source_put(source);
	second = open_bytes(file, NULL);
	assert_ok(pfa_histogram_new(first, NULL, NULL, &histogram, &error));
	assert_status(pfa_histogram_add(histogram, next_sample(second), &error), PFA_ERROR_ARGUMENT);
	pfa_histogram_put(histogram);
	pfa_session_put(first);
	close_session(second, &recorder);
}
END_TEST

START_TEST(every_status_has_a_text)
{
	for (pfa_status status = PFA_ERROR_NOT_FOUND; status <= PFA_AGAIN; status++)
		ck_assert_str_ne(pfa_status_text(status), pfa_status_text(status + 1));
	ck_assert_str_eq(pfa_status_text(-99), "unknown status");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, handles_can_be_put_in_any_order);
	tcase_add_test(tests, options_can_be_smaller_or_larger_than_the_librarys);
	tcase_add_test(tests, nothing_is_written_past_a_callers_struct);
	tcase_add_test(tests, handles_of_two_sessions_do_not_mix);
	tcase_add_test(tests, every_status_has_a_text);
}
