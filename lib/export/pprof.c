/* SPDX-License-Identifier: MIT */
/* Writes the Profile message of pprof's profile.proto. Its repeated fields may come in any order. */
#include "export/export.h"
#include "export/gzip.h"
#include "export/protobuf.h"

#include <string.h>

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_START_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14
};
enum value_type_field { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum sample_field { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum label_field { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER, LABEL_UNIT };
enum mapping_field {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES
};
enum location_field { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum line_field { LINE_FUNCTION = 1, LINE_NUMBER };
enum function_field { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* Stacks are shared by all processes, so each object gets an address range that is made up for it. */
#define MAPPING_ALIGNMENT UINT64_C(0x100000)

/* Anything that the profile refers to by number. */
struct entry {
	const void *key, *second_key;
	uint64_t id;
	/* Of a mapping: */
	uint64_t lowest_offset, highest_offset, start, location_count;
	bool has_functions, has_lines;
};

struct numbering {
	struct table by_key;
	ARRAY(struct entry *) entries;
};

struct profile {
	struct exporter *exporter;
	pfa_context *context;
	struct output *output;
	struct arena arena;
	struct numbering strings, functions, locations, mappings;
	struct buffer message, part; /* One for each level of nesting. */
	ARRAY(uint32_t) tables;	     /* Of each value. */
};

static bool same_keys(const void *item, const void *key)
{
	const struct entry *left = item, *right = key;

	return left->key == right->key && left->second_key == right->second_key;
}

static bool same_text(const void *item, const void *key)
{
	return strcmp(((const struct entry *)item)->key, ((const struct entry *)key)->key) == 0;
}

static struct entry *add_entry(struct profile *profile, struct numbering *numbering, uint64_t hash, struct entry key)
{
	struct entry *entry = arena_allocate(profile->context, &profile->arena, sizeof *entry);

	if (!entry || !array_append(profile->context, &numbering->entries, entry))
		return NULL;
	*entry = key;
	entry->id = numbering->entries.count;
	return table_insert(profile->context, &numbering->by_key, hash, entry) ? entry : NULL;
}

/* Numbers things from 1, in the order of their first mention. NULL if memory ran out. */
static struct entry *number(struct profile *profile, struct numbering *numbering, const void *key,
			    const void *second_key)
{
	const struct entry wanted = {.key = key, .second_key = second_key, .lowest_offset = UINT64_MAX};
	uint64_t hash = hash_pair((uintptr_t)key, (uintptr_t)second_key);
	struct entry *entry = table_find(&numbering->by_key, hash, same_keys, &wanted);

	return entry ? entry : add_entry(profile, numbering, hash, wanted);
}

static uint64_t id_of(const struct entry *entry)
{
	return entry ? entry->id : 0;
}

/* The text must last as long as the export. */
static uint64_t string_id(struct profile *profile, const char *text)
{
	if (!text || !*text)
		return 0;

	const struct entry wanted = {.key = text};
	uint64_t hash = hash_bytes(text, strlen(text));
	const struct entry *entry = table_find(&profile->strings.by_key, hash, same_text, &wanted);

	return id_of(entry ? entry : add_entry(profile, &profile->strings, hash, wanted));
}

static bool emit(struct profile *profile, enum profile_field field)
{
	protobuf_nest(&profile->output->buffer, field, &profile->message);
	return output_flush_if_full(profile->output);
}

static const char *write_value_type(struct profile *profile, enum profile_field field, const pfa_table *table,
				    bool of_periods)
{
	const char *name = table ? table->event : "samples";
	bool is_time = of_periods && (starts_with(name, "cpu-clock") || starts_with(name, "task-clock"));

	protobuf_number(&profile->message, VALUE_TYPE_NAME, string_id(profile, name));
	protobuf_number(&profile->message, VALUE_TYPE_UNIT, string_id(profile, is_time ? "nanoseconds" : "count"));
	emit(profile, field);
	return name;
}

/* Stores index a profile by its time and its period. The period is the mean of the first event's. */
static void write_summary(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	const pfa_table *first = pfa_histogram_table(exporter->histogram, exporter_single_table(exporter));
	const char *name = write_value_type(profile, PROFILE_PERIOD_TYPE, first, true);
	struct buffer *out = &profile->output->buffer;

	protobuf_number(out, PROFILE_PERIOD, first && first->samples > 0 ? first->period / first->samples : 0);
	protobuf_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(profile, name));
	protobuf_number(out, PROFILE_START_TIME, exporter->start_time);
	protobuf_number(out, PROFILE_DURATION, exporter->duration);
	protobuf_number(out, PROFILE_COMMENT, string_id(profile, exporter->title));
}

static void write_sample_types(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;

	(void)array_append(profile->context, &profile->tables, (uint32_t)exporter_single_table(exporter));
	for (size_t i = 1; i < exporter->groups.count; i++) {
		if (exporter->groups.items[i]->table != exporter->groups.items[i - 1]->table)
			(void)array_append(profile->context, &profile->tables, exporter->groups.items[i]->table);
	}
	for (size_t i = 0; i < profile->tables.count; i++)
		write_value_type(profile, PROFILE_SAMPLE_TYPE,
				 pfa_histogram_table(exporter->histogram, profile->tables.items[i]),
				 !exporter->counts_samples);
}

static void add_label(struct profile *profile, const char *key, const char *text, int32_t value)
{
	if (!text && value < 0)
		return;
	protobuf_number(&profile->part, LABEL_KEY, string_id(profile, key));
	protobuf_number(&profile->part, LABEL_STRING, string_id(profile, text));
	protobuf_number(&profile->part, LABEL_NUMBER, text ? 0 : (uint64_t)value);
	/* Readers drop a label that is all zeros, as CPU 0 would be without a unit. */
	protobuf_number(&profile->part, LABEL_UNIT, text ? 0 : string_id(profile, key));
	protobuf_nest(&profile->message, SAMPLE_LABEL, &profile->part);
}

static bool write_sample(struct profile *profile, const struct stack_count *count)
{
	const struct group *group = count->row->key.group;
	uint64_t weight = MIN(exporter_weight(profile->exporter, count->weight), INT64_MAX);

	for (const struct stack_node *node = count->stack; node; node = node->parent)
		protobuf_varint(&profile->part, id_of(number(profile, &profile->locations, node->place, NULL)));
	protobuf_nest(&profile->message, SAMPLE_LOCATIONS, &profile->part);
	for (size_t i = 0; i < profile->tables.count; i++)
		protobuf_varint(&profile->part, profile->tables.items[i] == group->table ? weight : 0);
	protobuf_nest(&profile->message, SAMPLE_VALUES, &profile->part);
	add_label(profile, "comm", text_chars(group->comm), -1);
	add_label(profile, "pid", NULL, group->pid);
	add_label(profile, "tid", NULL, group->tid);
	add_label(profile, "cpu", NULL, group->cpu);
	return emit(profile, PROFILE_SAMPLE);
}

static int compare_counts(const void *left_item, const void *right_item)
{
	const struct stack_count *left = *(struct stack_count *const *)left_item,
				 *right = *(struct stack_count *const *)right_item;
	const struct group *left_group = left->row->key.group, *right_group = right->row->key.group;

	if (left_group == right_group)
		return left->stack != right->stack ? COMPARE(left->stack->id, right->stack->id)
						   : COMPARE(left->weight.period, right->weight.period);
	return left_group->table != right_group->table ? COMPARE(left_group->table, right_group->table)
						       : compare_groups(left_group, right_group);
}

static void write_samples(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	ARRAY(const struct stack_count *) counts = {0};
	size_t position = 0;

	for (const struct stack_count *count; (count = table_next(&exporter->histogram->stack_counts, &position));) {
		if (exporter->table == ALL_TABLES || exporter->table == count->row->key.group->table)
			(void)array_append(profile->context, &counts, count);
	}
	sort_items(counts.items, counts.count, sizeof *counts.items, compare_counts);
	for (size_t i = 0; i < counts.count && write_sample(profile, counts.items[i]); i++)
		;
	free(counts.items);
}

/* The entries hold places as constants only because their keys are. */
static struct place *place_of(const struct entry *location)
{
	return (struct place *)location->key;
}

/* Readers take the first mapping for the program. */
static void put_program_first(struct numbering *mappings)
{
	struct entry *program = NULL;

	for (size_t i = 0; i < mappings->entries.count; i++) {
		struct entry *mapping = mappings->entries.items[i];
		const pfa_dso *dso = mapping->key;

		if (dso->kind == PFA_DSO_FILE && !ends_with(dso->name, ".so") && !strstr(dso->name, ".so.") &&
		    (!program || mapping->location_count > program->location_count))
			program = mapping;
	}
	if (!program)
		return;
	mappings->entries.items[0]->id = program->id;
	mappings->entries.items[program->id - 1] = mappings->entries.items[0];
	mappings->entries.items[0] = program;
	program->id = 1;
}

static void place_mappings(struct profile *profile)
{
	uint64_t next = MAPPING_ALIGNMENT;

	for (size_t i = 0; i < profile->locations.entries.count; i++) {
		const struct place *place = place_of(profile->locations.entries.items[i]);
		struct entry *mapping = place ? number(profile, &profile->mappings, place->dso, NULL) : NULL;

		if (mapping) {
			mapping->lowest_offset = MIN(mapping->lowest_offset, place->offset & ~(MAPPING_ALIGNMENT - 1));
			mapping->highest_offset = MAX(mapping->highest_offset, place->offset);
			mapping->location_count++;
		}
	}
	put_program_first(&profile->mappings);
	for (size_t i = 0; i < profile->mappings.entries.count; i++) {
		struct entry *mapping = profile->mappings.entries.items[i];

		mapping->start = next;
		next += ((mapping->highest_offset - mapping->lowest_offset) | (MAPPING_ALIGNMENT - 1)) + 1 +
			MAPPING_ALIGNMENT;
	}
}

static void add_line(struct profile *profile, struct entry *mapping, const pfa_symbol *symbol,
		     const struct source_level *level)
{
	if (!symbol)
		return;
	mapping->has_functions = true;
	mapping->has_lines |= level->line > 0;
	protobuf_number(&profile->part, LINE_FUNCTION,
			id_of(number(profile, &profile->functions, symbol, level->file)));
	protobuf_number(&profile->part, LINE_NUMBER, level->line);
	protobuf_nest(&profile->message, LOCATION_LINE, &profile->part);
}

static bool write_location(struct profile *profile, const struct entry *location)
{
	static const struct source_level unknown;
	const pfa_histogram *histogram = profile->exporter->histogram;
	struct place *place = place_of(location);
	struct entry *mapping = place ? number(profile, &profile->mappings, place->dso, NULL) : NULL;

	protobuf_number(&profile->message, LOCATION_ID, location->id);
	if (mapping) {
		const struct source_level *level = histogram_uses_lines(histogram) ? place_levels(place) : &unknown;

		protobuf_number(&profile->message, LOCATION_MAPPING, mapping->id);
		protobuf_number(&profile->message, LOCATION_ADDRESS,
				mapping->start + place->offset - mapping->lowest_offset);
		for (; level->inlined; level++) {
			if (histogram->flags & PFA_HISTOGRAM_INLINES)
				add_line(profile, mapping, level->inlined, level);
		}
		add_line(profile, mapping, place_symbol(place), level);
	}
	return emit(profile, PROFILE_LOCATION);
}

static bool write_mapping(struct profile *profile, const struct entry *mapping)
{
	const pfa_dso *dso = mapping->key;
	char *build_id = arena_allocate(profile->context, &profile->arena, BUILD_ID_TEXT_SIZE);
	struct buffer *message = &profile->message;

	protobuf_number(message, MAPPING_ID, mapping->id);
	protobuf_number(message, MAPPING_START, mapping->start);
	protobuf_number(message, MAPPING_LIMIT,
			mapping->start + (mapping->highest_offset - mapping->lowest_offset) + 1);
	protobuf_number(message, MAPPING_OFFSET, mapping->lowest_offset);
	protobuf_number(message, MAPPING_FILE, string_id(profile, dso->path));
	protobuf_number(message, MAPPING_BUILD_ID,
			string_id(profile, build_id ? build_id_text(&dso->build_id, build_id) : NULL));
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
	protobuf_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_INLINES,
			mapping->has_lines && (profile->exporter->histogram->flags & PFA_HISTOGRAM_INLINES));
	return emit(profile, PROFILE_MAPPING);
}

static bool write_function(struct profile *profile, const struct entry *function)
{
	const pfa_symbol *symbol = function->key;

	protobuf_number(&profile->message, FUNCTION_ID, function->id);
	protobuf_number(&profile->message, FUNCTION_NAME, string_id(profile, symbol->name));
	/* pprof takes a name that equals its system name to be raw, and cuts out what is in brackets. */
	if (strcmp(symbol->name, symbol->linkage_name) != 0)
		protobuf_number(&profile->message, FUNCTION_SYSTEM_NAME, string_id(profile, symbol->linkage_name));
	protobuf_number(&profile->message, FUNCTION_FILE, string_id(profile, text_chars(function->second_key)));
	return emit(profile, PROFILE_FUNCTION);
}

static bool write_string(struct profile *profile, const struct entry *string)
{
	buffer_add_name(&profile->message, string->key, PFA_ESCAPE_KEEP_CONTROLS);
	return emit(profile, PROFILE_STRING);
}

static void write_each(struct profile *profile, const struct numbering *numbering,
		       bool (*write)(struct profile *profile, const struct entry *entry))
{
	for (size_t i = 0; i < numbering->entries.count && write(profile, numbering->entries.items[i]); i++)
		;
}

static void write_profile(struct output *plain, void *exporter)
{
	pfa_context *context = plain->buffer.context;
	struct profile profile = {.exporter = exporter,
				  .context = context,
				  .output = plain,
				  .message = {.context = context},
				  .part = {.context = context}};
	struct numbering *numberings[] = {&profile.strings, &profile.functions, &profile.locations, &profile.mappings};

	write_sample_types(&profile);
	write_summary(&profile);
	write_samples(&profile);
	place_mappings(&profile);
	write_each(&profile, &profile.locations, write_location);
	write_each(&profile, &profile.mappings, write_mapping);
	write_each(&profile, &profile.functions, write_function);
	/* String 0 is the empty one. */
	emit(&profile, PROFILE_STRING);
	write_each(&profile, &profile.strings, write_string);
	for (size_t i = 0; i < LENGTH_OF(numberings); i++) {
		table_exit(&numberings[i]->by_key);
		free(numberings[i]->entries.items);
	}
	free(profile.message.items);
	free(profile.part.items);
	free(profile.tables.items);
	arena_exit(&profile.arena);
}

void export_pprof(struct exporter *exporter)
{
	gzip_through(&exporter->output, write_profile, exporter);
}
