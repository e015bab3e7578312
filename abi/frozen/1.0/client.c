/* SPDX-License-Identifier: MIT */
/*
 * A program written against release 1.0, which is never changed and must work with every later library. It feeds a
 * session from a source of its own, with samples in its own code, and uses every kind of handle.
 */
#include <elf.h>
#include <linux/perf_event.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition)
#define OK(call) EXPECT((call) == PFA_OK)

static pfa_error error = {.size = sizeof error};

static void expect(int holds, const char *text)
{
	if (holds)
		return;
	fprintf(stderr, "%s does not hold; the last error was: %s\n", text, error.message);
	exit(1);
}

struct records {
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, length, offset;
		char path[24];
	} map;
	struct {
		struct perf_event_header header;
		uint64_t ip;
		uint32_t pid, tid;
		uint64_t period, chain_length, chain[2];
	} sample;
	int reads, destructions;
};

static pfa_status describe(void *user, pfa_environment *environment, pfa_error *failure)
{
	const struct perf_event_attr attr = {.size = sizeof attr,
					     .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
							    PERF_SAMPLE_CALLCHAIN};

	(void)user;
	return pfa_environment_add_event(environment, &attr, sizeof attr, "ticks", NULL, 0, failure);
}

static pfa_status read_records(void *user, uint32_t stream, uint8_t *buffer, size_t capacity, size_t *size,
			       pfa_error *failure)
{
	struct records *records = user;

	(void)failure;
	*size = offsetof(struct records, reads);
	EXPECT(stream == 0 && capacity >= *size);
	memcpy(buffer, records, *size);
	return records->reads++ == 0 ? PFA_OK : PFA_END;
}

static void destroy(void *user)
{
	((struct records *)user)->destructions++;
}

static pfa_status count_bytes(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)failure;
	*(size_t *)user += bytes ? size : 0;
	return PFA_OK;
}

/* Maps the part of this program that holds `describe`, and samples that function as called from `destroy`. */
static void make_records(struct records *records)
{
	const uint64_t ip = (uintptr_t)describe;
	FILE *maps = fopen("/proc/self/maps", "r");
	uint64_t start = 0, end = 0, offset = 0;
	char line[4400], *rest;

	EXPECT(maps != NULL);
	while (!(start <= ip && ip < end) && fgets(line, sizeof line, maps)) {
		start = strtoull(line, &rest, 16);
		end = strtoull(rest + 1, &rest, 16);
		offset = strtoull(rest + sizeof " r-xp", NULL, 16);
	}
	fclose(maps);
	*records = (struct records){
		.map = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof records->map},
			7,
			7,
			start,
			end - start,
			offset,
			"/proc/self/exe"},
		.sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof records->sample},
			   ip,
			   7,
			   7,
			   500,
			   2,
			   {ip, (uintptr_t)destroy + 1}},
	};
}

static int is_named(const pfa_symbol *symbol, const char *name)
{
	return symbol && strcmp(pfa_symbol_name(symbol), name) == 0;
}

static void use_analyses(pfa_session *session, const pfa_sample *sample, pfa_symbol *symbol)
{
	pfa_histogram_options options = {.size = sizeof options, .flags = PFA_HISTOGRAM_CHILDREN};
	pfa_annotation *annotation;
	pfa_histogram *histogram;
	const pfa_listing *listing;
	size_t count = 0;

	OK(pfa_filter_new(&options.filter, &error));
	OK(pfa_filter_add(options.filter, "pid", "7", &error));
	OK(pfa_histogram_new(session, "pid,symbol", &options, &histogram, &error));
	pfa_filter_put(options.filter);
	OK(pfa_histogram_add(histogram, sample, &error));
	OK(pfa_histogram_export(histogram, PFA_EXPORT_FOLDED, NULL, count_bytes, &count, &error));
	EXPECT(count == strlen("pid-7;destroy;describe 500\n"));
	EXPECT(pfa_histogram_table(histogram, 0)->row_count == 2 &&
	       strcmp(pfa_histogram_table(histogram, 0)->event, "ticks") == 0);

	const pfa_row *caller = pfa_histogram_row(histogram, 0, 1);

	EXPECT(caller->period == 0 && caller->children_period == 500 && caller->pid == 7 &&
	       is_named(caller->symbol, "destroy"));
	OK(pfa_histogram_tree(histogram, 0, 1, PFA_TREE_CALLEES, 0, &count, &error));
	EXPECT(count == 2 && pfa_histogram_tree_node(histogram, 1)->symbol == symbol);
	pfa_histogram_put(histogram);

	OK(pfa_annotation_new(session, NULL, &annotation, &error));
	OK(pfa_annotation_add(annotation, sample, &error));
	OK(pfa_annotation_list(annotation, symbol, 0, 0, &listing, &error));
	EXPECT(listing->total->period == 500 && pfa_annotation_instruction(annotation, 0)->samples == 1);
	pfa_annotation_put(annotation);
}

static void use_layers_alone(const struct records *records)
{
	const uint64_t ip = records->sample.ip, call[] = {records->sample.chain[1], ip, 0}, registers[] = {0x1000, ip};
	const pfa_ring_sample ring = {
		.size = sizeof ring, .ip = ip, .entries = call, .entry_count = 1, .ring_depth = 8};
	const pfa_unwind_input thread = {.size = sizeof thread,
					 .register_mask = 0x180,
					 .registers = registers,
					 .stack = (const uint8_t *)call,
					 .stack_size = sizeof call,
					 .machine = EM_X86_64};
	pfa_context *context;
	pfa_dso *dso;
	pfa_maps *maps;
	pfa_stitcher *stitcher;
	pfa_unwinder *unwinder;
	pfa_stack *stack;
	size_t count;

	OK(pfa_context_new(&(pfa_context_options){.size = sizeof(pfa_context_options)}, &context, &error));
	OK(pfa_dso_open(context, records->map.path, NULL, 0, &dso, &error));
	OK(pfa_maps_new(context, &maps, &error));
	OK(pfa_maps_add(maps, records->map.start, records->map.start + records->map.length, records->map.offset, dso,
			&error));
	OK(pfa_stitcher_new(context, NULL, &stitcher, &error));
	OK(pfa_stitcher_stitch(stitcher, maps, &ring, &stack, &error));
	OK(pfa_stack_resolve(stack, 0, &count, &error));
	EXPECT(count == 2 && is_named(pfa_stack_frame(stack, 1)->symbol, "destroy"));
	OK(pfa_unwinder_new(context, &unwinder, &error));
	OK(pfa_unwinder_unwind(unwinder, maps, &thread, &stack, &error));
	OK(pfa_stack_resolve(stack, PFA_RESOLVE_LINES, &count, &error));
	EXPECT(is_named(pfa_stack_frame(stack, 0)->symbol, "describe") && pfa_stack_frame(stack, 0)->line > 0);
	pfa_unwinder_put(unwinder);
	pfa_stitcher_put(stitcher);
	pfa_maps_put(maps);
	pfa_dso_put(dso);
	pfa_context_put(context);
}

int main(void)
{
	const pfa_source_ops ops = {.size = sizeof ops, .describe = describe, .read = read_records, .destroy = destroy};
	const pfa_live_options live = {.size = sizeof live, .events = "no-such-event"};
	struct records records;
	const pfa_sample *sample;
	pfa_location location;
	pfa_session *session;
	pfa_source *source;
	pfa_stack *stack;
	size_t count;

	EXPECT(pfa_version_number() >= 10000 && pfa_source_open_live(&live, &source, &error) < 0);
	make_records(&records);
	OK(pfa_source_new(&ops, &records, "client", &source, &error));
	OK(pfa_session_new(source, &(pfa_session_options){.size = sizeof(pfa_session_options)}, &session, &error));
	pfa_source_put(source);
	OK(pfa_session_next_sample(session, &sample, &error));
	EXPECT(sample->period == 500 && sample->tid == 7 && sample->mode == PFA_MODE_USER && sample->event->index == 0);
	pfa_location_init(&location, sizeof location);
	OK(pfa_sample_locate(sample, &location, &error));
	OK(pfa_sample_stack(sample, &stack, &error));
	pfa_stack_get(stack);

	pfa_thread *thread = pfa_thread_get(sample->thread);

	use_analyses(session, sample, location.symbol);
	EXPECT(pfa_session_next_sample(session, &sample, &error) == PFA_END &&
	       pfa_session_statistics(session)->records == 2);
	pfa_session_put(session);

	EXPECT(records.destructions == 1 && pfa_thread_pid(thread) == 7 && pfa_maps_count(location.maps) == 1);
	EXPECT(is_named(location.symbol, "describe") && pfa_map_dso(location.map) == location.dso);
	OK(pfa_stack_resolve(stack, 0, &count, &error));
	EXPECT(count == 2 && pfa_stack_frame(stack, 1)->flags == PFA_FRAME_RETURN_ADDRESS);
	pfa_stack_put(stack);
	pfa_thread_put(thread);
	pfa_location_exit(&location);
	use_layers_alone(&records);
	return 0;
}
