/* SPDX-License-Identifier: MIT */
/*
 * A program written against release 1.1, which is never changed and must work with every later library. It calls each
 * function that 1.1 added, on a short recording of its own code that it makes up.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition)
#define OK(call) EXPECT((call) == PFA_OK)

enum { PARENT = 7, CHILD = 8, CPU = 1, TICKS = 11, SWITCHES = 12, TRACEPOINT = 300, CGROUP = 5, HOSTNAME_SECTION = 3 };

static pfa_error error = PFA_ERROR_INIT;

static void expect(int holds, const char *text)
{
	if (holds)
		return;
	fprintf(stderr, "%s does not hold; the last error was: %s\n", text, error.message);
	exit(1);
}

static int is(const char *text, const char *wanted)
{
	return text && strcmp(text, wanted) == 0;
}

/* The functions that the samples are in. */
enum { WORK_LINE = __LINE__ + 1 };
static int work(int number)
{
	return number * 3 + 1;
}

static int drive(int number)
{
	return work(number) + work(number + 1);
}

#define WORK ((uint64_t)(uintptr_t)work)
#define IN_DRIVE ((uint64_t)(uintptr_t)drive + 1)

/* A recording, or the text of an export. */
static struct bytes {
	size_t size;
	char items[16384];
} recording, output;

static pfa_status append(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	struct bytes *to = user;

	if (size >= sizeof to->items - to->size)
		return pfa_error_set(failure, PFA_ERROR_LIMIT, "the client has no room");
	memcpy(to->items + to->size, bytes, size);
	to->items[to->size += size] = '\0';
	return PFA_OK;
}

static struct bytes *empty_output(void)
{
	output.size = 0;
	return &output;
}

static void put(const void *bytes, size_t size)
{
	OK(append(&recording, bytes, size, &error));
}

#define PUT(type, ...) put((const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

static void put_header(uint32_t type, uint16_t misc, size_t body_size)
{
	const struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};

	put(&header, sizeof header);
}

static void put_record(uint32_t type, uint16_t misc, uint64_t time, const void *body, size_t size)
{
	put_header(type, misc, size + 32);
	put(body, size);
	PUT(uint32_t, CHILD, CHILD);
	PUT(uint64_t, time);
	PUT(uint32_t, CPU, 0);
	PUT(uint64_t, SWITCHES);
}

static void put_sample(uint64_t event, uint64_t time, uint64_t period)
{
	const struct {
		uint32_t size;
		int32_t prev_pid;
		char prev_comm[4];
		uint16_t ports[2];
	} raw = {12, CHILD, "app", {80, 443}};

	put_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 72 + sizeof raw);
	PUT(uint64_t, event, WORK);
	PUT(uint32_t, CHILD, CHILD);
	PUT(uint64_t, time);
	PUT(uint32_t, CPU, 0);
	PUT(uint64_t, period, 2, WORK, IN_DRIVE);
	put(&raw, sizeof raw);
}

/* A child starts, ticks once, sleeps for 3000 ns, ticks again and exits. */
static void make_recording(const pfa_map *code)
{
	const struct {
		uint32_t pid, tid;
		uint64_t start, length, offset;
		char path[16];
	} map = {CHILD,
		 CHILD,
		 pfa_map_start(code),
		 pfa_map_end(code) - pfa_map_start(code),
		 pfa_map_offset(code),
		 "/proc/self/exe"};
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
		uint64_t time;
	} task = {CHILD, PARENT, CHILD, PARENT, 100};
	const struct {
		uint32_t pid, tid;
		char name[8];
	} comm = {CHILD, CHILD, "app"};
	const struct {
		uint64_t id;
		char path[8];
	} cgroup = {CGROUP, "/shop"};

	put_record(PERF_RECORD_FORK, 0, 100, &task, sizeof task);
	put_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 200, &comm, sizeof comm);
	put_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 300, &map, sizeof map);
	put_record(PERF_RECORD_CGROUP, 0, 400, &cgroup, sizeof cgroup);
	put_sample(TICKS, 1000, 500);
	put_sample(SWITCHES, 2000, 1);
	put_record(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 2000, "", 0);
	put_record(PERF_RECORD_SWITCH, 0, 5000, "", 0);
	put_sample(TICKS, 6000, 200);
	put_record(PERF_RECORD_LOST, 0, 7000, (const uint64_t[]){TICKS, 4}, 16);
	task.time = 8000;
	put_record(PERF_RECORD_EXIT, 0, 8000, &task, sizeof task);
}

static pfa_status describe(void *user, pfa_environment *environment, pfa_error *failure)
{
	static const char format[] = "name: sched_switch\nID: 300\nformat:\n"
				     "\tfield:int prev_pid;\toffset:0;\tsize:4;\tsigned:1;\n"
				     "\tfield:char prev_comm[4];\toffset:4;\tsize:4;\tsigned:0;\n"
				     "\tfield:u16 ports[2];\toffset:8;\tsize:4;\tsigned:0;\n\nprint fmt: \"gone\"\n";
	const struct {
		uint32_t size;
		char name[12];
	} host = {12, "client-host"};
	struct perf_event_attr attr = {.size = sizeof attr,
				       .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						      PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
						      PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
				       .sample_id_all = 1};

	(void)user;
	OK(pfa_environment_add_event(environment, &attr, sizeof attr, "ticks", &(uint64_t){TICKS}, 1, failure));
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = TRACEPOINT;
	attr.sample_period = attr.context_switch = 1;
	OK(pfa_environment_add_event(environment, &attr, sizeof attr, NULL, &(uint64_t){SWITCHES}, 1, failure));
	OK(pfa_environment_add_tracepoint_format(environment, "sched", format, sizeof format - 1, failure));
	OK(pfa_environment_add_section(environment, HOSTNAME_SECTION, (const uint8_t *)&host, sizeof host, failure));
	return pfa_environment_add_cpu_socket(environment, CPU, 3, failure);
}

static pfa_status read_recording(void *user, uint32_t stream, uint8_t *buffer, size_t capacity, size_t *size,
				 pfa_error *failure)
{
	size_t *position = user;

	(void)stream, (void)failure;
	*size = recording.size - *position < capacity ? recording.size - *position : capacity;
	memcpy(buffer, recording.items + *position, *size);
	*position += *size;
	return *size > 0 ? PFA_OK : PFA_END;
}

static pfa_session *open_session(uint64_t flags, uint64_t worker_count)
{
	const pfa_source_ops ops = {.size = sizeof ops, .describe = describe, .read = read_recording, .destroy = free};
	const pfa_session_options options = {.size = sizeof options, .flags = flags, .worker_count = worker_count};
	pfa_session *session;
	pfa_source *source;

	OK(pfa_source_new(&ops, calloc(1, sizeof(size_t)), "client", &source, &error));
	EXPECT(pfa_live_add_process(source, PARENT, &error) == PFA_ERROR_ARGUMENT);
	OK(pfa_session_new(source, &options, &session, &error));
	pfa_source_put(source);
	return session;
}

static const pfa_record *next_record(pfa_session *session, pfa_timeline *timeline)
{
	const pfa_record *record;

	OK(pfa_session_next_record(session, &record, &error));
	OK(record->sample ? pfa_timeline_add(timeline, record->sample, &error)
			  : pfa_timeline_add_record(timeline, record, &error));
	return record;
}

static void use_fields(const pfa_sample *sample)
{
	const pfa_field *pid = pfa_event_field(sample->event, 0), *ports = pfa_event_find_field(sample->event, "ports");
	const uint8_t *bytes;
	const char *text;
	uint64_t value;
	size_t size;

	EXPECT(is(sample->event->name, "sched:sched_switch") && pfa_event_field_count(sample->event) == 3);
	EXPECT(is(pid->name, "prev_pid") && pid->kind == PFA_FIELD_INTEGER && pid->flags == PFA_FIELD_SIGNED);
	EXPECT(ports->kind == PFA_FIELD_ARRAY && ports->index == 2 && ports->offset == 8 && ports->element_size == 2);
	EXPECT(strncmp(pfa_event_print_format(sample->event), "\"gone\"", 6) == 0);
	EXPECT(pfa_sample_field_integer(sample, pid, &value, &error) == PFA_OK && value == CHILD);
	EXPECT(pfa_sample_field_element(sample, ports, 1, &value, &error) == PFA_OK && value == 443);
	EXPECT(pfa_sample_field_element(sample, ports, 2, &value, &error) == PFA_END);
	OK(pfa_sample_field_bytes(sample, pfa_event_field(sample->event, 1), &bytes, &size, &error));
	EXPECT(size == 3 && memcmp(bytes, "app", 3) == 0);
	EXPECT(pfa_sample_field_text(sample, ports, &text, &error) == PFA_OK && is(text, "[80,443]"));
}

static void use_records(int null_device)
{
	const pfa_timeline_options options = {.size = sizeof options, .resolve_flags = PFA_RESOLVE_LINES};
	const pfa_export_options titled = {.size = sizeof titled, .title = "Client's title"};
	pfa_session *session = open_session(0, 0);
	const pfa_environment *environment = pfa_session_environment(session);
	pfa_timeline *timeline;

	OK(pfa_timeline_new(session, &options, &timeline, &error));

	const pfa_record *record = next_record(session, timeline);

	EXPECT(record->task && record->task->parent_pid == PARENT && record->pid == CHILD && record->cpu == CPU &&
	       !record->comm);

	pfa_thread *thread = pfa_thread_get(record->thread);

	EXPECT(pfa_thread_parent_pid(thread) == PARENT && pfa_thread_parent_tid(thread) == PARENT);
	EXPECT(pfa_thread_parent_id(thread) == pfa_thread_id(pfa_session_thread(session, PARENT)));
	record = next_record(session, timeline);
	EXPECT(is(record->comm->name, "app") && record->comm->is_exec && record->id == SWITCHES);
	record = next_record(session, timeline);
	EXPECT(is(record->map->path, "/proc/self/exe") && record->map->flags == PFA_MAP_RECORD_EXECUTABLE);
	EXPECT(record->map->start <= WORK && WORK < record->map->end);
	EXPECT(next_record(session, timeline)->cgroup->id == CGROUP);
	EXPECT(next_record(session, timeline)->sample->off_cpu == 0);
	use_fields(next_record(session, timeline)->sample);
	EXPECT(next_record(session, timeline)->context_switch->out == 1);
	EXPECT(next_record(session, timeline)->context_switch->out == 0);
	EXPECT(next_record(session, timeline)->sample->period == 200);
	EXPECT(next_record(session, timeline)->lost->count == 4);
	EXPECT(next_record(session, timeline)->type == PERF_RECORD_EXIT);
	EXPECT(pfa_thread_start_time(thread) == 100 && pfa_thread_exit_time(thread) == 8000);
	pfa_thread_put(thread);

	EXPECT(is(pfa_environment_cgroup_path(environment, CGROUP), "/shop") &&
	       pfa_environment_wall_time(environment, 100) == 0);
	EXPECT(pfa_environment_cpu_socket(environment, CPU) == 3 && pfa_environment_cpu_socket(environment, 0) == -1);
	OK(pfa_environment_export(environment, PFA_ENVIRONMENT_EXPORT_TOPOLOGY, append, empty_output(), &error));
	EXPECT(strstr(output.items, "client-host") != NULL);
	pfa_session_put(session);

	pfa_timeline_put(pfa_timeline_get(timeline));
	OK(pfa_timeline_export(timeline, PFA_EXPORT_FIREFOX, &titled, append, empty_output(), &error));
	EXPECT(strstr(output.items, "\"Client's title\"") && strstr(output.items, "\"drive\""));
	OK(pfa_timeline_export_to_descriptor(timeline, PFA_EXPORT_FIREFOX, NULL, null_device, &error));
	pfa_timeline_put(timeline);
}

static void use_waits(void)
{
	pfa_session *session = open_session(PFA_SESSION_OFF_CPU | PFA_SESSION_JOIN_STACKS, 0);
	const pfa_sample *sample;

	do
		OK(pfa_session_next_sample(session, &sample, &error));
	while (!sample->off_cpu);
	EXPECT(is(sample->event->name, "offcpu-time") && sample->off_cpu == PFA_OFF_CPU_SLEPT);
	EXPECT(sample->period == 3000 && sample->time == 5000);
	pfa_session_put(session);
}

static void use_columns(void)
{
	pfa_columns_options options = {.size = sizeof options};
	pfa_session *session = open_session(0, 0);
	uint64_t periods[4], symbols[4], stacks[4], pids[4];
	uint8_t has_pid[4];
	pfa_columns *columns;
	size_t count;

	OK(pfa_filter_new(&options.filter, &error));
	OK(pfa_filter_add(options.filter, "symbol_part", "wor", &error));
	OK(pfa_columns_new(session, "period,symbol,stack,fields.prev_pid", &options, &columns, &error));
	pfa_filter_put(options.filter);
	pfa_session_put(session);
	pfa_columns_put(pfa_columns_get(columns));
	OK(pfa_columns_pull(columns, (uint64_t *[]){periods, symbols, stacks, pids},
			    (uint8_t *[]){NULL, NULL, NULL, has_pid}, 4, &count, &error));
	EXPECT(count == 3 && periods[2] == 200 && pids[1] == CHILD && has_pid[1] && !has_pid[2]);
	EXPECT(pfa_columns_count(columns) == 4 && pfa_columns_kind(columns, 1) == PFA_COLUMN_NAME);
	EXPECT(pfa_columns_code_count(columns, 1) == 1 && is(pfa_columns_code_name(columns, 1, symbols[0]), "work"));
	EXPECT(pfa_stack_resolve(pfa_columns_code_stack(columns, 2, stacks[0]), 0, &count, &error) == PFA_OK &&
	       count == 2);
	pfa_columns_reset(columns);
	EXPECT(pfa_columns_code_count(columns, 1) == 0);
	pfa_columns_put(columns);
}

static void use_view(pfa_histogram *histogram)
{
	const pfa_view_options options = {.size = sizeof options, .table_count = 2, .order = "symbol"};
	pfa_view *view;

	OK(pfa_view_new(histogram, &options, &view, &error));
	pfa_view_put(pfa_view_get(view));
	EXPECT(pfa_view_table_count(view) == 2 && pfa_view_line_count(view) == 2);
	EXPECT(pfa_view_line(view, 0, 0)->period == 0 && pfa_view_line(view, 0, 0)->children_period == 700);
	EXPECT(pfa_view_line(view, 1, 1)->samples == 1 && pfa_view_line(view, 1, 1)->row == 0 &&
	       !pfa_view_line(view, 2, 0));
	pfa_view_put(view);
}

static void use_histogram(void)
{
	const pfa_histogram_options options = {.size = sizeof options,
					       .flags = PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_FRAME_ADDRESSES,
					       .time_quantum = 1000000};
	pfa_session *session = open_session(0, 2);
	pfa_histogram *histogram;
	size_t count = 0;

	while (!is(pfa_known_key_name(count), "time"))
		EXPECT(pfa_known_key_name(count++) != NULL);
	OK(pfa_histogram_new(session, "symbol,time", &options, &histogram, &error));
	EXPECT(pfa_histogram_add_for(histogram, session, 600000, &error) == PFA_END);
	pfa_session_put(session);
	OK(pfa_histogram_sort(histogram, &error));
	EXPECT(pfa_histogram_flags(histogram) == options.flags && pfa_histogram_key(histogram, 1) == PFA_KEY_OTHER);
	EXPECT(is(pfa_histogram_key_name(histogram, 1), "time") && pfa_histogram_table(histogram, 0)->stack_count == 1);

	const pfa_key_value *value = pfa_histogram_value(histogram, 0, 0, 0);

	EXPECT(value->kind == PFA_KEY_VALUE_TEXT && is(value->text, "work") &&
	       is(pfa_symbol_signature(value->symbol), "work"));

	const pfa_counted_stack *stack = pfa_histogram_stack(histogram, 0, 0);

	EXPECT(stack->samples == 2 && stack->period == 700 && stack->site_count == 2 &&
	       stack->sites[0] < pfa_histogram_site_count(histogram));
	OK(pfa_histogram_resolve_site(histogram, stack->sites[0], PFA_RESOLVE_LINES, &count, &error));
	EXPECT(count == 1 && pfa_histogram_frame(histogram, 0)->start_line == WORK_LINE);
	OK(pfa_histogram_tree(histogram, 0, 0, PFA_TREE_SELF_PATHS | PFA_TREE_BY_LINE, 0, &count, &error));
	EXPECT(count == 2 && pfa_histogram_tree_node(histogram, 1)->own_period == 700 &&
	       pfa_histogram_tree_node(histogram, 1)->line >= WORK_LINE);
	use_view(histogram);
	pfa_histogram_put(histogram);
}

static void use_object(pfa_dso *dso)
{
	int (*const function)(int) = work;
	const uint8_t *running;
	uint64_t addresses[2];
	pfa_symbol *symbol;
	uint8_t code[4];
	size_t count;

	OK(pfa_dso_find_symbol(dso, "work", &symbol, &error));
	OK(pfa_dso_list_symbols(dso, &count, &error));
	while (pfa_dso_symbol(dso, --count) != symbol)
		EXPECT(count > 0);

	const uint64_t start = pfa_symbol_address(symbol);
	const pfa_status status =
		pfa_dso_find_instructions(dso, start, start + pfa_symbol_size(symbol), addresses, 2, &count, &error);

	EXPECT(status == PFA_ERROR_UNSUPPORTED ||
	       (status == PFA_OK && count == 2 && addresses[0] == start && addresses[1] > start));
	memcpy(&running, &function, sizeof running);
	OK(pfa_dso_read_code(dso, start, code, sizeof code, &count, &error));
	EXPECT(count == sizeof code && memcmp(code, running, sizeof code) == 0);
}

static pfa_histogram *count_own(pfa_stack *stack, uint64_t samples)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = PFA_HISTOGRAM_STACKS};
	const pfa_own_sample sample = {.size = sizeof sample,
				       .period = 10 * samples,
				       .samples = samples,
				       .label_count = 1,
				       .stack = stack,
				       .event = "bytes",
				       .labels = (const char *const[]){"user", "ann"},
				       .pid = CHILD,
				       .flags = PFA_OWN_SAMPLE_HAS_PID};
	pfa_histogram *histogram;

	OK(pfa_histogram_new(NULL, "pid,label:user,symbol", &options, &histogram, &error));
	OK(pfa_histogram_add_own(histogram, &sample, &error));
	return histogram;
}

static void use_diff(pfa_stack *stack, int null_device)
{
	const pfa_diff_options options = {.size = sizeof options, .flags = PFA_DIFF_STACKS};
	pfa_histogram *before = count_own(stack, 1000), *after = count_own(stack, 3000);
	pfa_diff *diff;

	OK(pfa_diff_new(before, after, &options, &diff, &error));
	pfa_histogram_put(before);
	pfa_histogram_put(after);
	pfa_diff_put(pfa_diff_get(diff));

	const pfa_compared_table *table = pfa_diff_table(diff, 0);
	const pfa_diff_change *change = pfa_diff_row_change(diff, 0, 0, PFA_MEASURE_SELF);

	EXPECT(pfa_diff_table_count(diff) == 1 && table->row_count == 1 && is(table->new_event, "bytes") &&
	       !pfa_diff_warning(diff, 0));
	EXPECT(change->old_samples == 1000 && change->new_period == 30000 && change->flags == PFA_CHANGE_BEYOND_NOISE);
	EXPECT(pfa_diff_total_change(diff, 0)->absolute == 20000 && table->worst_regression > 199);
	EXPECT(is(pfa_diff_key_name(diff, 1), "label:user") && is(pfa_diff_row_value(diff, 0, 0, 1)->text, "ann"));
	OK(pfa_diff_export(diff, PFA_EXPORT_FOLDED, NULL, append, empty_output(), &error));
	EXPECT(strstr(output.items, "drive;work 10000 30000\n") != NULL);
	OK(pfa_diff_export_to_descriptor(diff, PFA_EXPORT_FLAME_GRAPH, NULL, null_device, &error));
	pfa_diff_put(diff);
}

int main(void)
{
	const int null_device = open("/dev/null", O_WRONLY);
	pfa_maps *maps, *kernel_maps;
	pfa_unwinder *unwinder;
	pfa_context *context;
	pfa_machine *machine;
	pfa_stack *stack;
	size_t count;

	EXPECT(pfa_version_number() >= 10100 && null_device >= 0 && drive(1) == 11);
	OK(pfa_context_new(NULL, &context, &error));
	OK(pfa_machine_new(context, &machine, &error));
	pfa_machine_put(pfa_machine_get(machine));
	OK(pfa_machine_open_maps(machine, getpid(), NULL, &maps, &error));
	OK(pfa_machine_open_kernel_maps(machine, &kernel_maps, &error));
	pfa_machine_put(machine);
	OK(pfa_unwinder_new(context, &unwinder, &error));
	OK(pfa_unwinder_follow(unwinder, maps, kernel_maps, (const uint64_t[]){WORK, IN_DRIVE}, 2, 0, &stack, &error));
	OK(pfa_stack_resolve(stack, PFA_RESOLVE_NO_NAMES, &count, &error));
	EXPECT(count == 2 && pfa_stack_frame(stack, 0)->reason == PFA_REASON_NOT_ASKED);
	use_object(pfa_stack_frame(stack, 0)->dso);
	use_diff(stack, null_device);
	make_recording(pfa_maps_find(maps, WORK));
	pfa_unwinder_put(unwinder);
	pfa_maps_put(maps);
	pfa_maps_put(kernel_maps);
	pfa_context_put(context);

	use_records(null_device);
	use_waits();
	use_columns();
	use_histogram();
	close(null_device);
	return 0;
}
