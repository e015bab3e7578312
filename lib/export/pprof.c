/* SPDX-License-Identifier: MIT */
/* Writes a pprof profile: its types of value, its samples and their labels. */
#include "base/text.h"
#include "export/gzip.h"
#include "export/pprof_code.h"

#include <string.h>

enum { STACKS_AHEAD = 16 };

/* One of the values that each sample has. */
struct value_type {
	const char *name, *unit;
	size_t table; /* SIZE_MAX for an event that the histogram lacks. */
};

struct profile {
	const struct exporter *exporter;
	struct pprof_writer writer;
	ARRAY(struct value_type) types;
	bool adds_sample_count; /* As the last value, which compilers and stores look for. */
	uint32_t *location_ids; /* For each site. */
	/* The encoded labels of each row of the table that is being written. */
	struct buffer labels;
	ARRAY(size_t) label_starts;
};

static const struct value_type sample_count_type = {"samples", "count", SIZE_MAX};

static struct value_type type_of_table(const struct exporter *exporter, size_t index, bool of_periods)
{
	const pfa_table *table = pfa_histogram_table(exporter->histogram, index);
	const char *name = table ? table->event : sample_count_type.name;
	const bool is_time = of_periods && (starts_with(name, "cpu-clock") || starts_with(name, "task-clock") ||
					    starts_with(name, "offcpu-time"));

	return (struct value_type){name, is_time ? "nanoseconds" : "count", table ? index : SIZE_MAX};
}

static struct value_type type_of_caller(const struct exporter *exporter, const char *const triple[3])
{
	const pfa_table *table;
	size_t index = 0;

	while ((table = pfa_histogram_table(exporter->histogram, index)) && strcmp(table->event, triple[0]) != 0)
		index++;
	return (struct value_type){triple[1], triple[2], table ? index : SIZE_MAX};
}

/* The types depend on the events alone, not on which of them fired, so that a store can add profiles up. */
static void choose_types(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	const pfa_table *table;

	for (size_t i = 0; i < exporter->sample_type_count; i++)
		(void)array_append(exporter->context, &profile->types,
				   type_of_caller(exporter, &exporter->sample_types[3 * i]));
	for (size_t i = 0; exporter->sample_type_count == 0 && (table = pfa_histogram_table(exporter->histogram, i));
	     i++) {
		/* perf adds the event "dummy" only to carry the maps. */
		if (exporter->table == ALL_TABLES ? table->samples > 0 || !starts_with(table->event, "dummy")
						  : exporter->table == i)
			(void)array_append(exporter->context, &profile->types,
					   type_of_table(exporter, i, !exporter->counts_samples));
	}
	profile->adds_sample_count = true;
	for (size_t i = 0; i < profile->types.count; i++) {
		profile->adds_sample_count &= strcmp(profile->types.items[i].name, sample_count_type.name) != 0 ||
					      strcmp(profile->types.items[i].unit, sample_count_type.unit) != 0;
	}
}

static void write_value_type(struct profile *profile, enum profile_field field, struct value_type type)
{
	struct pprof_writer *writer = &profile->writer;

	protobuf_number(&writer->message, VALUE_TYPE_NAME, pprof_string(writer, type.name));
	protobuf_number(&writer->message, VALUE_TYPE_UNIT, pprof_string(writer, type.unit));
	pprof_emit(writer, field);
}

/* A reader opens a profile on this type. */
static const char *first_type_with_samples(const struct profile *profile)
{
	for (size_t i = 0; i < profile->types.count; i++) {
		const pfa_table *table =
			pfa_histogram_table(profile->exporter->histogram, profile->types.items[i].table);

		if (table && table->samples > 0)
			return profile->types.items[i].name;
	}
	return profile->types.count > 0 ? profile->types.items[0].name : sample_count_type.name;
}

/* Stores index a profile by its time and its period. The period is the mean of the first type's. */
static void write_summary(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	const struct value_type first = profile->types.count > 0 ? profile->types.items[0] : sample_count_type;
	const pfa_table *table = pfa_histogram_table(exporter->histogram, first.table);
	struct buffer *out = &profile->writer.output->buffer;

	for (size_t i = 0; i < profile->types.count; i++)
		write_value_type(profile, PROFILE_SAMPLE_TYPE, profile->types.items[i]);
	if (profile->adds_sample_count)
		write_value_type(profile, PROFILE_SAMPLE_TYPE, sample_count_type);
	write_value_type(profile, PROFILE_PERIOD_TYPE,
			 exporter->sample_type_count > 0 ? first : type_of_table(exporter, first.table, true));
	protobuf_number(out, PROFILE_PERIOD, table && table->samples > 0 ? table->period / table->samples : 0);
	protobuf_number(out, PROFILE_DEFAULT_SAMPLE_TYPE,
			pprof_string(&profile->writer, first_type_with_samples(profile)));
	protobuf_number(out, PROFILE_START_TIME, exporter->start_time);
	protobuf_number(out, PROFILE_DURATION, exporter->duration);
	protobuf_number(out, PROFILE_COMMENT, pprof_string(&profile->writer, exporter->title));
}

static void add_label(struct profile *profile, const char *key, const char *text, int32_t value)
{
	struct pprof_writer *writer = &profile->writer;

	if (!text && value < 0)
		return;
	protobuf_number(&writer->part, LABEL_KEY, pprof_string(writer, key));
	protobuf_number(&writer->part, LABEL_STRING, pprof_string(writer, text));
	protobuf_number(&writer->part, LABEL_NUMBER, text ? 0 : (uint64_t)value);
	/* Readers drop a label that is all zeros, as CPU 0 would be without a unit. */
	protobuf_number(&writer->part, LABEL_UNIT, text ? 0 : pprof_string(writer, key));
	protobuf_nest(&profile->labels, SAMPLE_LABEL, &writer->part);
}

/* The caller's labels, and the keys of a whole sample that pfa_row has no field for. */
static void add_further_labels(struct profile *profile, size_t table, size_t row)
{
	const struct exporter *exporter = profile->exporter;
	const char *name;

	for (size_t key = 0; (name = pfa_histogram_key_name(exporter->histogram, key)); key++) {
		if (pfa_histogram_key(exporter->histogram, key) != PFA_KEY_OTHER)
			continue;

		const pfa_key_value *value = pfa_histogram_value(exporter->histogram, table, row, key);

		if (value->flags & PFA_KEY_VALUE_OF_SAMPLE)
			add_label(profile, starts_with(name, "label:") ? name + strlen("label:") : name, value->text,
				  -1);
	}
	for (size_t i = 0; i < exporter->label_count; i++)
		add_label(profile, exporter->labels[2 * i], exporter->labels[2 * i + 1], -1);
}

static bool encode_labels(struct profile *profile, size_t table)
{
	const struct exporter *exporter = profile->exporter;
	const pfa_row *row;

	profile->labels.count = profile->label_starts.count = 0;
	for (size_t i = 0; array_append(exporter->context, &profile->label_starts, profile->labels.count) &&
			   (row = pfa_histogram_row(exporter->histogram, table, i));
	     i++) {
		add_label(profile, "comm", row->comm, -1);
		add_label(profile, "pid", NULL, row->pid);
		add_label(profile, "tid", NULL, row->tid);
		add_label(profile, "cpu", NULL, row->cpu);
		add_further_labels(profile, table, i);
	}
	return !exporter->context->exhausted;
}

ALWAYS_INLINE void write_sample(struct profile *profile, size_t table, pfa_counted_stack stack)
{
	struct buffer *out = &profile->writer.output->buffer;
	const uint64_t weight = exporter_weight(profile->exporter, (struct weight){stack.samples, stack.period});
	const size_t first_label = profile->label_starts.items[stack.row],
		     label_size = profile->label_starts.items[stack.row + 1] - first_label;
	const size_t numbers = (size_t)stack.site_count + profile->types.count + 1;
	const uint32_t *location_ids = profile->location_ids;

	if (!array_reserve(out->context, out,
			   out->count + 3 * (size_t)FIELD_OVERHEAD + numbers * LONGEST_VARINT + label_size))
		return;

	uint8_t *sample = put_field_start(out->items + out->count, PROFILE_SAMPLE);
	uint8_t *list = put_field_start(sample, SAMPLE_LOCATIONS), *next = list;

	for (size_t i = 0; i < stack.site_count; i++)
		next = put_varint(next, location_ids[stack.sites[i]]);
	next = list = put_field_start(put_field_end(list, next), SAMPLE_VALUES);
	for (size_t i = 0; i < profile->types.count; i++)
		next = put_varint(next, profile->types.items[i].table == table ? MIN(weight, INT64_MAX) : 0);
	if (profile->adds_sample_count)
		next = put_varint(next, MIN(stack.samples, INT64_MAX));
	next = put_field_end(list, next);
	if (label_size > 0)
		memcpy(next, profile->labels.items + first_label, label_size);
	out->count = (size_t)(put_field_end(sample, next + label_size) - out->items);
}

static bool has_type(const struct profile *profile, size_t table)
{
	for (size_t i = 0; i < profile->types.count; i++) {
		if (profile->types.items[i].table == table)
			return true;
	}
	return false;
}

static size_t stack_count(const struct profile *profile, size_t table)
{
	return (size_t)pfa_histogram_table(profile->exporter->histogram, table)->stack_count;
}

static void write_samples(struct profile *profile, size_t table)
{
	const pfa_histogram *histogram = profile->exporter->histogram;
	const size_t count =
		has_type(profile, table) && encode_labels(profile, table) ? stack_count(profile, table) : 0;

	for (size_t i = 0; i < count && output_flush_if_full(profile->writer.output); i++) {
		const pfa_counted_stack later = histogram_stack(histogram, table, MIN(i + STACKS_AHEAD, count - 1));

		/* Callers repeat, but a sampled address is seldom in the processor's cache. */
		if (later.site_count > 0)
			prefetch(&profile->location_ids[later.sites[0]]);
		write_sample(profile, table, histogram_stack(histogram, table, i));
	}
}

/* The sites of the stacks that will be written. */
static struct site_order order_used_sites(const struct profile *profile)
{
	const pfa_histogram *histogram = profile->exporter->histogram;
	const size_t table_count = pfa_histogram_table_count(histogram);
	bool writes_all = true;

	for (size_t table = 0; table < table_count; table++)
		writes_all &= has_type(profile, table) || stack_count(profile, table) == 0;
	if (writes_all)
		return histogram_order_sites(histogram, NULL);

	bool *is_used = allocate_array(histogram->context, pfa_histogram_site_count(histogram), sizeof *is_used);

	for (size_t table = 0; is_used && table < table_count; table++) {
		for (size_t i = has_type(profile, table) ? stack_count(profile, table) : 0; i-- > 0;) {
			const pfa_counted_stack stack = histogram_stack(histogram, table, i);

			for (size_t frame = 0; frame < stack.site_count; frame++)
				is_used[stack.sites[frame]] = true;
		}
	}

	const struct site_order order = histogram_order_sites(histogram, is_used);

	free(is_used);
	return order;
}

static void write_profile(struct output *plain, void *user)
{
	const struct exporter *exporter = user;
	struct profile profile = {
		.exporter = exporter,
		.location_ids = allocate_array(exporter->context, pfa_histogram_site_count(exporter->histogram),
					       sizeof *profile.location_ids),
		.labels = {.context = exporter->context},
	};

	if (!profile.location_ids)
		return;
	pprof_writer_init(&profile.writer, plain);
	choose_types(&profile);
	write_summary(&profile);

	const struct site_order order = order_used_sites(&profile);

	for (uint32_t i = 0; i < order.count; i++)
		profile.location_ids[order.sites[i]] = i + 1;
	for (size_t i = 0; i < pfa_histogram_table_count(exporter->histogram); i++)
		write_samples(&profile, i);
	pprof_write_code(&profile.writer, exporter, order);
	pprof_writer_finish(&profile.writer);
	free(order.sites);
	free(profile.types.items);
	free(profile.location_ids);
	free(profile.labels.items);
	free(profile.label_starts.items);
}

void export_pprof(struct exporter *exporter)
{
	gzip_through(&exporter->output, write_profile, exporter);
}
