/* SPDX-License-Identifier: MIT */
/* What all exports share: their options, their order and their labels. */
#include "export/export.h"

#include "base/sized.h"

#include <inttypes.h>

void add_function_label(struct buffer *buffer, const pfa_symbol *symbol, const pfa_dso *dso)
{
	if (symbol && *symbol->name) {
		buffer_add_name(buffer, symbol->name, 0);
		return;
	}

	const char *name = dso && *dso->name ? dso->name : "unknown";

	buffer_add_text(buffer, *name == '[' ? "" : "[");
	buffer_add_name(buffer, name, 0);
	buffer_add_text(buffer, *name == '[' ? "" : "]");
}

void add_group_label(struct buffer *buffer, const pfa_histogram *histogram, const struct group *group)
{
	const size_t start = buffer->count;

	if (histogram->key_bits & KEY_BIT(COMM))
		buffer_add_name(buffer, group->comm && group->comm->length > 0 ? group->comm->chars : "[unknown]", 0);
	if (histogram->key_bits & KEY_BIT(PID))
		buffer_format(buffer, "%s%" PRId32, buffer->count > start ? "-" : "pid-", group->pid);
	if (histogram->key_bits & KEY_BIT(TID))
		buffer_format(buffer, "%s%" PRId32, buffer->count > start ? "/" : "tid-", group->tid);
	if (histogram->key_bits & KEY_BIT(CPU))
		buffer_format(buffer, "%scpu%" PRId32, buffer->count > start ? "@" : "", group->cpu);
}

size_t exporter_single_table(const struct exporter *exporter)
{
	if (exporter->table != ALL_TABLES)
		return exporter->table;
	return exporter->groups.count > 0 ? exporter->groups.items[0]->table : 0;
}

static int by_table_and_keys(const void *left_item, const void *right_item)
{
	const struct group *left = *(const struct group *const *)left_item,
			   *right = *(const struct group *const *)right_item;

	return left->table != right->table ? COMPARE(left->table, right->table) : compare_groups(left, right);
}

static pfa_status select_groups(struct exporter *exporter, pfa_error *error)
{
	const pfa_histogram *histogram = exporter->histogram;
	size_t position = 0;

	for (const struct group *group; (group = table_next(&histogram->groups, &position));) {
		if (group->root && (exporter->table == ALL_TABLES || group->table == exporter->table))
			(void)array_append(histogram->context, &exporter->groups, group);
	}
	sort_items(exporter->groups.items, exporter->groups.count, sizeof *exporter->groups.items, by_table_and_keys);
	return context_status(histogram->context, error);
}

static pfa_status check_request(const pfa_histogram *histogram, uint32_t format, const pfa_export_options *options,
				pfa_error *error)
{
	if (format > PFA_EXPORT_PPROF)
		return fail(error, PFA_ERROR_ARGUMENT, "there is no export format %" PRIu32, format);
	if (!histogram->keeps_stacks)
		return fail(error, PFA_ERROR_ARGUMENT, "exports need a histogram with PFA_HISTOGRAM_STACKS");
	if ((options->flags & PFA_EXPORT_ONE_TABLE) && options->table >= histogram->tables.count)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram has no table %" PRIu64, options->table);
	return check_flags(options->flags, PFA_EXPORT_COUNT_SAMPLES | PFA_EXPORT_ONE_TABLE, "pfa_export_options",
			   error);
}

pfa_status pfa_histogram_export(pfa_histogram *histogram, uint32_t format, const pfa_export_options *options,
				pfa_writer writer, void *user, pfa_error *error)
{
	static void (*const formats[])(struct exporter *) = {export_folded, export_flame_graph, export_pprof};
	pfa_export_options given;

	if (!histogram || !writer)
		return fail_null(error);

	pfa_status status = read_sized(&given, sizeof given, options, "pfa_export_options", error);

	if (status == PFA_OK)
		status = check_request(histogram, format, &given, error);
	if (status != PFA_OK || (status = pfa_histogram_sort(histogram, error)) != PFA_OK)
		return status;

	struct exporter exporter = {
		.histogram = histogram,
		.table = given.flags & PFA_EXPORT_ONE_TABLE ? (size_t)given.table : ALL_TABLES,
		.counts_samples = given.flags & PFA_EXPORT_COUNT_SAMPLES,
		.title = given.title,
		.start_time = given.start_time,
		.duration = given.duration,
		.output = {{.context = histogram->context}, writer, user, LOCAL_ERROR},
	};

	status = select_groups(&exporter, error);
	if (status == PFA_OK) {
		formats[format](&exporter);
		output_flush(&exporter.output);
		status = exporter.output.failure.code != PFA_OK ? error_forward(error, &exporter.output.failure)
								: context_status(histogram->context, error);
	}
	free(exporter.output.buffer.items);
	free(exporter.groups.items);
	return status;
}

pfa_status pfa_histogram_export_to_descriptor(pfa_histogram *histogram, uint32_t format,
					      const pfa_export_options *options, int descriptor, pfa_error *error)
{
	return pfa_histogram_export(histogram, format, options, write_to_descriptor, &descriptor, error);
}
