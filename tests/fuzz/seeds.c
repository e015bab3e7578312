/* SPDX-License-Identifier: MIT */
/* Usage: seeds FOLDER [ELF-FILE...]. Writes the first inputs of each harness into FOLDER/HARNESS. */
#include "fuzz/fuzz.h"
#include "support/go_program.h"
#include "support/simpleperf.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *folder;

/* Writes `first`, unless it is negative, and then the bytes. */
static void write_seed(const char *harness, int first, const uint8_t *bytes, size_t size)
{
	static int number;
	char path[4096];

	snprintf(path, sizeof path, "%s/%s", folder, harness);
	mkdir(path, 0777);
	snprintf(path, sizeof path, "%s/%s/seed-%d", folder, harness, number++);

	FILE *file = fopen(path, "we");

	if (!file || (first >= 0 && fputc(first, file) == EOF) || fwrite(bytes, 1, size, file) != size ||
	    fclose(file) != 0) {
		perror(path);
		exit(1);
	}
}

static void write_recordings(bool swapped, bool compressed)
{
	enum { PIPE_HEADER = 16, SWAPPED = 8, COMPRESS = 64 };
	struct recorder recorder = {.swapped = swapped};

	record_specimen(&recorder);
	if (compressed)
		compress_records(&recorder, 0, swapped ? RECORD_COMPRESSED : RECORD_COMPRESSED2, 300);

	const struct bytes *bytes = as_file(&recorder);

	write_seed("recording", -1, bytes->items, bytes->count);
	bytes = as_pipe(&recorder);
	write_seed("recording", -1, bytes->items, bytes->count);
	write_seed("stream",
		   3 | (swapped	     ? SWAPPED
			: compressed ? 0
				     : COMPRESS),
		   bytes->items + PIPE_HEADER, bytes->count - PIPE_HEADER);
	recorder_exit(&recorder);
}

/* With `has_own_event` it is as from `perf record --off-cpu`. */
static void write_waits(bool has_own_event)
{
	enum { PIPE_HEADER = 16 };
	struct recorder recorder = {0};
	struct bytes raw = {0};
	const uint64_t words[] = {UINT64_C(10) << 32 | 10, 1, 2, PERF_CONTEXT_USER, 0x1000, 0};

	add_tracepoint(&recorder, "sched:sched_switch",
		       "field:int prev_pid;offset:0;size:4;\nfield:int next_pid;offset:4;size:4;\n"
		       "field:long prev_state;offset:8;size:8;\n",
		       PERF_SAMPLE_CALLCHAIN);
	recorder.events[0].attr.context_switch = 1;
	add_event(&recorder, has_own_event ? "offcpu-time" : "other",
		  (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
					   .config = PERF_COUNT_SW_BPF_OUTPUT,
					   .sample_type = USUAL_FIELDS | PERF_SAMPLE_RAW,
					   .sample_id_all = 1});
	put_bytes(&raw, words, sizeof words);
	put_zeros(&raw, 4);
	add_map(&recorder, 10, 0x1000, 0x1000, 0, "/app");
	for (size_t i = 0; i < 3; i++) {
		add_sample(&recorder, (struct test_sample){
					      .event = i / 2, .pid = 10, .raw = &raw, CHAIN(CONTEXT_USER_DEFERRED, 1)});
		add_switch(&recorder, 10, 10, PERF_RECORD_MISC_SWITCH_OUT, -1);
		add_map(&recorder, 10, 0x1000, 0x1000, i, "/other");
		add_switch(&recorder, 10, 10, 0, 11);
		add_user_chain(&recorder, 10, 1, &words[4], 1);
	}
	add_lost(&recorder, 1);
	add_exit(&recorder, 10, 10);

	const struct bytes *bytes = as_pipe(&recorder);

	write_seed("recording", -1, bytes->items, bytes->count);
	write_seed("stream", 3, bytes->items + PIPE_HEADER, bytes->count - PIPE_HEADER);
	free(raw.items);
	recorder_exit(&recorder);
}

static void write_simpleperf(bool as_protobuf)
{
	static const char symbols[] = "ffffffff81000000 T _text\nffffffffc0000000 t scan\t[wlan]\n";
	static const char facts[] = "event_type_info\0cpu-clock,1,0";
	static const char *const paths[] = {KERNEL_PATH, "/vendor/wlan.ko", "/system/libc.so", "/a.dex", "perf-7.map"};
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	add_device_data(&recorder, 32769, symbols, sizeof symbols - 1, as_protobuf ? 40 : 0);
	put_bytes(section(&recorder, SECTION_SIMPLEPERF_FACTS), facts, sizeof facts);
	for (enum device_file_type type = DEVICE_KERNEL; type <= DEVICE_SYMBOL_MAP; type++) {
		const uint64_t start = (type <= DEVICE_MODULE ? TEST_KERNEL_TEXT : 0) + UINT64_C(0x10000) * type;

		add_device_file(&recorder, as_protobuf,
				(struct device_file){paths[type], type, "run", 0x80, 0x80, 0x40, false});
		add_map(&recorder, type <= DEVICE_MODULE ? -1 : 7, start, 0x1000, 0,
			type == DEVICE_SYMBOL_MAP ? "//anon" : paths[type]);
		add_hit(&recorder, 7, start + 0x90);
	}

	const struct bytes *bytes =
		section(&recorder, as_protobuf ? SECTION_SIMPLEPERF_FILES2 : SECTION_SIMPLEPERF_FILES);

	write_seed("simpleperf", -1, bytes->items, bytes->count);
	bytes = as_file(&recorder);
	write_seed("recording", -1, bytes->items, bytes->count);
	recorder_exit(&recorder);
}

static void write_object(const struct bytes *object)
{
	const uint64_t stack_pointer = 0x7000, code = SPECIMEN_BASE + 0x290;
	const uint16_t machine = load_u16(object->items + offsetof(Elf64_Ehdr, e_machine), false);
	struct bytes thread = {0};

	write_seed("elf", -1, object->items, object->count);
	put_u64(&thread, machine == EM_AARCH64 ? 1 : machine == EM_386 ? 2 : 0);
	/* The instruction pointers of x86 and AArch64, and the link register, hold code. */
	for (int i = 0; i < FUZZ_REGISTERS; i++)
		put_u64(&thread, i == 8 || i == 30 || i == 32 ? code : stack_pointer);
	for (uint64_t i = 0; i < FUZZ_STACK_SIZE / 8; i++)
		put_u64(&thread, i % 4 == 0 ? stack_pointer + 8 * i + 32 : code + 0x40 + 0xc * i);
	put_bytes(&thread, object->items, object->count);
	write_seed("unwind", -1, thread.items, thread.count);
	free(thread.items);
}

/* A stack that grows well past the ring, and shrinks again. */
static void write_rings(void)
{
	struct bytes rings = {0};

	for (int step = 0; step < 20; step++) {
		int depth = step < 14 ? 2 * step : 40 - step,
		    oldest = MAX(0, (step < 14 ? depth : 26) - FUZZ_RING_DEPTH);

		put_bytes(&rings,
			  (const uint8_t[]){0x20, FUZZ_RING_DEPTH, (uint8_t)(depth % FUZZ_RING_DEPTH),
					    (uint8_t)(depth - oldest)},
			  4);
		for (int call = depth; call > oldest; call--)
			put_bytes(&rings, &(uint8_t){(uint8_t)(16 + 3 * call)}, 1);
	}
	write_seed("stitcher", -1, rings.items, rings.count);
	free(rings.items);
}

static void write_tracepoint_format(void)
{
	static const char text[] = "name: all\nID: 1\nformat:\n"
				   "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
				   "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
				   "\tfield:unsigned long * args[2][3];\toffset:24;\tsize:48;\tsigned:0;\n"
				   "\tfield:__data_loc char[][2] argv;\toffset:0;\tsize:8;\tsigned:1;\n"
				   "\tfield:__rel_loc uint16_t[] ports;\toffset:4;\tsize:4;\tsigned:0;\n"
				   "\tfield:u32 rest[];\toffset:72;\tsize:0;\tsigned:0;\n\nprint fmt: \"\"\n";

	write_seed("tracepoint_format", -1, (const uint8_t *)text, sizeof text - 1);
}

/* The fields are those of fuzz_print_format.c. */
static void write_print_formats(void)
{
	static const char *const formats[] = {
		"\"%d %hhu %04d|%-5x|%#o %#X %*s %.1s%% %c\" \"!\\n\", REC->small, REC->bits, -3, 4L, 8, 9u, 3, \"x\", "
		"REC->name, 'z'",
		"\"%d %d %lu %lld\", 1 + 2 * 3 << 1 | 1, (REC)->small < 0 ? -7 / 2 : 5 % 3, (unsigned char)REC->small "
		">> 1, "
		"!REC->ip[1] && ~0 || REC->rest[REC->bits & 1] >= (s32)0x10 ^ REC->bits != 2",
		"\"%s %s\", REC->bits ? __print_flags(REC->bits, \"|\", {1, \"A\"}, {NAME, \"B\"}, {(gfp_t)(1UL << 2), "
		"\"C\"}, { }) : \"R\", "
		"__print_symbolic_u64(REC->bits, {21, \"yes\"}, {-1, ((void *)0)})",
		"\"%pI4 %pI6c %p %ps %pS %s\", REC->ip, REC->ip6, (void *)0, REC->call, REC->call, __get_str(path)",
	};

	for (size_t i = 0; i < LENGTH_OF(formats); i++) {
		struct bytes input = {0};

		put_bytes(&input, formats[i], strlen(formats[i]) + 1);
		put_u16(&input, (uint16_t)-2);
		put_u16(&input, 21);
		put_u32(&input, 4 << 16 | 16);
		put_u64(&input, TEST_KERNEL_TEXT + 0x110);
		put_bytes(&input, "abcd\177\0\0\1", 8);
		put_zeros(&input, 32);
		write_seed("print_format", -1, input.items, input.count);
		free(input.items);
	}
}

static void write_go_programs(void)
{
	for (size_t i = 0; i < GO_VARIANTS; i++) {
		struct bytes program = {0};

		put_go_program(&program, &go_variants[i]);
		write_seed("go", -1, program.items, program.count);
		free(program.items);
	}
}

static void write_mangled_names(void)
{
	static const char *const names[] = {
		"_ZNSt6vectorIiSaIiEE9push_backERKi@plt",
		"_ZZN4shop4CartIJicEE3sumB5cxx11EvENKUlT_E_clIiEEDaS2_.isra.0",
		"_Z5totalIN4shop4CartELi3EEDTplsrT_4sizeT0_EPA4_S2_MS2_FivE",
		"_ZThn8_N4shop4CartD1Ev",
		"_ZNK4shop4CartcvT_IiEEv",
		"_Z3addIJidEEDTflplfp_EDpOT_",
		"_GLOBAL__I__Z4mainv",
		"_ZN4shop10$LT$Cart$GT$4spin17h0123456789abcdefE",
		"_RNvMCs1234_4shopNtB2_4Cart4spin.llvm.123",
		"_RNCNvXC4shopNtB4_4CartNtB4_4Spin4spins_0B4_",
		"_RINvC4shop3mapFG_RL0_eEuTAhj4_QSlEDNtB2_4Spinp4ItemmEL_Kb1_Kc61_E",
		"_RNvC4shopu7caf_dma",
	};

	for (size_t i = 0; i < LENGTH_OF(names); i++)
		write_seed("demangle", -1, (const uint8_t *)names[i], strlen(names[i]));
}

int main(int argc, char **argv)
{
	static const char mangled[] =
		"7f0000000000 40 _RNvNtCs1234_4shop4cart4spin\n7f0000000040 40 _ZNSt6vectorIiSaIiEE5clearEv\n";
	struct specimen specimen;

	if (argc < 2)
		return 2;
	folder = argv[1];
	specimen_init(&specimen);
	for (int variant = 0; variant < 4; variant++)
		write_recordings(variant & 1, variant & 2);
	write_object(&specimen.files[PFA_FILE_OBJECT]);
	for (int i = 2; i < argc; i++) {
		struct bytes object = {0};

		put_file(&object, argv[i]);
		if (object.count >= sizeof(Elf64_Ehdr))
			write_object(&object);
		free(object.items);
	}
	for (enum pfa_file_kind kind = PFA_FILE_KALLSYMS; kind <= PFA_FILE_JIT_DUMP; kind++)
		write_seed(kind == PFA_FILE_KALLSYMS ? "kallsyms" : "jit", -1, specimen.files[kind].items,
			   specimen.files[kind].count);
	write_seed("jit", -1, (const uint8_t *)mangled, sizeof mangled - 1);
	write_mangled_names();
	write_simpleperf(false);
	write_simpleperf(true);
	write_rings();
	write_waits(false);
	write_waits(true);
	write_go_programs();
	write_tracepoint_format();
	write_print_formats();
	specimen_exit(&specimen);
	return 0;
}
