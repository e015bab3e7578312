/* SPDX-License-Identifier: MIT */
#include "support/trace_analysis.h"

#include "base/compiler.h"

enum { MOST_RECORDS = 2000, ALL_DETAIL = PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES };

static pfa_status note_bytes(void *findings, const uint8_t *bytes, size_t size, pfa_error *error UNUSED)
{
	for (size_t i = 0; i < size; i++)
		note_number(findings, bytes[i]);
	return PFA_OK;
}

/* For exports that have the date of the file. */
static pfa_status note_size(void *findings, const uint8_t *bytes UNUSED, size_t size, pfa_error *error UNUSED)
{
	note_number(findings, size > 0);
	return PFA_OK;
}

static pfa_status note_fields(struct findings *findings, const pfa_sample *sample, pfa_error *error)
{
	const pfa_field *field;
	const char *text;

	for (size_t i = 0; (field = pfa_event_field(sample->event, i)); i++) {
		/* A field that lies outside its sample concerns no other. */
		if (pfa_sample_field_text(sample, field, &text, error) == PFA_ERROR_MEMORY)
			return PFA_ERROR_MEMORY;
		note_text(findings, text);
	}
	return PFA_OK;
}

static void note_record(struct findings *findings, const pfa_environment *environment, const pfa_record *record)
{
	note_number(findings, record->type + record->time + (uint32_t)record->tid);
	note_text(findings, pfa_thread_comm(record->thread));
	note_text(findings, record->comm ? record->comm->name : NULL);
	note_text(findings, record->map ? record->map->path : NULL);
	note_text(findings, record->ksymbol ? record->ksymbol->name : NULL);
	note_text(findings, record->cgroup ? pfa_environment_cgroup_path(environment, record->cgroup->id) : NULL);
}

static pfa_status note_view(struct findings *findings, pfa_histogram *histogram, uint64_t flags, pfa_error *error)
{
	const pfa_view_options options = {.size = sizeof options,
					  .flags = flags,
					  .table_count = MIN(pfa_histogram_table_count(histogram), 8),
					  .order = "symbol,overhead"};
	const pfa_report_line *line;
	pfa_view *view;
	const pfa_status status = pfa_view_new(histogram, &options, &view, error);

	for (size_t i = 0; (line = pfa_view_line(view, i, 0)); i++) {
		const pfa_key_value *value = pfa_histogram_value(histogram, line->table, line->row, line->depth);

		note_number(findings, line->period + 3 * line->children_period);
		note_text(findings, value ? value->text : NULL);
	}
	pfa_view_put(view);
	return status;
}

static pfa_status note_sites(struct findings *findings, pfa_histogram *histogram, pfa_error *error)
{
	const pfa_counted_stack *stack;
	pfa_status status = PFA_OK;
	size_t count;

	for (size_t i = 0; (stack = pfa_histogram_stack(histogram, 0, i)); i++)
		note_number(findings, stack->period + (stack->site_count > 0 ? stack->sites[0] : 0));
	for (uint32_t site = 0; status == PFA_OK && site < pfa_histogram_site_count(histogram); site++) {
		status = pfa_histogram_resolve_site(histogram, site, ALL_DETAIL, &count, error);
		for (size_t i = 0; status == PFA_OK && i < count; i++)
			note_frame(findings, pfa_histogram_frame(histogram, i));
	}
	return status;
}

static pfa_status note_stacks(struct findings *findings, pfa_histogram *histogram, pfa_error *error)
{
	const pfa_export_options options = {
		.size = sizeof options, .label_count = 1, .labels = (const char *const[]){"host", "a"}};
	pfa_status status = note_sites(findings, histogram, error);
	size_t nodes = 0;

	if (status == PFA_OK && pfa_histogram_row(histogram, 0, 0))
		status = pfa_histogram_tree(histogram, 0, 0, PFA_TREE_SELF_PATHS | PFA_TREE_BY_LINE, 0, &nodes, error);
	note_number(findings, nodes);
	if (status == PFA_OK && (pfa_features() & PFA_FEATURE_ZLIB))
		status = pfa_histogram_export(histogram, PFA_EXPORT_PPROF, &options, note_bytes, findings, error);
	return status;
}

static pfa_status note_histogram(struct findings *findings, pfa_histogram *histogram, pfa_error *error)
{
	pfa_status status = pfa_histogram_sort(histogram, error);

	if (status != PFA_OK || pfa_histogram_table_count(histogram) == 0)
		return status;
	if ((status = note_view(findings, histogram, 0, error)) == PFA_OK)
		status = note_view(findings, histogram, PFA_VIEW_HIERARCHY, error);
	if (status == PFA_OK && (pfa_histogram_flags(histogram) & PFA_HISTOGRAM_FRAME_ADDRESSES))
		status = note_stacks(findings, histogram, error);
	return status == PFA_OK ? pfa_histogram_decay(histogram, 0.5, error) : status;
}

struct record_users {
	pfa_session *session;
	pfa_filter *filter;
	pfa_histogram *by_field, *filtered;
	pfa_timeline *timeline;
};

static pfa_status prepare_users(struct record_users *users, pfa_error *error)
{
	pfa_histogram_options options = {.size = sizeof options,
					 .flags = PFA_HISTOGRAM_FRAME_ADDRESSES | PFA_HISTOGRAM_ANY_FIELD};
	pfa_status status =
		pfa_histogram_new(users->session, "next_comm,prev_state,symbol", &options, &users->by_field, error);

	if (status == PFA_OK && (status = pfa_filter_new(&users->filter, error)) == PFA_OK)
		status = pfa_filter_add(users->filter, "field", "prev_state!=7", error);
	options.flags = PFA_HISTOGRAM_CHILDREN_TOTALS;
	options.filter = users->filter;
	if (status == PFA_OK)
		status = pfa_histogram_new(users->session, "tid,symbol", &options, &users->filtered, error);
	return status == PFA_OK ? pfa_timeline_new(users->session, NULL, &users->timeline, error) : status;
}

static pfa_status use_record(struct record_users *users, const pfa_record *record, struct findings *findings,
			     pfa_error *error)
{
	pfa_status status = pfa_timeline_add_record(users->timeline, record, error);

	note_record(findings, pfa_session_environment(users->session), record);
	if (status != PFA_OK || !record->sample)
		return status;
	findings->samples++;
	if ((status = note_fields(findings, record->sample, error)) == PFA_OK)
		status = pfa_histogram_add(users->by_field, record->sample, error);
	return status == PFA_OK ? pfa_histogram_add(users->filtered, record->sample, error) : status;
}

static pfa_status first_failure(pfa_status status, pfa_status reading)
{
	return status != PFA_OK || reading == PFA_END ? status : reading;
}

pfa_status analyse_records(pfa_source *source, const pfa_session_options *options, struct findings *findings,
			   pfa_error *error)
{
	struct record_users users = {0};
	pfa_status status = pfa_session_new(source, options, &users.session, error), reading = PFA_OK;
	const pfa_record *record;

	*findings = (struct findings){0};
	if (status == PFA_OK)
		status = prepare_users(&users, error);
	for (size_t i = 0; status == PFA_OK && i < MOST_RECORDS &&
			   (reading = pfa_session_next_record(users.session, &record, error)) == PFA_OK;
	     i++)
		status = use_record(&users, record, findings, error);
	/* The session is still there, so that its workers take part. */
	if (status == PFA_OK && (status = note_histogram(findings, users.by_field, error)) == PFA_OK)
		status = note_histogram(findings, users.filtered, error);
	if (status == PFA_OK)
		status = pfa_environment_export(pfa_session_environment(users.session), PFA_ENVIRONMENT_EXPORT_TOPOLOGY,
						note_size, findings, error);
	pfa_session_put(users.session);
	if (status == PFA_OK)
		status = pfa_timeline_export(users.timeline, PFA_EXPORT_FIREFOX, NULL, note_size, findings, error);
	pfa_timeline_put(users.timeline);
	pfa_filter_put(users.filter);
	pfa_histogram_put(users.by_field);
	pfa_histogram_put(users.filtered);
	return first_failure(status, reading);
}

static pfa_status note_cell(struct findings *findings, const pfa_columns *columns, size_t column, uint64_t value,
			    pfa_error *error)
{
	pfa_stack *stack = pfa_columns_code_stack(columns, column, value);

	note_number(findings, value);
	note_text(findings, pfa_columns_code_name(columns, column, value));
	return stack ? note_stack(findings, stack, error) : PFA_OK;
}

pfa_status analyse_columns(pfa_source *source, const pfa_session_options *options, struct findings *findings,
			   pfa_error *error)
{
	static const char names[] = "event,comm,dso,symbol,elf_address,file,stack,fields.next_comm,fields.loads,time";
	enum { COLUMNS = 10, ROWS = 7 };
	uint64_t cells[COLUMNS][ROWS], *values[COLUMNS];
	pfa_columns *columns = NULL;
	pfa_session *session;
	pfa_status status = pfa_session_new(source, options, &session, error), reading = PFA_OK;
	size_t count;

	*findings = (struct findings){0};
	for (size_t i = 0; i < COLUMNS; i++)
		values[i] = cells[i];
	if (status == PFA_OK)
		status = pfa_columns_new(session, names, NULL, &columns, error);
	while (status == PFA_OK && findings->samples < MOST_RECORDS &&
	       (reading = pfa_columns_pull(columns, values, NULL, ROWS, &count, error)) == PFA_OK) {
		pfa_session_sweep(session);
		for (size_t i = 0; status == PFA_OK && i < COLUMNS * count; i++)
			status = note_cell(findings, columns, i / count, cells[i / count][i % count], error);
		findings->samples += count;
		if (findings->samples % 2 == 0)
			pfa_columns_reset(columns);
	}
	pfa_session_put(session);
	pfa_columns_put(columns);
	return first_failure(status, reading);
}

static const uint64_t own_flags[] = {PFA_HISTOGRAM_FRAME_ADDRESSES | PFA_HISTOGRAM_INLINES,
				     PFA_HISTOGRAM_CHILDREN_TOTALS};

static pfa_status count_as_own(pfa_unwinder *unwinder, const pfa_sample *sample, pfa_histogram *const *histograms,
			       pfa_error *error)
{
	pfa_own_sample own = {.size = sizeof own,
			      .period = sample->period,
			      .label_count = 1,
			      .labels = (const char *const[]){"kind", sample->event->name},
			      .comm = sample->comm};
	pfa_status status =
		pfa_unwinder_follow(unwinder, pfa_thread_maps(sample->thread), pfa_session_kernel_maps(sample->session),
				    sample->callchain, sample->callchain_length, 0, &own.stack, error);

	for (size_t i = 0; status == PFA_OK && i < LENGTH_OF(own_flags); i++)
		status = pfa_histogram_add_own(histograms[i], &own, error);
	return status;
}

pfa_status analyse_own_stacks(pfa_source *source, const pfa_session_options *options, struct findings *findings,
			      pfa_error *error)
{
	pfa_histogram *histograms[LENGTH_OF(own_flags)] = {0};
	pfa_unwinder *unwinder = NULL;
	const pfa_sample *sample;
	pfa_session *session;
	pfa_status status = pfa_session_new(source, options, &session, error), reading = PFA_OK;

	*findings = (struct findings){0};
	if (status == PFA_OK)
		status = pfa_unwinder_new(pfa_session_context(session), &unwinder, error);
	for (size_t i = 0; status == PFA_OK && i < LENGTH_OF(own_flags); i++)
		status = pfa_histogram_new(
			NULL, "label:kind,comm,symbol",
			&(pfa_histogram_options){.size = sizeof(pfa_histogram_options), .flags = own_flags[i]},
			&histograms[i], error);
	while (status == PFA_OK && findings->samples++ < MOST_RECORDS &&
	       (reading = pfa_session_next_sample(session, &sample, error)) == PFA_OK)
		status = count_as_own(unwinder, sample, histograms, error);
	pfa_session_put(session);
	pfa_unwinder_put(unwinder);
	for (size_t i = 0; i < LENGTH_OF(own_flags); i++) {
		if (status == PFA_OK)
			status = note_histogram(findings, histograms[i], error);
		pfa_histogram_put(histograms[i]);
	}
	return first_failure(status, reading);
}
