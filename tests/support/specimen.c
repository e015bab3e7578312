/* SPDX-License-Identifier: MIT */
#include "support/specimen.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>

#define JIT_BASE UINT64_C(0x7f0000000000)
#define MODULE_BASE UINT64_C(0xffffffffc0000000)
#define STACK_BASE UINT64_C(0x7ffe0000)

enum { PID = 4000, CHILD = 4001, FIRST_CODE = 0x290, CODE_STEP = 0xd, CODE_STEPS = 24, RING_DEPTH = 4 };
enum specimen_event { CHAINS, UNWOUND, CALL_RING, BRANCHES, COUNTED };

void put_file(struct bytes *out, const char *path)
{
	FILE *file = fopen(path, "re");
	uint8_t block[4096];

	if (!file) {
		perror(path);
		abort();
	}
	for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
		put_bytes(out, block, got);
	fclose(file);
}

static void put_text(struct bytes *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

static void put_dump_record(struct bytes *out, uint32_t type, const uint64_t *words, size_t count, const char *tail,
			    size_t size)
{
	put_u32(out, type);
	put_u32(out, (uint32_t)(16 + 8 * count + size));
	put_u64(out, 10 + out->count);
	for (size_t i = 0; i < count; i++)
		put_u64(out, words[i]);
	put_bytes(out, tail, size);
}

static void put_jit_dump(struct bytes *out)
{
	enum { LOAD, MOVE, LINES, CLOSE, UNWINDING };
	/* An .eh_frame of one CIE and one FDE. */
	static const char frames[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
				     "\x14\0\0\0\x1c\0\0\0\xd8\xff\xff\xff\4\0\0\0\0\x41\x0e\x10\0\0\0";
	const uint32_t header[] = {0x4a695444, 1, 40, EM_X86_64, 0, PID, 1, 0, 0, 0};
	const uint64_t code = JIT_BASE + 0x200;

	for (size_t i = 0; i < LENGTH_OF(header); i++)
		put_u32(out, header[i]);
	put_dump_record(out, LINES, (const uint64_t[]){code, 1, code, 7}, 4, "app.js", 7);
	put_dump_record(out, UNWINDING, (const uint64_t[]){sizeof frames, 0, 0}, 3, frames, sizeof frames);
	put_dump_record(out, LOAD, (const uint64_t[]){PID, code, code, 4, 1}, 5, "dumped\0\x90\x90\x90\xc3", 11);
	put_dump_record(out, MOVE, (const uint64_t[]){PID, code, code, code + 0x40, 4, 1}, 6, "", 0);
}

static pfa_status find_file(void *user, const pfa_file_request *request, pfa_file_answer *answer)
{
	const struct specimen *specimen = user;
	const struct bytes *file = request->kind < LENGTH_OF(specimen->files) ? &specimen->files[request->kind] : NULL;

	if (!file || file->count == 0 ||
	    (request->kind == PFA_FILE_OBJECT && strcmp(request->path, SPECIMEN_PATH) != 0))
		return PFA_ERROR_NOT_FOUND;
	answer->bytes = file->items;
	answer->byte_count = file->count;
	return PFA_OK;
}

void specimen_init(struct specimen *specimen)
{
	*specimen = (struct specimen){
		.context = {.size = sizeof specimen->context,
			    .flags = PFA_CONTEXT_FINDER_ONLY,
			    .finder = find_file,
			    .finder_user = specimen},
		.session = {.size = sizeof specimen->session,
			    .flags = PFA_SESSION_STITCH_LBR | PFA_SESSION_JOIN_STACKS,
			    .context = &specimen->context},
	};
	put_file(&specimen->files[PFA_FILE_OBJECT], BUILD_ROOT "/tests/support/specimen.elf");
	put_text(&specimen->files[PFA_FILE_KALLSYMS], "ffffffff81000000 T _text\nffffffff81000100 T do_work\n"
						      "ffffffff81000200 t asm_sysvec_timer\nffffffff81000300 T _etext\n"
						      "ffffffffc0000000 t module_work\t[driver]\n");
	put_text(&specimen->files[PFA_FILE_JIT_MAP],
		 "7f0000000000 100 JS:*first a.js:1\n0x7f0000000080 100 _ZN1a1bEv\r\n");
	put_jit_dump(&specimen->files[PFA_FILE_JIT_DUMP]);
}

void specimen_exit(struct specimen *specimen)
{
	for (size_t i = 0; i < LENGTH_OF(specimen->files); i++)
		free(specimen->files[i].items);
}

void specimen_replace_file(struct specimen *specimen, enum pfa_file_kind kind, const uint8_t *bytes, size_t size)
{
	specimen->files[kind].count = 0;
	put_bytes(&specimen->files[kind], bytes, size);
}

static void describe(struct recorder *recorder)
{
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CPU);
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
	add_usual_event(recorder, PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_READ);
	add_usual_event(recorder, PERF_SAMPLE_BRANCH_STACK);
	/* The frame pointer, the stack pointer and the instruction pointer. */
	recorder->events[UNWOUND].attr.sample_regs_user = 0x1c0;
	recorder->events[CALL_RING].attr.branch_sample_type =
		PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX;
	recorder->events[BRANCHES].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	recorder->events[BRANCHES].attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	recorder->events[COUNTED].attr.branch_sample_type = BRANCH_SAMPLE_COUNTERS;
	for (size_t i = CALL_RING; i <= COUNTED; i++)
		recorder->events[i].attr.type = PERF_TYPE_HARDWARE;
	add_group(recorder, "counted", BRANCHES, 2);
	add_pmu(recorder, "cpu", PERF_TYPE_RAW, (const char *[]){"branches", "4", "branch_counter_width", "2", NULL});
	put_string(section(recorder, SECTION_ARCH), "x86_64");
	add_build_id(recorder, "/absent.so", (const uint8_t *)"12345678", 8);
}

static uint64_t code_at(uint64_t step)
{
	return SPECIMEN_BASE + FIRST_CODE + CODE_STEP * (step % CODE_STEPS);
}

static void add_samples(struct recorder *recorder, uint64_t step)
{
	const uint64_t ip = code_at(step),
		       stack[] = {
			       htole64(STACK_BASE + 32), htole64(code_at(step + 3)), 0, htole64(code_at(step + 5)), 0,
			       htole64(code_at(7))};
	struct test_branch ring[RING_DEPTH];

	for (uint64_t i = 0; i < RING_DEPTH; i++)
		ring[i] = (struct test_branch){code_at(step + RING_DEPTH - i), code_at(step + RING_DEPTH - i + 1),
					       2 | 9 << 4, i};
	if (step % 4 == 0)
		add_sample(recorder, (struct test_sample){.event = UNWOUND,
							  .pid = PID,
							  .ip = ip,
							  .registers = (const uint64_t[]){STACK_BASE, STACK_BASE, ip},
							  .stack = (const uint8_t *)stack,
							  .stack_size = sizeof stack});
	if (step < 5)
		add_sample(recorder, (struct test_sample){.event = CALL_RING,
							  .pid = PID,
							  .ip = ip,
							  CHAIN(PERF_CONTEXT_USER, ip),
							  .branches = ring,
							  .branch_count = RING_DEPTH,
							  .branch_index = step % RING_DEPTH});
	if (step % 8 == 0)
		add_sample(recorder, (struct test_sample){.event = BRANCHES,
							  .pid = PID,
							  .ip = ip,
							  .branches = ring,
							  .values = (const uint64_t[]){step + 1, 2 * step},
							  .branch_count = 2});
	add_sample(recorder,
		   (struct test_sample){.pid = PID + (int32_t)(step % 2),
					.ip = ip,
					.period = step,
					CHAIN(PERF_CONTEXT_USER, ip, JIT_BASE + 0x20 * step + 1, code_at(9))});
}

void record_specimen(struct recorder *recorder)
{
	const uint64_t in_kernel = TEST_KERNEL_TEXT + 0x110;

	describe(recorder);
	add_map(recorder, -1, TEST_KERNEL_TEXT, 0x1000, TEST_KERNEL_TEXT, KERNEL_PATH "_text");
	add_map(recorder, -1, MODULE_BASE, 0x1000, 0, "/lib/modules/driver.ko");
	add_kernel_symbol(recorder, MODULE_BASE + 0x2000, 0x40, "bpf_prog_1", false);
	add_exec(recorder, PID, "specimen");
	add_map(recorder, PID, SPECIMEN_BASE, 0x2000, 0, SPECIMEN_PATH);
	add_map(recorder, PID, SPECIMEN_BASE + 0x1000, 0x100, 0, "/absent.so");
	add_map(recorder, PID, JIT_BASE, 0x1000, 0, "//anon");
	add_map(recorder, PID, JIT_BASE + 0x1000, 0x1000, 0, "/jit-4000.dump");
	add_fork(recorder, PID, CHILD, CHILD);
	add_round(recorder);
	add_sample(recorder,
		   (struct test_sample){.pid = PID,
					.ip = in_kernel,
					CHAIN(PERF_CONTEXT_KERNEL, in_kernel, in_kernel + 0x100, MODULE_BASE + 4,
					      MODULE_BASE + 0x2004, CONTEXT_USER_DEFERRED, 1)});
	add_user_chain(recorder, PID, 1, (const uint64_t[]){code_at(1), SPECIMEN_BASE + 0x1010}, 2);
	for (uint64_t step = 0; step < CODE_STEPS; step++)
		add_samples(recorder, step);
	add_hit(recorder, PID, JIT_BASE + 0x241);
	add_round(recorder);
	add_lost(recorder, 1);
	add_exit(recorder, CHILD, CHILD);
	add_hit(recorder, CHILD, code_at(2));
}
