/* SPDX-License-Identifier: MIT */
/* Records from a simulated kernel's rings and /proc, through the live source to stacks and annotation. */
#include "base/io.h"
#include "format/perf_abi.h"
#include "source/live/live.h"
#include "source/live/system/process_files.h"
#include "source/source.h"
#include "support/simulated_machine.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pfa_source *source;
static pfa_session *session;

static void start(pfa_live_options options, uint64_t session_flags)
{
	pfa_session_options session_options = {.size = sizeof session_options, .flags = session_flags};

	options.size = sizeof options;
	options.flags |= PFA_LIVE_SYSTEM;
	assert_ok(live_open(&simulation.machine, &options, &source, &error));
	assert_ok(pfa_session_new(source, &session_options, &session, &error));
	pfa_session_set_timeout(session, 0);
}

static void finish(void)
{
	pfa_session_put(session);
	pfa_source_put(source);
	ck_assert_uint_eq(simulation.locked_bytes, 0);
}

/* NULL once the rings have been looked at anew and nothing came. */
static const pfa_sample *next_sample(void)
{
	const pfa_sample *sample = NULL;
	pfa_status status = PFA_AGAIN;

	for (int look = 0; look < 2 && status == PFA_AGAIN; look++)
		status = pfa_session_next_sample(session, &sample, &error);
	if (status < 0)
		assert_ok(status);
	return status == PFA_OK ? sample : NULL;
}

static const pfa_sample *expect_sample(void)
{
	const pfa_sample *sample = next_sample();

	ck_assert_ptr_nonnull(sample);
	return sample;
}

static const char *name_of(const pfa_sample *sample)
{
	const pfa_frame *frame;

	assert_ok(pfa_sample_frame(sample, 0, &frame, &error));
	return frame->symbol ? pfa_symbol_name(frame->symbol) : "";
}

static uint64_t address_of(const char *symbol)
{
	return strtoull(shell("nm unstripped | grep ' %s$'", symbol), NULL, 16);
}

/* Has the simulated process map a program with the functions outer and hot, and the address hot_branch in that. */
static void map_program(void)
{
	write_text("program.s", ".text\n.globl outer\n.type outer,%function\nouter: nop\nnop\n.size outer,.-outer\n"
				".type hot,%function\nhot: nop\nnop\nnop\nhot_branch: nop\nnop\n.size hot,.-hot\n");
	shell("cc -nostdlib -static -Wl,-e,outer,--build-id program.s -o unstripped && objcopy -N hot_branch "
	      "unstripped 'a program'");
	simulate_file("proc/4242/maps", format("00200000-00300000 rw-p 00000000 00:00 0 \nnonsense\n%030000d\n"
					       "00400000-00500000 r-xp 00000000 08:01 %" PRIu64 "     %s\n"
					       "00600000-00601000 rwxp 00000000 00:00 0 \n"
					       "00700000-00701000 r-xs 00001000 08:01 5 /new\\012line (deleted)\n",
					       0, (uint64_t)strtoull(shell("stat -c %%i 'a program'"), NULL, 10),
					       scratch_path("a program")));
}

START_TEST(records_that_wrap_are_whole_and_in_order)
{
	uint64_t seed = 3, time = 0, delivered = 0, chain[200];

	simulate(MACHINE_PLAIN);
	start((pfa_live_options){.ring_bytes = 1, .stacks = PFA_LIVE_STACKS_FRAME_POINTER}, 0);
	for (int round = 0; round < 300; round++) {
		for (bool fits = true; fits; time += fits) {
			chain[0] = next_random(&seed) % (LENGTH_OF(chain) - 1) + 1;
			for (uint64_t i = 1; i <= chain[0]; i++)
				chain[i] = time + 1 + i;
			fits = simulate_sample(simulated_event((int32_t)(next_random(&seed) % SIMULATED_CPUS), 0, 0),
					       time + 1, chain[0], chain, (size_t)chain[0] + 1);
		}
		for (const pfa_sample *sample; (sample = next_sample());) {
			if (sample->time != ++delivered || sample->callchain_length != sample->ip ||
			    sample->callchain[sample->ip - 1] != sample->time + sample->ip)
				ck_abort_msg("sample %" PRIu64 " is wrong", delivered);
		}
		ck_assert_uint_eq(delivered, time);
	}
	ck_assert_uint_gt(simulated_event(0, 0, 0)->ring->data_tail, 4 * simulated_event(0, 0, 0)->ring->data_size);
	finish();
}
END_TEST

START_TEST(a_process_that_is_added_amid_a_record_leaves_it_whole)
{
	static const int32_t pid = SIMULATED_PID;
	const pfa_live_options options = {.size = sizeof options, .pids = &pid, .pid_count = 1};
	struct perf_event_header header;
	uint8_t bytes[4096];
	size_t total = 0, size, further_ids = 0;
	uint64_t samples = 0, ip;

	simulate(MACHINE_PLAIN);
	simulate_file("proc/4300/status", "Tgid:\t4300\n");
	assert_ok(live_open(&simulation.machine, &options, &source, &error));
	while (source_read(source, 0, 0, bytes, sizeof bytes, &size, &error) == PFA_OK)
		;
	for (uint64_t i = 1; i <= 3; i++)
		simulate_sample(simulated_event(0, 0, 0), i, 0x1000 + i, NULL, 0);
	assert_ok(source_read(source, 0, 0, bytes, 13, &total, &error));
	assert_ok(pfa_live_add_process(source, 4300, &error));
	while (source_read(source, 0, 0, bytes + total, 13, &size, &error) == PFA_OK)
		total += size;
	for (size_t at = 0; at < total; at += header.size) {
		memcpy(&header, bytes + at, sizeof header);
		memcpy(&ip, bytes + at + 16, sizeof ip);
		ck_assert(header.size >= sizeof header && at + header.size <= total);
		ck_assert(header.type != PERF_RECORD_SAMPLE || ip == 0x1000 + ++samples);
		further_ids += header.type == RECORD_EVENT_UPDATE;
	}
	ck_assert(samples == 3 && further_ids == 2 * (size_t)SIMULATED_CPUS);
	pfa_source_put(source);
}
END_TEST

START_TEST(a_stop_drains_and_counts_the_last_losses)
{
	const pfa_sample *sample;
	uint64_t written = 0;

	simulate(MACHINE_PLAIN);
	start((pfa_live_options){.flags = PFA_LIVE_PAUSED, .ring_bytes = 1, .latency = 3600000}, 0);

	struct simulated_event *cycles = simulated_event(2, 0, 0);
	struct simulated_event *side_band = simulated_event(2, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct pollfd watch = {pfa_source_descriptor(source), POLLIN, 0};

	ck_assert(!cycles->is_enabled && side_band->is_enabled && !next_sample() && poll(&watch, 1, 0) == 0);
	assert_ok(pfa_source_control(source, PFA_SOURCE_RESUME, &error));
	ck_assert(cycles->is_enabled);
	assert_ok(pfa_source_control(source, PFA_SOURCE_PAUSE, &error));
	ck_assert(!cycles->is_enabled && side_band->is_enabled);
	for (uint64_t time = 1; time <= 2000; time++)
		written += simulate_sample(cycles, time, 1, NULL, 0);
	assert_ok(pfa_source_control(source, PFA_SOURCE_STOP, &error));
	ck_assert(!side_band->is_enabled && poll(&watch, 1, -1) == 1);
	assert_status(pfa_source_control(source, PFA_SOURCE_RESUME, &error), PFA_ERROR_ARGUMENT);
	while (next_sample())
		;
	assert_status(pfa_session_next_sample(session, &sample, &error), PFA_END);
	ck_assert(written < 2000 && pfa_session_statistics(session)->samples == written);
	ck_assert_uint_eq(pfa_session_statistics(session)->lost_samples, 2000 - written);
	ck_assert_ptr_nonnull(find_warning(pfa_session_context(session), PFA_WARNING_LOST));
	finish();
}
END_TEST

static const char *path_at(pfa_maps *maps, uint64_t address)
{
	pfa_map *map = pfa_maps_find(maps, address);

	return map ? pfa_dso_path(pfa_map_dso(map)) : "";
}

START_TEST(what_already_runs_is_described)
{
	static const struct {
		Elf32_Nhdr header;
		char name[4];
		uint8_t id[20];
	} note = {{sizeof note.name, sizeof note.id, NT_GNU_BUILD_ID}, "GNU", {1, 2, 3}};

	simulate(MACHINE_PLAIN);
	map_program();
	simulate_file("proc/cpuinfo", "vendor_id\t: Acme\ncpu family\t: 6\nmodel\t\t: 9\nmodel name\t: Fast One\n"
				      "stepping\t: 1\n\nmodel name\t: Other\n");
	simulate_file("proc/kallsyms",
		      "ffffffff81000100 T _stext\nffffffff81000000 T _text\nffffffff82000000 T _etext\n"
		      "ffffffffc0002000 t bpf_prog_ab_one\t[bpf]\nffffffffc0002040 t bpf_prog_cd\t[bpf]\n");
	simulate_file("sys/devices/system/cpu/cpu2/topology/physical_package_id", "1\n");
	simulate_file("proc/modules", "ext4 999999 1 a,b, Live 0xffffffffc0000000 (E)\nhidden 1 0 - Live 0x0\n");
	shell("mkdir -p sys/kernel");
	write_file("sys/kernel/notes", &note, sizeof note);
	start((pfa_live_options){0}, 0);
	simulate_sample(simulated_event(0, 0, 0), 1, address_of("hot"), NULL, 0);

	const pfa_sample *sample = expect_sample();
	const pfa_environment *environment = pfa_session_environment(session);
	pfa_maps *maps = pfa_thread_maps(sample->thread), *kernel = pfa_session_kernel_maps(session);
	size_t id_size;

	ck_assert_ptr_nonnull(pfa_dso_build_id(pfa_map_dso(pfa_maps_find(maps, sample->ip)), &id_size));
	ck_assert_str_eq(name_of(sample), "hot");
	ck_assert_str_eq(sample->comm, "worker");
	ck_assert_str_eq(path_at(maps, 0x200000), "");
	ck_assert_str_eq(path_at(maps, 0x600000), "/tmp/perf-4242.map");
	assert_contains(path_at(maps, 0x700000), "/new\nline");
	assert_contains(path_at(kernel, 0xffffffff81000000), "[kernel.kallsyms]");
	ck_assert_str_eq(path_at(kernel, 0xffffffff82000000), "");
	ck_assert_str_eq(path_at(kernel, 0xffffffffc0001fff), "[ext4]");
	ck_assert_str_eq(path_at(kernel, 0xffffffffc000203f), "bpf_prog_ab_one");
	ck_assert_str_eq(path_at(kernel, 0xffffffffc0002040), "bpf_prog_cd");
	ck_assert_uint_eq(pfa_environment_build_id(environment, 0)->byte_count, 20);
	ck_assert_str_eq(pfa_environment_fact(environment, "cpu_description"), "Fast One");
	ck_assert_str_eq(pfa_environment_fact(environment, "cpu_id"), "Acme,6,9,1");
	ck_assert_str_eq(pfa_environment_fact(environment, "cpus_online"), "4");
	ck_assert_str_eq(pfa_environment_fact(environment, "cpus_available"), "8");
	ck_assert(pfa_environment_cpu_socket(environment, 2) == 1 && pfa_environment_cpu_socket(environment, 1) == -1);
	ck_assert_str_eq(pfa_environment_fact(environment, "release"), shell("uname -r | tr -d '\\n'"));
	ck_assert(pfa_environment_event_count(environment) == 1 && pfa_environment_pmu_count(environment) == 2);
	finish();
}
END_TEST

START_TEST(the_kernel_is_mapped_with_what_may_be_known_of_it)
{
	static const struct {
		const char *kallsyms, *iomem;
		uint64_t start, end;
	} cases[] = {
		{"f000 T _text\nf999 T _etext\n", "0-fff : System RAM\n  100-1ff : Kernel code\n", 0xf000, 0xf100},
		{"f000 T _stext\nf999 T _etext\n", "  00-00 : Kernel code\n", 0xf000, 0xf999},
		{"f000 T _text\n", "", 0xf000, UINT64_MAX},
		{"0000 T _text\n0000 T _etext\n", "  100-1ff : Kernel code\n", 0, UINT64_MAX},
	};

	simulate(MACHINE_PLAIN);
	simulation.bpf_refusal = ENOENT;
	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		simulate_file("proc/kallsyms", cases[i].kallsyms);
		simulate_file("proc/iomem", cases[i].iomem);
		start((pfa_live_options){0}, 0);
		ck_assert_ptr_null(next_sample());

		const pfa_map *map = pfa_maps_map(pfa_session_kernel_maps(session), 0);

		ck_assert(pfa_map_start(map) == cases[i].start && pfa_map_end(map) == cases[i].end);
		finish();
	}
}
END_TEST

START_TEST(files_are_found_under_the_root_of_their_process)
{
	simulate(MACHINE_PLAIN);
	map_program();

	uint64_t hot = address_of("hot");

	shell("mkdir -p proc/4242/root$PWD && mv 'a program' proc/4242/root$PWD && cp /bin/sh 'a program'");
	start((pfa_live_options){0}, 0);
	simulate_sample(simulated_event(0, 0, 0), 1, hot, NULL, 0);
	ck_assert_str_eq(name_of(expect_sample()), "hot");
	finish();
}
END_TEST

START_TEST(a_process_that_runs_a_new_build_does_not_name_the_old_one)
{
	pfa_process_file file = {.path = scratch_path("program"), .pid = SIMULATED_PID, .tid = SIMULATED_PID};

	simulate(MACHINE_PLAIN);
	file.inode =
		strtoull(shell("echo old > old; echo new > program; ln -s $PWD/program proc/4242/exe; stat -c %%i old"),
			 NULL, 10);
	ck_assert_int_eq(open_mapped_file(&simulation.machine, &file), -1);
	shell("ln -sf $PWD/old proc/4242/exe");
	ck_assert_int_eq(close(open_mapped_file(&simulation.machine, &file)), 0);
}
END_TEST

START_TEST(descriptors_are_kept_for_the_files_that_could_vanish)
{
	const pfa_process_file file = {.path = scratch_path("library"), .pid = SIMULATED_PID, .tid = SIMULATED_PID};
	time_t tomorrow = time(NULL) + 86400;

	simulate(MACHINE_PLAIN);
	write_text("library", "the host's");
	ck_assert_int_eq(close(open_mapped_file_at_risk(&simulation.machine, &file, time(NULL))), 0);
	ck_assert_int_eq(open_mapped_file_at_risk(&simulation.machine, &file, tomorrow), -1);
	simulate_file(format("proc/4242/root%s", file.path), "a container's");
	ck_assert_int_eq(close(open_mapped_file_at_risk(&simulation.machine, &file, tomorrow)), 0);
}
END_TEST

START_TEST(maps_that_a_full_ring_lost_are_read_from_proc)
{
	static const int32_t parent = 7;
	pfa_live_options options = {.size = sizeof options, .pids = &parent, .pid_count = 1, .ring_bytes = 1};

	simulate(MACHINE_PLAIN);
	simulate_file("proc/7/status", "Tgid:\t7\nPPid:\t1\n");
	simulate_file("proc/4242/status", "Tgid:\t4242\nPPid:\t7\n");
	simulate_file("proc/9/task/9/comm", "stranger\n");
	map_program();
	assert_ok(live_open(&simulation.machine, &options, &source, &error));
	assert_ok(pfa_session_new(source, NULL, &session, &error));
	pfa_session_set_timeout(session, 0);

	struct simulated_event *side_band = simulated_event(1, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	ck_assert(!next_sample() && !pfa_session_thread(session, SIMULATED_PID));
	while (simulate_record(side_band, PERF_RECORD_SWITCH, (const uint64_t[]){0, 1, 0, side_band->id}, 4))
		;
	ck_assert_ptr_null(next_sample());
	simulate_sample(simulated_event(0, 0, 0), monotonic_nanoseconds(), address_of("hot"), NULL, 0);
	ck_assert_str_eq(name_of(expect_sample()), "hot");
	ck_assert_ptr_null(pfa_session_thread(session, 9));
	/* No later record has announced the loss. */
	assert_ok(pfa_source_control(source, PFA_SOURCE_STOP, &error));
	assert_status(pfa_session_next_sample(session, &(const pfa_sample *){NULL}, &error), PFA_END);
	ck_assert_ptr_nonnull(find_warning(pfa_session_context(session), PFA_WARNING_LOST));
	finish();
}
END_TEST

static struct simulated_event *cycles_on(int32_t cpu)
{
	uint64_t pmu = simulation.kind != MACHINE_HYBRID ? 0 : cpu < 2 ? PERF_TYPE_RAW : SIMULATED_ATOM_TYPE;

	return simulated_event(cpu, PERF_TYPE_HARDWARE, pmu << PERF_PMU_TYPE_SHIFT);
}

/* Checks the loop of `hot` for one event. A width of 0 stands for counters that cannot be decoded. */
static void check_listing(pfa_annotation *annotation, size_t event, uint64_t samples, unsigned width, uint64_t word)
{
	const pfa_instruction *instruction;
	const pfa_listing *listing;
	uint64_t branch = address_of("hot_branch");
	size_t count;

	assert_ok(pfa_annotation_sort(annotation, event, &count, &error));
	ck_assert_uint_eq(count, 1);
	assert_ok(pfa_annotation_list(annotation, pfa_annotation_symbol(annotation, 0)->symbol, event, 0, &listing,
				      &error));
	ck_assert(listing->total->samples == samples && listing->total->taken == 2 * samples);
	for (size_t i = 0; (instruction = pfa_annotation_instruction(annotation, i))->address != branch; i++)
		;
	ck_assert(instruction->taken == 2 * samples && instruction->cycles == 2 * samples * 8);
	ck_assert_int_eq(!!(listing->flags & PFA_LISTING_UNDECODABLE_COUNTERS), width == 0);
	if (width == 0)
		return;
	ck_assert_uint_eq(listing->counter_count, 2);
	ck_assert_uint_eq(instruction->counters[0], 2 * samples * (word % (1U << width)));
	ck_assert_uint_eq(instruction->counters[1], 2 * samples * (word >> width));
}

START_TEST(top_decodes_branch_counters_with_or_without_capabilities)
{
	static const enum machine_kind kinds[] = {MACHINE_PLAIN, MACHINE_HYBRID, MACHINE_BARE};
	enum { COUNTER_WORD = 0xd };
	const uint64_t eight_cycles = UINT64_C(8) << (HOST_IS_BIG_ENDIAN ? 44 : 4);
	pfa_annotation *annotation;

	simulate(kinds[_i]);
	map_program();
	start((pfa_live_options){.events = "{cycles,branch-misses}", .branches = "any,counter"}, 0);
	assert_ok(pfa_annotation_new(session, NULL, &annotation, &error));
	ck_assert_str_eq(pfa_environment_fact(pfa_session_environment(session), "branch_mode"), "1");

	uint64_t hot = address_of("hot"), from = address_of("hot_branch");
	const uint64_t ring[] = {2, from, hot, eight_cycles, from, hot, eight_cycles, COUNTER_WORD, COUNTER_WORD};

	for (int32_t i = 0; i < 40; i++)
		simulate_sample(cycles_on(i % SIMULATED_CPUS), (uint64_t)i + 1, hot, ring, LENGTH_OF(ring));
	for (const pfa_sample *sample; (sample = next_sample());)
		assert_ok(pfa_annotation_add(annotation, sample, &error));
	if (kinds[_i] == MACHINE_HYBRID) {
		check_listing(annotation, 0, 20, 2, COUNTER_WORD);
		check_listing(annotation, 2, 20, 3, COUNTER_WORD);
	} else {
		check_listing(annotation, 0, 40, kinds[_i] == MACHINE_PLAIN ? 2 : 0, COUNTER_WORD);
	}
	pfa_annotation_put(annotation);
	finish();
}
END_TEST

/* Samples a stack of `depth` distinct calls from a ring of `slots`, and returns the frames that come out. */
static size_t sample_calls(int32_t cpu, uint64_t time, uint64_t depth, uint64_t slots)
{
	uint64_t count = MIN(depth, slots),
		 words[128] = {2, (uint64_t)PERF_CONTEXT_USER, 0x400000, count, (depth - 1) % slots};
	pfa_stack *stack;
	size_t frames;

	for (uint64_t i = 0; i < count; i++) {
		words[5 + 3 * i] = 0x400000 + 64 * (depth - 1 - i) + 8;
		words[6 + 3 * i] = 0x400000 + 64 * (depth - i);
	}
	simulate_sample(cycles_on(cpu), time, words[2] = 0x400000 + 64 * depth + 4, words, 5 + 3 * (size_t)count);
	assert_ok(pfa_sample_stack(expect_sample(), &stack, &error));
	assert_ok(pfa_stack_resolve(stack, 0, &frames, &error));
	return frames;
}

START_TEST(lbr_stacks_are_stitched_with_the_depth_of_their_core)
{
	static const struct {
		enum machine_kind kind;
		int32_t cpu;
		uint64_t slots, lost_calls;
	} cases[] = {{MACHINE_PLAIN, 0, 32, 0},
		     {MACHINE_HYBRID, 1, 32, 0},
		     {MACHINE_HYBRID, 3, 16, 0},
		     {MACHINE_BARE, 0, 32, 4}};
	uint64_t slots = cases[_i].slots;

	simulate(cases[_i].kind);
	map_program();
	start((pfa_live_options){.stacks = PFA_LIVE_STACKS_LBR}, PFA_SESSION_STITCH_LBR);
	ck_assert_uint_eq(sample_calls(cases[_i].cpu, 1, slots - 2, slots), slots - 1);
	ck_assert_uint_eq(sample_calls(cases[_i].cpu, 2, slots + 4, slots), slots + 5 - cases[_i].lost_calls);
	ck_assert_int_eq(!!find_warning(pfa_session_context(session), PFA_WARNING_NO_CAPABILITIES),
			 cases[_i].kind == MACHINE_BARE);
	finish();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, records_that_wrap_are_whole_and_in_order);
	tcase_add_test(tests, a_process_that_is_added_amid_a_record_leaves_it_whole);
	tcase_add_test(tests, a_stop_drains_and_counts_the_last_losses);
	tcase_add_test(tests, what_already_runs_is_described);
	tcase_add_test(tests, the_kernel_is_mapped_with_what_may_be_known_of_it);
	tcase_add_test(tests, files_are_found_under_the_root_of_their_process);
	tcase_add_test(tests, a_process_that_runs_a_new_build_does_not_name_the_old_one);
	tcase_add_test(tests, descriptors_are_kept_for_the_files_that_could_vanish);
	tcase_add_test(tests, maps_that_a_full_ring_lost_are_read_from_proc);
	tcase_add_loop_test(tests, top_decodes_branch_counters_with_or_without_capabilities, 0, 3);
	tcase_add_loop_test(tests, lbr_stacks_are_stitched_with_the_depth_of_their_core, 0, 4);
}
