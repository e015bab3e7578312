/* SPDX-License-Identifier: MIT */
#include "support/trace.h"

#include "support/harness.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define JIT_BASE UINT64_C(0x7f0000000000)
#define REPLACED_CODE (JIT_BASE + 0x200)
#define PLUGIN_BASE UINT64_C(0x500000)
#define STACK_BASE UINT64_C(0x7ffe0000)
#define KERNEL_CODE UINT64_C(0xffffffffc0002000)

enum { FIRST_PID = 4000, PROCESSES = 3, DEEPEST = 24, MOST_TIME_PER_STEP = 6000 };
enum trace_event { CLOCK, SWITCH, UNWOUND, LEADER, MEMBER };

struct trace {
	struct recorder *recorder;
	uint64_t seed, count;
	int32_t pid;
	uint64_t chain[DEEPEST + 1]; /* Samples share their outer frames. */
};

void specimen_init_for_trace(struct specimen *specimen, uint64_t steps)
{
	enum { CODE_SIZE = 16, NAME_SIZE = 32 };
	const uint32_t header[] = {0x4a695444, 1, 40, EM_X86_64, 0, FIRST_PID, 1, 0, 0, 0};
	struct bytes *dump = &specimen->files[PFA_FILE_JIT_DUMP];

	specimen_init(specimen);
	specimen->session.flags |= PFA_SESSION_OFF_CPU;
	dump->count = 0;
	for (size_t i = 0; i < LENGTH_OF(header); i++)
		put_u32(dump, header[i]);
	for (unsigned generation = 0; generation < 4 + steps * MOST_TIME_PER_STEP / TRACE_GENERATION_TIME;
	     generation++) {
		const uint64_t load[] = {FIRST_PID, REPLACED_CODE, REPLACED_CODE, CODE_SIZE, generation};
		char name[NAME_SIZE];
		const size_t name_size = 1 + (size_t)snprintf(name, sizeof name, "generation%u", generation);

		put_u32(dump, 0);
		put_u32(dump, (uint32_t)(16 + sizeof load + name_size + CODE_SIZE));
		put_u64(dump, generation > 0 ? (uint64_t)generation * TRACE_GENERATION_TIME - 1 : 1);
		put_bytes(dump, load, sizeof load);
		put_bytes(dump, name, name_size);
		put_zeros(dump, CODE_SIZE);
	}
}

static uint64_t pick(struct trace *trace, size_t count)
{
	return random_below(&trace->seed, count);
}

static uint64_t pick_address(struct trace *trace)
{
	static const uint64_t rare[] = {REPLACED_CODE + 4, JIT_BASE + 0x10, PLUGIN_BASE + 0x2a0, 0x1234};

	return pick(trace, 2) ? rare[pick(trace, LENGTH_OF(rare))] : SPECIMEN_BASE + 0x290 + 0xd * pick(trace, 24);
}

static void describe(struct recorder *recorder)
{
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CPU);
	add_tracepoint(recorder, "sched:sched_switch",
		       "\tfield:pid_t prev_pid;\toffset:0;\tsize:4;\tsigned:1;\n"
		       "\tfield:int prev_state;\toffset:4;\tsize:4;\tsigned:1;\n"
		       "\tfield:pid_t next_pid;\toffset:8;\tsize:4;\tsigned:1;\n"
		       "\tfield:char next_comm[8];\toffset:12;\tsize:8;\tsigned:0;\n"
		       "\tfield:u16 loads[2];\toffset:20;\tsize:4;\tsigned:0;\n",
		       PERF_SAMPLE_CALLCHAIN);
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ);
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ);
	for (size_t i = 0; i <= MEMBER; i++) {
		recorder->events[i].attr.use_clockid = 1;
		recorder->events[i].attr.clockid = CLOCK_MONOTONIC;
	}
	recorder->events[UNWOUND].name = "unwound";
	recorder->events[LEADER].name = "leader";
	recorder->events[MEMBER].name = "member";
	recorder->events[SWITCH].attr.context_switch = 1;
	/* The frame pointer, the stack pointer and the instruction pointer. */
	recorder->events[UNWOUND].attr.sample_regs_user = 0x1c0;
	recorder->events[LEADER].attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	add_group(recorder, "counted", LEADER, 2);
	put_string(section(recorder, SECTION_ARCH), "x86_64");
}

static void start_program(struct trace *trace)
{
	char dump[32];

	snprintf(dump, sizeof dump, "/jit-%d.dump", (int)trace->pid);
	add_exec(trace->recorder, trace->pid, pick(trace, 2) ? "specimen" : "other");
	add_map(trace->recorder, trace->pid, SPECIMEN_BASE, 0x2000, 0, SPECIMEN_PATH);
	add_map(trace->recorder, trace->pid, JIT_BASE, 0x1000, 0, "//anon");
	add_map(trace->recorder, trace->pid, JIT_BASE + 0x1000, 0x1000, 0, dump);
}

/* The object that was there before is left for a sweep. */
static void map_plugin(struct trace *trace)
{
	char path[32];

	snprintf(path, sizeof path, "/plugin%d.so", (int)pick(trace, 4));
	add_map(trace->recorder, trace->pid, PLUGIN_BASE, 0x1000, 0, pick(trace, 4) ? path : SPECIMEN_PATH);
}

static void add_with_chain(struct trace *trace, struct test_sample sample)
{
	const uint64_t in_kernel = pick(trace, 2) ? TEST_KERNEL_TEXT + 0x110 : KERNEL_CODE + 4;
	const uint64_t deferred[] = {PERF_CONTEXT_KERNEL, in_kernel, CONTEXT_USER_DEFERRED, 1};
	const size_t first = (size_t)(pick(trace, 2) ? pick(trace, 4) : DEEPEST - 1 - pick(trace, 3));
	const bool is_deferred = pick(trace, 4) == 0;
	uint64_t chain[LENGTH_OF(trace->chain)];

	trace->chain[1 + pick(trace, DEEPEST)] = pick_address(trace);
	trace->chain[first + 1] = pick_address(trace);
	memcpy(chain, trace->chain, sizeof chain);
	chain[first] = PERF_CONTEXT_USER;
	sample.pid = trace->pid;
	sample.period = 1 + pick(trace, 100);
	sample.chain = is_deferred ? deferred : chain + first;
	sample.chain_length = is_deferred ? LENGTH_OF(deferred) : LENGTH_OF(chain) - first;
	sample.ip = sample.chain[1];
	add_sample(trace->recorder, sample);
}

static void switch_out(struct trace *trace)
{
	struct bytes raw = {.swapped = trace->recorder->swapped};

	put_u32(&raw, (uint32_t)trace->pid);
	put_u32(&raw, (uint32_t)pick(trace, 2));
	put_u32(&raw, 0);
	put_bytes(&raw, pick(trace, 2) ? "swapper" : "kworker", 8);
	put_u32(&raw, (uint32_t)pick(trace, 3));
	add_with_chain(trace, (struct test_sample){.event = SWITCH, .raw = &raw});
	add_switch(trace->recorder, trace->pid, trace->pid, PERF_RECORD_MISC_SWITCH_OUT, -1);
	free(raw.items);
}

static void add_stack_bytes(struct trace *trace)
{
	const uint64_t ip = pick_address(trace);
	const uint64_t stack[] = {htole64(STACK_BASE + 16), htole64(trace->chain[DEEPEST - 1]), 0,
				  htole64(trace->chain[DEEPEST])};

	add_sample(trace->recorder, (struct test_sample){.event = UNWOUND,
							 .pid = trace->pid,
							 .ip = ip,
							 .registers = (const uint64_t[]){STACK_BASE, STACK_BASE, ip},
							 .stack = (const uint8_t *)stack,
							 .stack_size = pick(trace, 2) ? sizeof stack : 16});
}

static void add_cgroup(struct trace *trace)
{
	const size_t start = begin_record(trace->recorder, PERF_RECORD_CGROUP, 0);

	put_u64(&trace->recorder->data, 1);
	put_bytes(&trace->recorder->data, "/system", 8);
	end_record(trace->recorder, start, trace->pid, trace->pid);
}

enum step { EXEC, REBIRTH, PLUGIN, KERNEL_SYMBOL, CGROUP, LEAVE, ARRIVE, USER_CHAIN, COUNTS, BYTES, ROUND, KINDS = 18 };

static void take_step(struct trace *trace, enum step step)
{
	struct recorder *recorder = trace->recorder;
	const int32_t pid = trace->pid;

	switch (step) {
	case EXEC:
		start_program(trace);
		break;
	case REBIRTH:
		add_exit(recorder, pid, pid);
		add_fork(recorder, FIRST_PID + (pid + 1 - FIRST_PID) % PROCESSES, pid, pid);
		break;
	case PLUGIN:
		map_plugin(trace);
		break;
	case KERNEL_SYMBOL:
		add_kernel_symbol(recorder, KERNEL_CODE, 0x40, pick(trace, 2) ? "bpf_a" : "bpf_b", pick(trace, 3) == 0);
		break;
	case CGROUP:
		add_cgroup(trace);
		break;
	case LEAVE:
		switch_out(trace);
		break;
	case ARRIVE:
		add_switch(recorder, pid, pid, 0, -1);
		break;
	case USER_CHAIN:
		add_user_chain(recorder, pid, 1, trace->chain + DEEPEST - 2, 3);
		break;
	case COUNTS:
		trace->count += 10;
		add_with_chain(trace, (struct test_sample){.event = LEADER,
							   .values = (const uint64_t[]){trace->count, trace->count}});
		break;
	case BYTES:
		add_stack_bytes(trace);
		break;
	case ROUND:
		add_round(recorder);
		break;
	default:
		add_with_chain(trace, (struct test_sample){.event = CLOCK});
	}
}

void record_trace(struct recorder *recorder, uint64_t seed, uint64_t steps)
{
	struct trace trace = {.recorder = recorder, .seed = seed};

	describe(recorder);
	add_map(recorder, -1, TEST_KERNEL_TEXT, 0x1000, TEST_KERNEL_TEXT, KERNEL_PATH "_text");
	for (trace.pid = FIRST_PID; trace.pid < FIRST_PID + PROCESSES; trace.pid++)
		start_program(&trace);
	for (size_t i = 0; i < LENGTH_OF(trace.chain); i++)
		trace.chain[i] = pick_address(&trace);
	/* Even a short trace has each kind of step. */
	for (uint64_t i = 0; i < steps; i++) {
		trace.pid = FIRST_PID + (i < KINDS ? 0 : (int32_t)pick(&trace, PROCESSES));
		take_step(&trace, (enum step)(i < KINDS ? i : pick(&trace, KINDS)));
	}
}
