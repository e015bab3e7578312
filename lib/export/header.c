/* SPDX-License-Identifier: MIT */
/* The feature sections of a recording as the comment lines of perf's --header. */
#include "base/cursor.h"
#include "base/sized.h"
#include "export/header_attr.h"
#include "format/environment.h"

#include <inttypes.h>
#include <time.h>

struct header {
	const pfa_environment *environment;
	struct buffer *buffer;
	struct cursor cursor; /* Over the section that is being written. Every loop stops at an overrun. */
};

static uint32_t next_u32(struct header *header)
{
	return cursor_u32(&header->cursor);
}

static const char *next_string(struct header *header)
{
	const uint32_t size = next_u32(header);
	const char *text = (const char *)cursor_bytes(&header->cursor, size);

	return text && memchr(text, '\0', size) ? text : "";
}

/* Counts down a loop over the items of a section. */
static bool has_more(const struct header *header, uint32_t *left)
{
	return (*left)-- > 0 && cursor_left(&header->cursor) > 0 && !header->cursor.overrun;
}

static void add_recorded(struct header *header, const char *before, const char *text, const char *after)
{
	buffer_add_text(header->buffer, before);
	buffer_add_name(header->buffer, text, 0);
	buffer_add_text(header->buffer, after);
}

static void add_list(struct header *header, const char *before, const char *after)
{
	for (uint32_t left = next_u32(header); has_more(header, &left);)
		add_recorded(header, before, next_string(header), after);
}

static void add_seconds(struct header *header, const char *before, uint64_t time, const char *after)
{
	buffer_format(header->buffer, "%s%" PRIu64 ".%06" PRIu64 "%s", before, time / NANOSECONDS_PER_SECOND,
		      time % NANOSECONDS_PER_SECOND / 1000, after);
}

static struct tm local_time(uint64_t wall_time)
{
	const time_t second = (time_t)(wall_time / NANOSECONDS_PER_SECOND);
	struct tm parts;

	return localtime_r(&second, &parts) ? parts : (struct tm){.tm_mday = 1};
}

static void add_cpu_counts(struct header *header)
{
	const uint32_t available = next_u32(header);

	buffer_format(header->buffer, "# nrcpus online : %" PRIu32 "\n# nrcpus avail : %" PRIu32 "\n", next_u32(header),
		      available);
}

static void add_memory(struct header *header)
{
	buffer_format(header->buffer, "# total memory : %" PRIu64 " kB\n", cursor_u64(&header->cursor));
}

static void add_command(struct header *header)
{
	buffer_add_text(header->buffer, "# cmdline : ");
	add_list(header, "", " ");
	buffer_add_text(header->buffer, "\n");
}

static void add_events(struct header *header)
{
	uint32_t left = next_u32(header);
	const uint32_t attr_size = next_u32(header);
	const pfa_event *event;

	for (size_t i = 0; has_more(header, &left) && (event = pfa_environment_event(header->environment, i)); i++) {
		cursor_bytes(&header->cursor, attr_size);

		uint32_t ids_left = next_u32(header);
		const char *separator = ", id = { ";

		add_recorded(header, "# event : name = ", next_string(header), ", ");
		for (; has_more(header, &ids_left); separator = ", ")
			buffer_format(header->buffer, "%s%" PRIu64 "%s", separator, cursor_u64(&header->cursor),
				      ids_left == 0 ? " }" : "");
		add_attr_members(header->buffer, event);
		buffer_add_text(header->buffer, "\n");
	}
}

/* The dies were added to the end of the section, but are printed before the threads. */
static void add_cpu_topology(struct header *header)
{
	const uint64_t cpu_count = environment_number(header->environment, "cpus_available");

	add_list(header, "# sibling sockets : ", "\n");

	struct header threads = *header;

	for (uint32_t left = next_u32(header); has_more(header, &left);)
		next_string(header);

	const uint8_t *cores = cursor_array(&header->cursor, cpu_count, 8);

	if (cores)
		add_list(header, "# sibling dies    : ", "\n");
	add_list(&threads, "# sibling threads : ", "\n");

	const uint8_t *dies = header->cursor.overrun ? NULL : cursor_array(&header->cursor, cpu_count, 4);
	const bool swapped = header->cursor.swapped;

	if (!cores)
		buffer_add_text(header->buffer, "# Core ID and Socket ID information is not available\n");
	for (size_t cpu = 0; cores && cpu < cpu_count; cpu++) {
		buffer_format(header->buffer, "# CPU %zu: Core ID %d", cpu, (int)load_u32(cores + 8 * cpu, swapped));
		if (dies)
			buffer_format(header->buffer, ", Die ID %d", (int)load_u32(dies + 4 * cpu, swapped));
		buffer_format(header->buffer, ", Socket ID %d\n", (int)load_u32(cores + 8 * cpu + 4, swapped));
	}
}

static void add_numa_topology(struct header *header)
{
	for (uint32_t left = next_u32(header); has_more(header, &left);) {
		const uint32_t node = next_u32(header);
		const uint64_t total = cursor_u64(&header->cursor), unused = cursor_u64(&header->cursor);

		buffer_format(header->buffer,
			      "# node%" PRIu32 " meminfo  : total = %" PRIu64 " kB, free = %" PRIu64
			      " kB\n# node%" PRIu32,
			      node, total, unused, node);
		add_recorded(header, " cpu list : ", next_string(header), "\n");
	}
}

static void add_pmus(struct header *header)
{
	const char *separator = "";

	buffer_add_text(header->buffer, "# pmu mappings: ");
	for (uint32_t left = next_u32(header); has_more(header, &left); separator = ", ") {
		const uint32_t type = next_u32(header);

		add_recorded(header, separator, next_string(header), " = ");
		buffer_format(header->buffer, "%" PRIu32, type);
	}
	buffer_add_text(header->buffer, *separator ? "\n" : "not available\n");
}

static void add_groups(struct header *header)
{
	const pfa_event *event;

	for (size_t i = 0; (event = pfa_environment_event(header->environment, i)); i++) {
		if (event->group_size < 2)
			continue;
		if (event->leader == i)
			add_recorded(header, "# group: ", event->group_name ? event->group_name : "", "{");
		add_recorded(header, "", event->name, i + 1 == (size_t)event->leader + event->group_size ? "}\n" : ",");
	}
}

static void add_caches(struct header *header)
{
	next_u32(header);
	buffer_add_text(header->buffer, "# CPU cache info:\n");
	for (uint32_t left = next_u32(header); has_more(header, &left);) {
		char type[32], size[32];
		const uint32_t level = next_u32(header);

		cursor_array(&header->cursor, 3, sizeof(uint32_t));
		pfa_text_escape(next_string(header), 0, type, sizeof type);
		pfa_text_escape(next_string(header), 0, size, sizeof size);
		buffer_format(header->buffer, "#  L%" PRIu32 " %-15s %8s", level, type, size);
		add_recorded(header, " [", next_string(header), "]\n");
	}
}

static void add_sample_times(struct header *header)
{
	const uint64_t first = cursor_u64(&header->cursor), last = cursor_u64(&header->cursor);
	const uint64_t microseconds = last > first ? (last - first) / 1000 + ((last - first) % 1000 >= 500) : 0;

	add_seconds(header, "# time of first sample : ", first, "\n");
	add_seconds(header, "# time of last sample : ", last, "\n");
	buffer_format(header->buffer, "# sample duration : %6" PRIu64 ".%03" PRIu64 " ms\n", microseconds / 1000,
		      microseconds % 1000);
}

/* The set bits of `count` words, as in "0-23,32". */
static void add_bit_ranges(struct header *header, const uint8_t *words, size_t count)
{
	const char *separator = "";
	uint64_t run = 0;

	for (uint64_t bit = 0; bit <= 64 * (uint64_t)count; bit++) {
		if (bit / 64 < count && (load_u64(words + bit / 64 * 8, header->cursor.swapped) >> bit % 64 & 1)) {
			run++;
		} else if (run > 0) {
			buffer_format(header->buffer, "%s%" PRIu64, separator, bit - run);
			if (run > 1)
				buffer_format(header->buffer, "-%" PRIu64, bit - 1);
			separator = ",";
			run = 0;
		}
	}
}

static void add_memory_topology(struct header *header)
{
	struct cursor *cursor = &header->cursor;

	cursor_u64(cursor);

	const uint64_t block_size = cursor_u64(cursor);
	uint32_t left = (uint32_t)cursor_u64(cursor);

	buffer_format(header->buffer, "# memory nodes (nr %" PRIu32 ", block size 0x%" PRIx64 "):\n", left, block_size);
	while (has_more(header, &left)) {
		const uint64_t node = cursor_u64(cursor), bits = cursor_u64(cursor);

		/* The number of bits is stored twice. */
		cursor_u64(cursor);

		const uint64_t word_count = bits / 64 + (bits % 64 != 0);
		const uint8_t *words = cursor_array(cursor, word_count, sizeof(uint64_t));
		const char *unit = "BKMG";
		uint64_t size = 0;

		for (size_t i = 0; words && i < word_count; i++)
			size += block_size * (uint64_t)__builtin_popcountll(load_u64(words + 8 * i, false));
		for (; size >= 1024 && unit[1]; size /= 1024)
			unit++;
		buffer_format(header->buffer, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node, size, *unit);
		add_bit_ranges(header, words, words ? (size_t)word_count : 0);
		buffer_add_text(header->buffer, "\n");
	}
}

static void add_clock_resolution(struct header *header)
{
	buffer_format(header->buffer, "# clockid frequency: %" PRIu64 " MHz\n", 1000 * cursor_u64(&header->cursor));
}

static void add_folder_version(struct header *header)
{
	buffer_format(header->buffer, "# directory data version : %" PRIu64 "\n", cursor_u64(&header->cursor));
}

static void add_compression(struct header *header)
{
	next_u32(header);

	const uint32_t method = next_u32(header), level = next_u32(header), ratio = next_u32(header);

	buffer_format(header->buffer, "# compressed : %s, level = %" PRIu32 ", ratio = %" PRIu32 "\n",
		      method == 1 ? "Zstd" : "Unknown", level, ratio);
}

static void add_capabilities(struct header *header, const char *pmu)
{
	const char *separator = "";

	add_recorded(header, "# ", pmu, " pmu capabilities: ");
	for (uint32_t left = next_u32(header); has_more(header, &left); separator = ", ") {
		add_recorded(header, separator, next_string(header), "=");
		add_recorded(header, "", next_string(header), "");
	}
	buffer_add_text(header->buffer, *separator ? "\n" : "not available\n");
}

static void add_cpu_capabilities(struct header *header)
{
	add_capabilities(header, "cpu");
}

/* Each PMU's name comes after its capabilities. */
static void add_pmu_capabilities(struct header *header)
{
	for (uint32_t pmus_left = next_u32(header); has_more(header, &pmus_left);) {
		struct header again = *header;

		for (uint32_t left = next_u32(header); has_more(header, &left); next_string(header))
			next_string(header);
		add_capabilities(&again, next_string(header));
	}
}

static void add_clock(struct header *header)
{
	static const char *const names[] = {[CLOCK_REALTIME] = "realtime",
					    [CLOCK_MONOTONIC] = "monotonic",
					    [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
					    [CLOCK_BOOTTIME] = "boottime",
					    [CLOCK_TAI] = "tai"};
	const uint64_t id = environment_number(header->environment, "clock_id"),
		       time = environment_number(header->environment, "clock_time"),
		       wall_time = environment_number(header->environment, "clock_wall_time");
	const char *name = id < LENGTH_OF(names) && names[id] ? names[id] : "(not found)";
	const struct tm parts = local_time(wall_time);
	char date[64];

	strftime(date, sizeof date, "%F %T", &parts);
	buffer_format(header->buffer, "# clockid: %s (%" PRIu64 ")\n# reference time: %s.%06" PRIu64, name, id, date,
		      wall_time % NANOSECONDS_PER_SECOND / 1000);
	add_seconds(header, " = ", wall_time, " (TOD) = ");
	buffer_format(header->buffer, "%" PRIu64 ".%09" PRIu64 " (%s)\n", time / NANOSECONDS_PER_SECOND,
		      time % NANOSECONDS_PER_SECOND, name);
}

static void add_hybrid_topology(struct header *header)
{
	buffer_add_text(header->buffer, "# hybrid cpu system:\n");
	for (uint32_t left = next_u32(header); has_more(header, &left);) {
		add_recorded(header, "# ", next_string(header), " cpu list : ");
		add_recorded(header, "", next_string(header), "\n");
	}
}

/* In the order of their ids, from 1 on. */
static const struct feature {
	const char *name;
	const char *label; /* The whole line if it ends with a newline; else the section's one string follows it. */
	void (*add)(struct header *header);
	bool is_long;
} features[] = {
	{"TRACING_DATA", NULL, NULL, false},
	{"BUILD_ID", NULL, NULL, false},
	{"HOSTNAME", "# hostname : ", NULL, false},
	{"OSRELEASE", "# os release : ", NULL, false},
	{"VERSION", "# perf version : ", NULL, false},
	{"ARCH", "# arch : ", NULL, false},
	{"NRCPUS", NULL, add_cpu_counts, false},
	{"CPUDESC", "# cpudesc : ", NULL, false},
	{"CPUID", "# cpuid : ", NULL, false},
	{"TOTAL_MEM", NULL, add_memory, false},
	{"CMDLINE", NULL, add_command, false},
	{"EVENT_DESC", NULL, add_events, false},
	{"CPU_TOPOLOGY", NULL, add_cpu_topology, true},
	{"NUMA_TOPOLOGY", NULL, add_numa_topology, true},
	{"BRANCH_STACK", "# contains samples with branch stack\n", NULL, false},
	{"PMU_MAPPINGS", NULL, add_pmus, false},
	{"GROUP_DESC", NULL, add_groups, false},
	{"AUXTRACE", "# contains AUX area data (e.g. instruction trace)\n", NULL, false},
	{"STAT", "# contains stat data\n", NULL, false},
	{"CACHE", NULL, add_caches, true},
	{"SAMPLE_TIME", NULL, add_sample_times, false},
	{"MEM_TOPOLOGY", NULL, add_memory_topology, true},
	{"CLOCKID", NULL, add_clock_resolution, false},
	{"DIR_FORMAT", NULL, add_folder_version, false},
	{"BPF_PROG_INFO", NULL, NULL, false},
	{"BPF_BTF", NULL, NULL, false},
	{"COMPRESSED", NULL, add_compression, false},
	{"CPU_PMU_CAPS", NULL, add_cpu_capabilities, false},
	{"CLOCK_DATA", NULL, add_clock, false},
	{"HYBRID_TOPOLOGY", NULL, add_hybrid_topology, true},
	{"PMU_CAPS", NULL, add_pmu_capabilities, false},
};

static void add_features(struct header *header, bool with_topology)
{
	const struct section *sections = header->environment->sections + 1;

	for (size_t i = 0; i < LENGTH_OF(features); i++) {
		const struct feature *feature = &features[i];

		if (!sections[i].bytes)
			continue;
		header->cursor = cursor_over(sections[i].bytes, sections[i].size, header->environment->swapped);
		if (feature->is_long && !with_topology)
			buffer_format(header->buffer, "# %s info available, use -I to display\n", feature->name);
		else if (feature->add)
			feature->add(header);
		else if (feature->label && strchr(feature->label, '\n'))
			buffer_add_text(header->buffer, feature->label);
		else if (feature->label)
			add_recorded(header, feature->label, next_string(header), "\n");
	}
	buffer_add_text(header->buffer, "# missing features: ");
	for (size_t i = 0; i < LENGTH_OF(features); i++) {
		if (!sections[i].bytes)
			buffer_format(header->buffer, "%s ", features[i].name);
	}
	buffer_add_text(header->buffer, "\n");
}

/* The host's locale must not translate the names, as it would in strftime(). */
static void add_capture_time(struct header *header, uint64_t wall_time)
{
	const struct tm parts = local_time(wall_time);

	buffer_format(header->buffer, "# captured on    : %.3s %.3s %2d %02d:%02d:%02d %d\n",
		      &"SunMonTueWedThuFriSat"[3 * parts.tm_wday],
		      &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * parts.tm_mon], parts.tm_mday, parts.tm_hour,
		      parts.tm_min, parts.tm_sec, 1900 + parts.tm_year);
}

static void add_file_facts(struct header *header)
{
	const pfa_environment *environment = header->environment;
	const uint64_t finished = environment_number(environment, "finished"),
		       size = environment_number(environment, "record_bytes");

	if (finished != 0)
		add_capture_time(header, finished);
	if (!(environment->flags & PFA_ENVIRONMENT_FINISHED) || environment->streams.count != 1)
		return;

	const uint64_t offset = environment->streams.items[0].first_offset;

	buffer_format(header->buffer,
		      "# header version : 1\n# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
		      "\n# feat offset    : %" PRIu64 "\n",
		      offset, size, offset + size);
}

pfa_status pfa_environment_export(const pfa_environment *environment, uint32_t flags, pfa_writer writer, void *user,
				  pfa_error *error)
{
	if (!environment || !writer)
		return fail_null(error);

	pfa_status status = check_flags(flags, PFA_ENVIRONMENT_EXPORT_TOPOLOGY, __func__, error);

	if (status != PFA_OK)
		return status;

	struct output output = {{.context = environment->context}, writer, user, LOCAL_ERROR};
	struct header header = {.environment = environment, .buffer = &output.buffer};

	buffer_add_text(header.buffer, "# ========\n");
	add_file_facts(&header);
	add_features(&header, flags & PFA_ENVIRONMENT_EXPORT_TOPOLOGY);
	buffer_add_text(header.buffer, "# ========\n#\n");
	return output_finish(&output, error);
}
