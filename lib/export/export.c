/* SPDX-License-Identifier: MIT */
/* What all exports share: their options, their order and their labels. */
#include "export/export.h"

#include "base/sized.h"
#include "base/workers.h"
#include "histogram/histogram.h"

#include <inttypes.h>

static void (*const formats[])(struct exporter *) = {
	[PFA_EXPORT_FOLDED] = export_folded,
	[PFA_EXPORT_FLAME_GRAPH] = export_flame_graph,
	[PFA_EXPORT_PPROF] = export_pprof,
};

void add_function_label(struct buffer *buffer, const pfa_symbol *symbol, const pfa_dso *dso)
{
	if (symbol && *pfa_symbol_name(symbol)) {
		buffer_add_name(buffer, pfa_symbol_name(symbol), 0);
		return;
	}

	const char *name = dso && *pfa_dso_name(dso) ? pfa_dso_name(dso) : "unknown";

	buffer_add_text(buffer, *name == '[' ? "" : "[");
	buffer_add_name(buffer, name, 0);
	buffer_add_text(buffer, *name == '[' ? "" : "]");
}

static bool has_key(const struct exporter *exporter, enum pfa_key wanted)
{
	uint32_t key;

	for (size_t i = 0; (key = pfa_histogram_key(exporter->histogram, i)) != PFA_KEY_NONE; i++) {
		if (key == wanted)
			return true;
	}
	return false;
}

bool exporter_has_roots(const struct exporter *exporter)
{
	return has_key(exporter, PFA_KEY_COMM) || has_key(exporter, PFA_KEY_PID) || has_key(exporter, PFA_KEY_TID) ||
	       has_key(exporter, PFA_KEY_CPU);
}

void add_root_label(struct buffer *buffer, const struct exporter *exporter, const pfa_row *row)
{
	const size_t start = buffer->count;

	if (has_key(exporter, PFA_KEY_COMM))
		buffer_add_name(buffer, row->comm && *row->comm ? row->comm : "[unknown]", 0);
	if (has_key(exporter, PFA_KEY_PID))
		buffer_format(buffer, "%s%" PRId32, buffer->count > start ? "-" : "pid-", row->pid);
	if (has_key(exporter, PFA_KEY_TID))
		buffer_format(buffer, "%s%" PRId32, buffer->count > start ? "/" : "tid-", row->tid);
	if (has_key(exporter, PFA_KEY_CPU))
		buffer_format(buffer, "%scpu%" PRId32, buffer->count > start ? "@" : "", row->cpu);
}

size_t exporter_single_table(const struct exporter *exporter)
{
	const pfa_table *table;

	if (exporter->table != ALL_TABLES)
		return exporter->table;
	for (size_t i = 0; (table = pfa_histogram_table(exporter->histogram, i)); i++) {
		if (table->samples > 0)
			return i;
	}
	return 0;
}

/* The keys of a row that make its root. */
struct root {
	const char *comm;
	int32_t pid, tid, cpu;
	uint32_t row;
};

static int compare_roots(const void *left_item, const void *right_item)
{
	const struct root *left = left_item, *right = right_item;
	int order = left->comm == right->comm ? 0 : compare_names(left->comm, right->comm);

	if (order == 0)
		order = COMPARE(left->pid, right->pid);
	if (order == 0)
		order = COMPARE(left->tid, right->tid);
	return order != 0 ? order : COMPARE(left->cpu, right->cpu);
}

/* For each row, the position of its root among the distinct ones. NULL if memory ran out. */
static uint32_t *rank_roots(const struct exporter *exporter, size_t table)
{
	const pfa_table *lent = pfa_histogram_table(exporter->histogram, table);
	const size_t count = lent ? (size_t)lent->row_count : 0;
	struct root *roots = allocate_array(exporter->context, count, sizeof *roots);
	uint32_t *ranks = roots ? allocate_array(exporter->context, count, sizeof *ranks) : NULL;

	for (uint32_t i = 0; ranks && i < count; i++) {
		const pfa_row *row = pfa_histogram_row(exporter->histogram, table, i);

		roots[i] = (struct root){row->comm, row->pid, row->tid, row->cpu, i};
	}
	if (ranks)
		sort_items(roots, count, sizeof *roots, compare_roots);
	for (size_t i = 1; ranks && i < count; i++)
		ranks[roots[i].row] = ranks[roots[i - 1].row] + (compare_roots(&roots[i - 1], &roots[i]) != 0);
	free(roots);
	return ranks;
}

bool exporter_sort_paths(const struct exporter *exporter, struct call_paths *paths,
			 int (*compare)(const struct call *left, const struct call *right))
{
	const size_t table = exporter_single_table(exporter);
	uint32_t *roots = rank_roots(exporter, table);
	const bool sorted = call_paths_init(paths, exporter->context, exporter->histogram) && roots &&
			    call_paths_rank(paths, compare) && call_paths_sort(paths, table, roots, STEPS_ARE_RANKS);

	free(roots);
	return sorted;
}

static bool is_whole_list(const char *const *texts, uint64_t count, size_t texts_per_item)
{
	enum { MOST_ITEMS = 256 };
	bool is_whole = count <= MOST_ITEMS && (texts || count == 0);

	for (size_t i = 0; is_whole && i < count * texts_per_item; i++)
		is_whole = texts[i] != NULL;
	return is_whole;
}

static pfa_status check_request(const pfa_histogram *histogram, uint32_t format, const pfa_export_options *options,
				pfa_error *error)
{
	if (format >= LENGTH_OF(formats) || !formats[format])
		return fail(error, PFA_ERROR_ARGUMENT, "a histogram has no export format %" PRIu32, format);
	if (!histogram->keeps_stacks)
		return fail(error, PFA_ERROR_ARGUMENT, "exports need a histogram with PFA_HISTOGRAM_STACKS");
	if ((options->flags & PFA_EXPORT_ONE_TABLE) && options->table >= histogram->tables.count)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram has no table %" PRIu64, options->table);
	if (!is_whole_list(options->sample_types, options->sample_type_count, 3) ||
	    !is_whole_list(options->labels, options->label_count, 2))
		return fail(error, PFA_ERROR_ARGUMENT,
			    "an export takes at most 256 sample types and labels, without NULL");
	return check_flags(options->flags, PFA_EXPORT_COUNT_SAMPLES | PFA_EXPORT_ONE_TABLE, "pfa_export_options",
			   error);
}

pfa_status pfa_histogram_export(pfa_histogram *histogram, uint32_t format, const pfa_export_options *options,
				pfa_writer writer, void *user, pfa_error *error)
{
	pfa_export_options given;

	if (!histogram || !writer)
		return fail_null(error);

	pfa_status status = read_sized(&given, sizeof given, options, "pfa_export_options", error);

	if (status == PFA_OK)
		status = check_request(histogram, format, &given, error);
	if (status != PFA_OK || (status = pfa_histogram_sort(histogram, error)) != PFA_OK)
		return status;

	struct exporter exporter = {
		.context = histogram->context,
		.histogram = histogram,
		.table = given.flags & PFA_EXPORT_ONE_TABLE ? (size_t)given.table : ALL_TABLES,
		.counts_samples = given.flags & PFA_EXPORT_COUNT_SAMPLES,
		.title = given.title,
		.start_time = given.start_time,
		.duration = given.duration,
		.sample_types = given.sample_types,
		.sample_type_count = (size_t)given.sample_type_count,
		.labels = given.labels,
		.label_count = (size_t)given.label_count,
		.output = {{.context = histogram->context}, writer, user, LOCAL_ERROR},
	};

	const bool has_resumed_workers = workers_resume(histogram->context);

	histogram_drop_stack_table(histogram);
	formats[format](&exporter);
	if (has_resumed_workers)
		workers_stop(histogram->context);
	return output_finish(&exporter.output, error);
}

pfa_status pfa_histogram_export_to_descriptor(pfa_histogram *histogram, uint32_t format,
					      const pfa_export_options *options, int descriptor, pfa_error *error)
{
	return pfa_histogram_export(histogram, format, options, write_to_descriptor, &descriptor, error);
}
