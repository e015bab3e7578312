/* SPDX-License-Identifier: MIT */
/*
 * Writes a timeline in the Firefox Profiler's processed format, which has its tables as one list for each column.
 * Version 60 is the first in which all threads share their stacks. Later profilers upgrade it as they load it.
 */
#include "base/sized.h"
#include "export/timeline_plan.h"
#include "format/environment.h"

#include <inttypes.h>
#include <perfanalysis/perfanalysis.h>
#include <stddef.h>

struct profile {
	const pfa_timeline *timeline;
	const char *title;
	struct timeline_plan plan;
	struct output output;
	struct buffer *buffer;
};

static void add(struct profile *profile, const char *text)
{
	buffer_add_text(profile->buffer, text);
}

/* Starts an item of a list. False once the export should stop. */
static bool start_item(struct profile *profile, size_t position)
{
	if (position > 0)
		buffer_add(profile->buffer, ",", 1);
	return output_flush_if_full(&profile->output);
}

static void add_index(struct profile *profile, int32_t index, const char *none)
{
	if (index < 0)
		add(profile, none);
	else
		buffer_add_decimal(profile->buffer, (uint64_t)index);
}

/* Exactly, and whatever decimal point the host's locale has. */
static void add_milliseconds(struct profile *profile, uint64_t nanoseconds)
{
	char fraction[sizeof ".000000"] = ".";
	size_t length = 1;

	buffer_add_decimal(profile->buffer, nanoseconds / MILLISECOND);
	for (uint64_t unit = MILLISECOND; nanoseconds % unit != 0; unit /= 10)
		fraction[length++] = (char)('0' + nanoseconds % unit / (unit / 10));
	buffer_add(profile->buffer, fraction, length > 1 ? length : 0);
}

static void add_time(struct profile *profile, uint64_t time)
{
	add_milliseconds(profile, time > profile->plan.start ? time - profile->plan.start : 0);
}

static void add_member(struct profile *profile, const char *key, const char *text)
{
	if (!text)
		return;
	buffer_format(profile->buffer, ",\"%s\":", key);
	buffer_add_json_string(profile->buffer, text);
}

/* A column is either the same text in each row, or a number from each row, with that text for a negative one. */
struct column {
	const char *key, *text;
	ptrdiff_t offset;
};

enum { CONSTANT = -1, ROW_NUMBER = -2 };

struct rows {
	const void *items;
	size_t count, item_size;
	bool are_pointers;
};

#define ROWS_OF(array, are_pointers) ((struct rows){(array).items, (array).count, sizeof *(array).items, are_pointers})

static int32_t cell_of(struct rows rows, size_t index, ptrdiff_t offset)
{
	if (offset < 0)
		return offset == ROW_NUMBER ? (int32_t)index : NO_INDEX;

	const void *item = (const uint8_t *)rows.items + index * rows.item_size;
	const uint8_t *row = rows.are_pointers ? *(const uint8_t *const *)item : item;

	return *(const int32_t *)(const void *)(row + offset);
}

static void add_table(struct profile *profile, const char *name, struct rows rows, const struct column *columns)
{
	buffer_format(profile->buffer, ",\n\"%s\":{\"length\":%zu", name, rows.count);
	for (const struct column *column = columns; column->key; column++) {
		buffer_format(profile->buffer, ",\"%s\":[", column->key);
		for (size_t i = 0; i < rows.count && start_item(profile, i); i++)
			add_index(profile, cell_of(rows, i, column->offset), column->text);
		add(profile, "]");
	}
	add(profile, "}");
}

static void add_shared_tables(struct profile *profile)
{
	static const struct column stacks[] =
		{
			{"prefix", "null", offsetof(struct timeline_stack, prefix)},
			{"frame", "null", offsetof(struct timeline_stack, frame)},
			{0},
		},
				   frames[] =
					   {
						   {"func", "null", offsetof(struct timeline_frame, function)},
						   {"category", "null", offsetof(struct timeline_frame, category)},
						   {"line", "null", offsetof(struct timeline_frame, line)},
						   {"inlineDepth", "0", offsetof(struct timeline_frame, inline_depth)},
						   {"nativeSymbol", "null", offsetof(struct timeline_frame, symbol)},
						   {"subcategory", "0", CONSTANT},
						   {"address", "-1", CONSTANT},
						   {"column", "null", CONSTANT},
						   {"innerWindowID", "0", CONSTANT},
						   {0},
					   },
				   functions[] =
					   {
						   {"name", "null", offsetof(struct timeline_function, name)},
						   {"resource", "-1", offsetof(struct timeline_function, object)},
						   {"source", "null", offsetof(struct timeline_function, source)},
						   {"lineNumber", "null",
						    offsetof(struct timeline_function, start_line)},
						   {"columnNumber", "null", CONSTANT},
						   {"isJS", "false", CONSTANT},
						   {"relevantForJS", "false", CONSTANT},
						   {0},
					   },
				   symbols[] =
					   {
						   {"libIndex", "null", offsetof(struct timeline_symbol, object)},
						   {"name", "null", offsetof(struct timeline_symbol, name)},
						   {"address", "0", offsetof(struct timeline_symbol, address)},
						   {"functionSize", "null", offsetof(struct timeline_symbol, size)},
						   {0},
					   },
				   /* A resource of type 1 is a library. */
		objects[] =
			{
				{"name", "null", 0},
				{"lib", "null", ROW_NUMBER},
				{"host", "null", CONSTANT},
				{"type", "1", CONSTANT},
				{0},
			},
				   sources[] = {
					   {"filename", "null", 0},
					   {"uuid", "null", CONSTANT},
					   {0},
				   };
	const struct timeline_code *code = &profile->timeline->code;

	add(profile, ",\n\"libs\":[");
	buffer_add(profile->buffer, code->libraries.items, code->libraries.count);
	add(profile, "],\n\"shared\":{\"stringArray\":[");
	buffer_add(profile->buffer, code->strings.items, code->strings.count);
	add(profile, "]");
	add_table(profile, "stackTable", ROWS_OF(code->stacks, false), stacks);
	add_table(profile, "frameTable", ROWS_OF(code->frames, false), frames);
	add_table(profile, "funcTable", ROWS_OF(code->functions, true), functions);
	add_table(profile, "nativeSymbols", ROWS_OF(code->symbols, false), symbols);
	add_table(profile, "resourceTable", ROWS_OF(code->object_names, false), objects);
	add_table(profile, "sources", ROWS_OF(code->source_names, false), sources);
	add(profile, "}");
}

/* The template of a marker's label, as in "pid={marker.data.pid}". */
static void add_field_template(struct profile *profile, const char *key, const pfa_event *event)
{
	const char *separator = "";
	const pfa_field *field;

	buffer_format(profile->buffer, ",\"%s\":\"", key);
	for (size_t i = 0; (field = pfa_event_field(event, i)); i++) {
		if (field->flags & PFA_FIELD_COMMON)
			continue;
		add(profile, separator);
		add_field_key(profile->buffer, field);
		add(profile, "={marker.data.");
		add_field_key(profile->buffer, field);
		add(profile, "}");
		separator = " ";
	}
	add(profile, "\"");
}

#define IN_CHART_AND_TABLE "\"display\":[\"marker-chart\",\"marker-table\"]"

static void add_tracepoint_schema(struct profile *profile, const pfa_event *event)
{
	const pfa_field *field;

	buffer_format(profile->buffer, ",\n{\"name\":\"Tracepoint%" PRIu32 "\"," IN_CHART_AND_TABLE, event->index);
	add_field_template(profile, "tableLabel", event);
	add(profile, ",\"fields\":[{\"key\":\"on_cpu\",\"label\":\"CPU\",\"format\":\"integer\"}");
	for (size_t i = 0; (field = pfa_event_field(event, i)); i++) {
		if (field->flags & PFA_FIELD_COMMON)
			continue;
		add(profile, ",{\"key\":\"");
		add_field_key(profile->buffer, field);
		add(profile, "\"");
		add_member(profile, "label", field->name);
		/* The format "integer" would put commas into a pid, and round what is large. */
		add(profile, ",\"format\":\"string\"}");
	}
	add(profile, "]}");
}

static void add_marker_schemas(struct profile *profile)
{
	add(profile, ",\n\"markerSchema\":[{\"name\":\"Wait\"," IN_CHART_AND_TABLE ",\"fields\":[]},"
		     "{\"name\":\"Count\"," IN_CHART_AND_TABLE ",\"tableLabel\":\"{marker.data.count}\","
		     "\"fields\":[{\"key\":\"count\",\"label\":\"Count\",\"format\":\"integer\"}]}");
	for (size_t i = 0; i < profile->timeline->events.count && output_flush_if_full(&profile->output); i++) {
		const pfa_event *event = pfa_environment_event(profile->plan.environment, i);

		if (profile->timeline->events.items[i].samples > 0 && event->type == PERF_TYPE_TRACEPOINT)
			add_tracepoint_schema(profile, event);
	}
	add(profile, "]");
}

/* Without a recorded wall clock, the last moment is taken to be as old as the file. */
static uint64_t wall_time_of_start(const struct timeline_plan *plan)
{
	const uint64_t wall_time = pfa_environment_wall_time(plan->environment, plan->start);
	const uint64_t finished = environment_number(plan->environment, "finished"), length = plan->end - plan->start;

	return wall_time != 0 || finished < length ? wall_time : finished - length;
}

static const char *default_title(const pfa_timeline *timeline)
{
	const struct track *busiest = NULL;

	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct track *track = timeline->tracks.items[i];

		if (track->process && pfa_thread_comm(track->process->thread) &&
		    (!busiest || track->moments.count > busiest->moments.count))
			busiest = track;
	}
	return busiest ? pfa_thread_comm(busiest->process->thread) : "perf";
}

static void add_entry(struct profile *profile, const char *label, const char *value)
{
	add(profile, "{\"format\":\"string\"");
	add_member(profile, "label", label);
	add_member(profile, "value", value ? value : "none");
	add(profile, "}");
}

#define CATEGORY(name, colour) "{\"name\":\"" name "\",\"color\":\"" colour "\",\"subcategories\":[\"Other\"]}"

static void add_meta(struct profile *profile)
{
	static const char categories[] = CATEGORY("Other", "grey") "," CATEGORY("User", "yellow") "," CATEGORY(
		"Kernel", "orange") "," CATEGORY("JIT", "green") "," CATEGORY("Off CPU", "lightblue");
	const struct timeline_plan *plan = &profile->plan;

	add(profile, "{\"meta\":{\"version\":32,\"preprocessedProfileVersion\":60,\"processType\":0,\"stackwalk\":1,"
		     "\"symbolicated\":true,\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
		     "\"sourceCodeIsNotOnSearchfox\":true,\"importedFrom\":\"perf\",\"platform\":\"Linux\","
		     "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
	add_member(profile, "product", profile->title);
	add_member(profile, "oscpu", pfa_environment_fact(plan->environment, "release"));
	add_member(profile, "abi", pfa_environment_fact(plan->environment, "arch"));
	add_member(profile, "CPUName", pfa_environment_fact(plan->environment, "cpu_description"));
	add(profile, ",\"interval\":");
	add_milliseconds(profile, plan->interval);
	add(profile, ",\"startTime\":");
	add_milliseconds(profile, wall_time_of_start(plan));
	if (plan->end > plan->start) {
		add(profile, ",\"profilingStartTime\":0,\"profilingEndTime\":");
		add_milliseconds(profile, plan->end - plan->start + plan->interval);
	}
	add(profile, ",\"extra\":[{\"label\":\"perf\",\"entries\":[");
	add_entry(profile, "Sampled event", plan->main_event ? plan->main_event->name : NULL);
	add(profile, ",");
	add_entry(profile, "Command line", pfa_environment_fact(plan->environment, "command"));
	add(profile, "]}]");
	add(profile, ",\n\"categories\":[");
	add(profile, categories);
	add(profile, "]");
	add_marker_schemas(profile);
	add(profile, "}");
}

enum sample_column { SAMPLE_STACK, SAMPLE_TIME, SAMPLE_WEIGHT, SAMPLE_CPU_TIME };

/* Returns the number of samples. */
static size_t add_sample_column(struct profile *profile, const struct track *track, const char *key,
				enum sample_column column)
{
	struct sample_cursor cursor = {0};
	const struct planned_sample *sample = &cursor.sample;
	size_t count = 0;

	buffer_format(profile->buffer, "\"%s\":[", key);
	while (plan_next_sample(&profile->plan, track, &cursor) && start_item(profile, count++)) {
		if (column == SAMPLE_STACK)
			add_index(profile, sample->stack, "null");
		else if (column == SAMPLE_TIME)
			add_time(profile, sample->time);
		else if (column == SAMPLE_WEIGHT)
			add_milliseconds(profile, sample->length);
		else
			buffer_add_decimal(profile->buffer, sample->is_on_cpu ? sample->length : 0);
	}
	add(profile, "],");
	return count;
}

/* Waits have any length, so with them a call tree adds up time. Otherwise it counts samples. */
static void add_samples(struct profile *profile, const struct track *track)
{
	add(profile, ",\n\"samples\":{");
	add_sample_column(profile, track, "stack", SAMPLE_STACK);

	const size_t count = add_sample_column(profile, track, "time", SAMPLE_TIME);

	if (profile->plan.knows_cpu_time)
		add_sample_column(profile, track, "threadCPUDelta", SAMPLE_CPU_TIME);
	if (profile->plan.has_waits)
		add_sample_column(profile, track, "weight", SAMPLE_WEIGHT);
	buffer_format(profile->buffer, "%s,\"length\":%zu}",
		      profile->plan.has_waits ? "\"weightType\":\"tracing-ms\""
					      : "\"weight\":null,\"weightType\":\"samples\"",
		      count);
}

static void add_marker_name(struct profile *profile, const struct moment *moment)
{
	const pfa_timeline *timeline = profile->timeline;

	if (moment_is_wait(moment))
		add_index(profile, moment->kind == MOMENT_SLEEP ? timeline->sleep_name : timeline->preemption_name,
			  "null");
	else
		add_index(profile,
			  moment->kind == MOMENT_LOSS ? timeline->loss_name
						      : timeline->events.items[moment->event].name,
			  "null");
}

static void add_marker_start(struct profile *profile, const struct moment *moment)
{
	add_time(profile, moment->time);
}

static void add_marker_end(struct profile *profile, const struct moment *moment)
{
	if (moment_is_wait(moment))
		add_time(profile, moment->time + moment->period);
	else
		add(profile, "null");
}

/* 0 is an instant, and 1 an interval. */
static void add_marker_phase(struct profile *profile, const struct moment *moment)
{
	add(profile, moment_is_wait(moment) ? "1" : "0");
}

static void add_marker_category(struct profile *profile, const struct moment *moment)
{
	const enum category other = moment->kind == MOMENT_TRACEPOINT ? CATEGORY_KERNEL : CATEGORY_OTHER;

	buffer_add_decimal(profile->buffer, moment_is_wait(moment) ? CATEGORY_OFF_CPU : other);
}

static void add_marker_data(struct profile *profile, const struct moment *moment)
{
	if (moment->kind == MOMENT_TRACEPOINT) {
		add(profile, "{\"type\":\"Tracepoint");
		buffer_add_decimal(profile->buffer, moment->event);
		add(profile, "\"");
		add(profile, (const char *)profile->timeline->fields.items + moment->fields_offset);
	} else if (moment_is_wait(moment)) {
		add(profile, "{\"type\":\"Wait\"");
	} else {
		add(profile, "{\"type\":\"Count\",\"count\":");
		buffer_add_decimal(profile->buffer, moment->period);
	}
	if (moment->stack != NO_INDEX) {
		add(profile, ",\"cause\":{\"stack\":");
		add_index(profile, moment->stack, "null");
		add(profile, "}");
	}
	add(profile, "}");
}

static void add_markers(struct profile *profile, const struct track *track)
{
	static const struct {
		const char *key;
		void (*add)(struct profile *profile, const struct moment *moment);
	} columns[] = {
		{"name", add_marker_name},   {"startTime", add_marker_start},	{"endTime", add_marker_end},
		{"phase", add_marker_phase}, {"category", add_marker_category}, {"data", add_marker_data},
	};
	size_t count = 0;

	add(profile, ",\n\"markers\":{");
	for (size_t column = 0; column < LENGTH_OF(columns); column++) {
		buffer_format(profile->buffer, "\"%s\":[", columns[column].key);
		count = 0;
		for (size_t i = 0; i < track->moments.count; i++) {
			const struct moment *moment = &track->moments.items[i];

			if (plan_is_marker(&profile->plan, moment) && start_item(profile, count++))
				columns[column].add(profile, moment);
		}
		add(profile, "],");
	}
	buffer_format(profile->buffer, "\"length\":%zu}", count);
}

/* `thread` can be NULL. */
static void add_lifetime(struct profile *profile, const pfa_thread *thread, const char *start_key, const char *end_key)
{
	buffer_format(profile->buffer, ",\"%s\":", start_key);
	add_time(profile, pfa_thread_start_time(thread));
	buffer_format(profile->buffer, ",\"%s\":", end_key);
	if (pfa_thread_exit_time(thread) != 0)
		add_time(profile, pfa_thread_exit_time(thread));
	else
		add(profile, "null");
}

/* A number that the kernel used again gets a suffix, since the profiler would take the two for one. */
static void add_thread(struct profile *profile, const struct track *track)
{
	const pfa_thread *thread = track->thread, *main_thread = track->process ? track->process->thread : NULL;
	const char *name = pfa_thread_comm(thread);

	buffer_format(profile->buffer,
		      "\n{\"processType\":\"default\",\"pausedRanges\":[],\"isMainThread\":%s,\"pid\":\"%" PRId32,
		      track == track->process ? "true" : "false", pfa_thread_pid(thread));
	if (track->process && track->process->namesakes > 0)
		buffer_format(profile->buffer, ".%" PRIu32, track->process->namesakes);
	if (track->namesakes > 0)
		buffer_format(profile->buffer, "\",\"tid\":\"%" PRId32 ".%" PRIu32 "\"", pfa_thread_tid(thread),
			      track->namesakes);
	else
		buffer_format(profile->buffer, "\",\"tid\":%" PRId32, pfa_thread_tid(thread));
	add_member(profile, "name", name ? name : "[unknown]");
	add_member(profile, "processName", pfa_thread_comm(main_thread));
	add_lifetime(profile, main_thread, "processStartupTime", "processShutdownTime");
	add_lifetime(profile, thread, "registerTime", "unregisterTime");
	add_samples(profile, track);
	add_markers(profile, track);
	add(profile, "}");
}

pfa_status pfa_timeline_export(pfa_timeline *timeline, uint32_t format, const pfa_export_options *options,
			       pfa_writer writer, void *user, pfa_error *error)
{
	pfa_export_options given;

	if (!timeline || !writer)
		return fail_null(error);
	if (format != PFA_EXPORT_FIREFOX)
		return fail(error, PFA_ERROR_ARGUMENT, "a timeline is exported for the Firefox Profiler");

	pfa_status status = read_sized(&given, sizeof given, options, "pfa_export_options", error);

	if (status != PFA_OK || (status = check_flags(given.flags, 0, "the export of a timeline", error)) != PFA_OK)
		return status;
	/* The tables can be incomplete then. */
	if (timeline->context->exhausted)
		return fail_memory(error);

	struct profile profile = {timeline,
				  given.title ? given.title : default_title(timeline),
				  timeline_make_plan(timeline),
				  {{.context = timeline->context}, writer, user, LOCAL_ERROR},
				  NULL};

	profile.buffer = &profile.output.buffer;
	add_meta(&profile);
	add_shared_tables(&profile);
	add(&profile, ",\n\"threads\":[");
	for (size_t i = 0; i < timeline->tracks.count && start_item(&profile, i); i++)
		add_thread(&profile, timeline->tracks.items[i]);
	add(&profile, "]}\n");
	return output_finish(&profile.output, error);
}

pfa_status pfa_timeline_export_to_descriptor(pfa_timeline *timeline, uint32_t format, const pfa_export_options *options,
					     int descriptor, pfa_error *error)
{
	return pfa_timeline_export(timeline, format, options, write_to_descriptor, &descriptor, error);
}
