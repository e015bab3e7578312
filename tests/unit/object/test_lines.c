/* SPDX-License-Identifier: MIT */
#include "dwarf/debug_info.h"
#include "files/open.h"
#include "object/dso.h"
#include "support/harness.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EVERYTHING = PFA_RESOLVE_ELF_ADDRESSES | PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES };

#define INLINE "static inline __attribute__((always_inline)) "

/* `marker` is a symbol of one byte, two inlined calls deep. unused() is large enough to cover it from address 0. */
static void write_sources(void)
{
	shell("mkdir -p include");
	write_text(
		"include/inner.h",
		"extern volatile int sink;\n" INLINE "void inner_function(void) {\n"
		"__asm__ volatile(\".globl marker\\n.type marker, %function\\n.size marker, 1\\nmarker: nop\\nnop\");\n"
		"}\n");
	write_text("main.c",
		   "#include \"include/inner.h\"\n" INLINE "void outer_function(void) { sink++;\n"
		   "inner_function();\n"
		   "sink++; }\n"
		   "int main(void) { sink++;\n"
		   "{ volatile int local = sink; outer_function(); sink = local; }\n"
		   "return 0; }\n"
		   "volatile int sink;\n" INLINE "void padding(void) { __asm__ volatile(\".skip 64\"); sink++; }\n"
		   "#define FOUR(x) x x x x\n"
		   "void unused(void) { FOUR(FOUR(FOUR(FOUR(padding();)))) }\n");
}

static uint64_t address_of(const char *binary, const char *symbol)
{
	return strtoull(shell("nm %s | grep ' %s$'", binary, symbol), NULL, 16);
}

/* Past the marker, so that the address is the surrounding function's again. */
static uint64_t marked_address(const char *binary)
{
	return address_of(binary, "marker") + 1;
}

static pfa_context *context;

/* The context is lent until the object is put. */
static pfa_dso *open_binary(const char *name, uint64_t flags)
{
	pfa_dso *dso;

	assert_ok(pfa_context_new(&(pfa_context_options){.size = sizeof(pfa_context_options), .flags = flags}, &context,
				  &error));
	assert_ok(pfa_dso_open(context, scratch_path(name), NULL, 0, &dso, &error));
	pfa_context_put(context);
	return dso;
}

/* "function file:line" for each frame, with files relative to the test's folder. */
static const char *describe(pfa_dso *dso, uint64_t address, uint32_t flags)
{
	const char *text = "", *folder = scratch_path("");
	size_t count;

	assert_ok(pfa_dso_resolve(dso, &address, 1, flags, &count, &error));
	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_dso_frame(dso, i);
		const char *file = frame->file ? frame->file : "?";

		if (frame->file) {
			assert_contains(file, folder);
			file += strlen(folder);
		}
		ck_assert_int_eq((frame->flags & PFA_FRAME_INLINED) != 0, i + 1 < count);
		text = format("%s%s%s %s:%u", text, i ? ", " : "", frame->symbol ? pfa_symbol_name(frame->symbol) : "?",
			      strncmp(file, "./", 2) == 0 ? file + 2 : file, frame->line);
	}
	return text;
}

static const char all_frames[] = "inner_function include/inner.h:3, outer_function main.c:3, main main.c:6";
static const char no_inlined_frames[] = "main include/inner.h:3";

#define TWINS                                                                                                          \
	"gcc -O2 -g -include stdio.h -fno-eliminate-unused-debug-types main.c -o program && cp program twin && "       \
	"dwz -m shared.debug program twin"
#define COLLECTED "-O2 -ffunction-sections -Wl,--gc-sections main.c -o program"

static const struct {
	const char *needs, *command;
} builds[] = {
	{"gcc", "gcc -O2 -gdwarf-2 main.c -o program"},
	{"gcc", "gcc -O2 -gdwarf-4 main.c -o program"},
	{"gcc", "gcc -O0 -gdwarf-5 -no-pie main.c -o program"},
	{"gcc", "gcc -O2 -g -gdwarf64 -gno-as-loc-support main.c -o program"},
	{"gcc", "gcc -O2 -g -flto main.c -o program"},
	{"gcc", "gcc -O2 -g -gz=zlib main.c -o program"},
	{"gcc", "gcc -O2 -g main.c -o program && objcopy --compress-debug-sections=zlib-gnu program"},
	{"gcc", "gcc -O2 -g main.c -o program && objcopy --compress-debug-sections=zstd program"},
	{"gcc", "gcc -O2 -gdwarf-4 -gsplit-dwarf main.c -o program"},
	{"gcc", "gcc -O2 -gdwarf-5 -gsplit-dwarf main.c -o program"},
	{"gcc", "gcc -gdwarf-4 " COLLECTED},
	{"gcc", "gcc -gdwarf-5 " COLLECTED},
	{"ld.gold", "gcc -g -fuse-ld=gold " COLLECTED},
	{"ld.mold", "gcc -g -fuse-ld=mold " COLLECTED},
	{"ld.lld", "gcc -g -fuse-ld=lld " COLLECTED},
	{"dwz", TWINS},
	{"dwz", TWINS " --dwarf-5"},
	{"clang", "clang -O2 -gdwarf-4 main.c -o program"},
	{"clang", "clang -gdwarf-5 " COLLECTED},
	{"clang", "clang -O2 -gdwarf-5 -gsplit-dwarf -ffunction-sections -c main.c && clang main.o -o program"},
	{"clang", "clang -O2 -g -flto -fuse-ld=lld main.c -o program"},
	{"clang", "clang -O2 -g --target=powerpc-linux-gnu -nostdlib -fuse-ld=lld -Wl,-e,main main.c -o program"},
	{"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -O2 -g main.c -o program"},
	{"i686-linux-gnu-gcc", "i686-linux-gnu-gcc -O2 -g main.c -o program"},
};

START_TEST(every_kind_of_build_gives_the_same_frames)
{
	skip_without_program(builds[_i].needs);
	if (strstr(builds[_i].command, "=lld"))
		skip_without_program("ld.lld");
	if (strstr(builds[_i].command, "zstd"))
		skip_without_feature(PFA_FEATURE_ZSTD);
	write_sources();
	shell("%s", builds[_i].command);

	uint64_t marker = marked_address("program");
	pfa_dso *dso = open_binary("program", PFA_CONTEXT_SPLIT_DWARF);

	ck_assert_str_eq(describe(dso, marker, EVERYTHING), all_frames);
	ck_assert_str_eq(describe(dso, marker, EVERYTHING & ~PFA_RESOLVE_INLINES), no_inlined_frames);
	ck_assert_uint_eq(pfa_dso_frame(dso, 0)->start_line, 2);
	describe(dso, marker, EVERYTHING);
	ck_assert_str_eq(format("%u %u %u", pfa_dso_frame(dso, 0)->start_line, pfa_dso_frame(dso, 1)->start_line,
				pfa_dso_frame(dso, 2)->start_line),
			 "2 2 5");
	ck_assert_uint_eq(pfa_context_warning_count(context), 0);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(columns_discriminators_and_start_lines_are_llvm_symbolizers)
{
	static const char *const compilers[] = {"g++", "clang++ -fdebug-info-for-profiling"};
	size_t count, discriminators = 0, inlined = 0;

	skip_without_program("g++");
	skip_without_program("clang++");
	skip_without_program("llvm-symbolizer");
	write_text("loops.cc", "volatile int sink;\n"
			       "struct cart { int weigh(int n); };\n" INLINE
			       "void add(int n) { for (int i = 0; i < n; i++) sink += i; }\n"
			       "inline int\n"
			       "cart::weigh(int n) { if (sink) add(n); else add(sink); return sink; }\n"
			       "extern \"C\" int work(int n)\n"
			       "{ while (n-- > sink) sink = cart().weigh(n) && cart().weigh(sink); return n; }\n");
	shell("%s -O2 -g -shared -fPIC -fno-semantic-interposition loops.cc -o loops.so", compilers[_i]);

	pfa_dso *dso = open_binary("loops.so", 0);
	const uint64_t start = address_of("loops.so", "work");
	FILE *ours = fopen("ours", "w");

	describe(dso, start, PFA_RESOLVE_ELF_ADDRESSES);

	const uint64_t end = start + pfa_symbol_size(pfa_dso_frame(dso, 0)->symbol);

	for (uint64_t address = start; address < end; address++) {
		assert_ok(pfa_dso_resolve(dso, &address, 1, EVERYTHING, &count, &error));
		for (size_t i = 0; i < count; i++) {
			const pfa_frame *frame = pfa_dso_frame(dso, i);

			fprintf(ours, "Function start line: %u\nLine: %u\nColumn: %u\n", frame->start_line, frame->line,
				frame->column);
			if (frame->discriminator)
				fprintf(ours, "Discriminator: %ju\n", (uintmax_t)frame->discriminator);
			discriminators += frame->discriminator != 0;
			inlined += i > 0;
		}
	}
	fclose(ours);
	ck_assert(end > start + 20 && discriminators > 0 && inlined > 0);
	ck_assert_str_eq(
		shell("seq %ju %ju | llvm-symbolizer --verbose -e loops.so | "
		      "grep -oE '(Function start line|Line|Column|Discriminator): .*' | diff - ours | head -20",
		      (uintmax_t)start, (uintmax_t)end - 1),
		"");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_module_is_relocated)
{
	const char *compiler = _i ? "aarch64-linux-gnu-gcc" : "gcc";

	skip_without_program(compiler);
	write_sources();
	shell("%s -O2 -g -c main.c -o module.ko", compiler);

	/* main() is in a section of its own, which follows .text. */
	uint64_t text_size = strtoull(shell("size -A module.ko | sed -n 's/^.text //p'"), NULL, 10);
	uint64_t alignment = strtoull(shell("readelf -SW module.ko | sed -n 's/.* .text.startup .* //p'"), NULL, 10);
	uint64_t main_address = (text_size + alignment - 1) / alignment * alignment;
	pfa_dso *dso = open_binary("module.ko", 0);

	ck_assert_str_eq(describe(dso, main_address + marked_address("module.ko"), EVERYTHING), all_frames);
	ck_assert_str_eq(describe(dso, text_size / 2, EVERYTHING), "padding main.c:9, unused main.c:11");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(discarded_code_lends_nothing_to_code_without_lines)
{
	write_sources();
	shell("gcc -g " COLLECTED);

	pfa_dso *dso = open_binary("program", 0);

	ck_assert_str_eq(describe(dso, address_of("program", "_start"), EVERYTHING), "_start ?:0");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(cxx_functions_have_their_full_names_also_within_lambdas)
{
	const char *compiler = _i ? "clang++" : "g++";

	skip_without_program(compiler);
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	write_text("main.cc", "namespace shop { template <class T> struct cart {\n"
			      "__attribute__((always_inline)) void add(T) { asm volatile(\".type marker, %function; "
			      ".size marker, 1; marker: nop; nop\"); } }; }\n"
			      "int main() { void (*volatile call)() = [] {\n"
			      "shop::cart<int>().add(1); }; call(); }\n");
	shell("%s -O0 -g main.cc -o program", compiler);

	pfa_dso *dso = open_binary("program", 0);
	const char *frames = describe(dso, marked_address("program"), EVERYTHING);

	assert_contains(frames, "shop::cart<int>::add");
	assert_contains(frames, " main.cc:2, main::");
	assert_contains(frames, " main.cc:4");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(split_units_are_read_only_on_request_and_only_from_files)
{
	write_sources();
	shell("gcc -O2 -g -gsplit-dwarf -c main.c && gcc main.o -o program");

	uint64_t marker = marked_address("program");
	pfa_dso *dso = open_binary("program", 0);

	ck_assert_str_eq(describe(dso, marker, EVERYTHING), no_inlined_frames);
	pfa_dso_put(dso);
	shell("rm main.dwo && mkfifo main.dwo");
	dso = open_binary("program", PFA_CONTEXT_SPLIT_DWARF);
	ck_assert_str_eq(describe(dso, marker, EVERYTHING), no_inlined_frames);
	ck_assert_ptr_nonnull(find_warning(context, PFA_WARNING_FILE));
	assert_contains(find_warning(context, PFA_WARNING_FILE)->message, "main.dwo");
	pfa_dso_put(dso);
}
END_TEST

static const struct {
	const char *needs, *command, *explanation;
} packagings[] = {
	{"dwp", "gcc -O2 -gdwarf-4 -gsplit-dwarf -c main.c && gcc main.o -o program && dwp -e program && rm main.dwo",
	 NULL},
	{"llvm-dwp",
	 "clang -O2 -gdwarf-5 -gsplit-dwarf -c main.c && clang main.o -o program && llvm-dwp main.dwo -o program.dwp "
	 "&& rm main.dwo",
	 NULL},
	{"gcc", "gcc -O2 -g -gsplit-dwarf -c main.c && gcc main.o -o program && rm main.dwo && mkfifo program.dwp",
	 "program.dwp"},
	{"clang", "clang -O2 -g -gsplit-dwarf=single -c main.c && clang main.o -o program", "-gsplit-dwarf=single"},
};

START_TEST(packaged_split_units_are_read_or_explained)
{
	const char *explanation = packagings[_i].explanation;

	skip_without_program(packagings[_i].needs);
	write_sources();
	shell("%s", packagings[_i].command);
	if (!explanation && strverscmp(dwfl_version(NULL), "0.191") < 0)
		explanation = "program.dwp needs libdw 0.191";
	if (strstr(packagings[_i].command, "=single") && strverscmp(dwfl_version(NULL), "0.196") >= 0)
		explanation = NULL;

	pfa_dso *dso = open_binary("program", PFA_CONTEXT_SPLIT_DWARF);

	ck_assert_str_eq(describe(dso, marked_address("program"), EVERYTHING),
			 explanation ? no_inlined_frames : all_frames);
	assert_contains(pfa_dso_candidate(dso, 0)->detail, explanation ? explanation : "");
	ck_assert_uint_eq(pfa_context_warning_count(context), explanation ? 1 : 0);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_fifo_for_a_dwz_file_costs_only_its_names)
{
	skip_without_program("dwz");
	write_sources();
	shell(TWINS " && rm shared.debug && mkfifo shared.debug");

	pfa_dso *dso = open_binary("program", 0);

	ck_assert_str_eq(describe(dso, marked_address("program"), EVERYTHING),
			 "[unknown] include/inner.h:3, [unknown] main.c:3, main main.c:6");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(lines_outlast_a_file_that_is_emptied)
{
	write_sources();
	shell("gcc -O2 -g main.c -o program");

	uint64_t marker = marked_address("program");
	pfa_dso *dso = open_binary("program", 0);

	assert_contains(describe(dso, address_of("program", "unused"), EVERYTHING), "unused main.c:11");
	shell(": >program");
	ck_assert_str_eq(describe(dso, marker, EVERYTHING), all_frames);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(damaged_debug_information_leaves_the_symbol)
{
	static const char *const sections[] = {"info", "abbrev", "line", "r[a-z]*", "str"};
	size_t size, warned = 0;
	uint64_t random = 1;

	write_sources();
	shell("sed -i 's/FOUR(FOUR(padding();))/padding();/' main.c && gcc -O2 -gdwarf-%d main.c -o program", _i);

	uint64_t marker = marked_address("program");
	const uint8_t *original = read_file("program", &size);
	uint8_t *bytes = malloc(size);

	for (size_t i = 0; i < LENGTH_OF(sections); i++) {
		char *rest;
		size_t start =
			strtoul(shell("readelf -SW program | sed -n 's/.* \\.debug_%s  *PROGBITS *0*//p'", sections[i]),
				&rest, 16);
		size_t length = strtoul(rest, NULL, 16), count;

		for (size_t round = 0; round < 120; round++) {
			memcpy(bytes, original, size);
			for (size_t change = 0; change <= round % 4; change++)
				bytes[start + next_random(&random) % length] = (uint8_t)next_random(&random);
			write_file("damaged", bytes, size);

			pfa_dso *dso = open_binary("damaged", 0);

			assert_ok(pfa_dso_resolve(dso, &marker, 1, EVERYTHING, &count, &error));
			ck_assert_str_eq(pfa_symbol_name(pfa_dso_frame(dso, count - 1)->symbol), "main");
			warned += find_warning(context, PFA_WARNING_FILE) != NULL;
			pfa_dso_put(dso);
		}
	}
	ck_assert_uint_gt(warned, 0);
	free(bytes);
}
END_TEST

/* Does what libdw does when an allocation fails. */
static void run_out_of_memory(void *argument)
{
	const struct debug_info *info = argument;

	dwarf_new_oom_handler(info->dwarf, NULL)();
	ck_abort_msg("the handler returned");
}

START_TEST(libdw_running_out_of_memory_is_an_error_and_no_exit)
{
	struct elf_file file, no_supplement = {0};
	struct debug_info info;
	uint64_t address = 0;
	size_t count;

	write_sources();
	shell("gcc -O2 -g main.c -o program");

	pfa_dso *dso = open_binary("program", 0);

	ck_assert(dso_open_for(dso, NEED_DEBUG_INFO, &file));
	ck_assert(debug_info_open(&info, &file, &no_supplement, false));
	debug_info_guard(&info, run_out_of_memory, &info);
	debug_info_close(&info);
	files_close(&dso->files, &file);
	assert_status(pfa_dso_resolve(dso, &address, 1, EVERYTHING, &count, &error), PFA_ERROR_MEMORY);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_range_index_agrees_with_a_search_of_its_ranges)
{
	enum { ADDRESSES = 64, MOST_RANGES = 20 };
	uint64_t random = 1;

	for (size_t round = 0; round < 300; round++) {
		struct range_index index = {0};
		uint64_t lowest[ADDRESSES];

		memset(lowest, 0xff, sizeof lowest);
		for (size_t i = 0; i < round % MOST_RANGES; i++) {
			uint64_t start = next_random(&random) % ADDRESSES, end = next_random(&random) % ADDRESSES;
			uint64_t value = next_random(&random) % MOST_RANGES;

			ck_assert(range_index_add(NULL, &index, start, end, value));
			for (uint64_t address = start; address < end; address++)
				lowest[address] = MIN(lowest[address], value);
		}
		range_index_finish(NULL, &index);
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct range *range = range_index_find(&index, address);

			ck_assert_uint_eq(range ? range->value : UINT64_MAX, lowest[address]);
		}
		range_index_exit(&index);
	}
}
END_TEST

START_TEST(the_example_names_addresses_and_explains_its_failures)
{
	const char *example = "\"$BUILD_ROOT/examples/addr2line\"";
	int status;

	shell_status(&status, "test -x %s", example);
	skip_unless(status == 0, "the examples are not built");
	write_sources();
	shell("gcc -O2 -g main.c -o program");

	const char *address = format("%#llx", (unsigned long long)marked_address("program"));
	const char *output = shell("%s program %s", example, address);

	assert_contains(output, format("%s\touter_function\t%s:3\t(inlined)\n", address, scratch_path("main.c")));
	ck_assert_str_eq(shell("echo %s | %s program", address, example), output);
	assert_contains(shell_status(&status, "%s program main 2>&1", example), "'main' is not a hexadecimal address");
	ck_assert_int_eq(status, 2);
	assert_contains(shell_status(&status, "%s absent 1 2>&1", example), "absent");
	ck_assert_int_eq(status, 1);
}
END_TEST

START_TEST(a_unit_without_ranges_has_the_lines_of_its_program)
{
	/* One unit of DWARF 2 with only DW_AT_stmt_list, as `perf inject --jit` writes it. */
	write_text("code.s", format(".file 1 \"%s\"\n.text\n.type hot, %%function\nhot:\n.loc 1 7\nnop\n"
				    ".loc 1 9\nnop\n.size hot, . - hot\n"
				    ".section .debug_abbrev\n.byte 1, 0x11, 0, 0x10, 6, 0, 0, 0\n"
				    ".section .debug_info\n.4byte 12\n.2byte 2\n.4byte 0\n.byte 8, 1\n.4byte 0\n",
				    scratch_path("a.js")));
	shell("gcc -shared -nostdlib code.s -o code.so");

	pfa_dso *dso = open_binary("code.so", 0);

	ck_assert_str_eq(describe(dso, address_of("code.so", "hot"), EVERYTHING), "hot a.js:7");
	pfa_dso_put(dso);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_kind_of_build_gives_the_same_frames, 0, LENGTH_OF(builds));
	tcase_add_loop_test(tests, a_module_is_relocated, 0, 2);
	tcase_add_loop_test(tests, columns_discriminators_and_start_lines_are_llvm_symbolizers, 0, 2);
	tcase_add_test(tests, discarded_code_lends_nothing_to_code_without_lines);
	tcase_add_loop_test(tests, cxx_functions_have_their_full_names_also_within_lambdas, 0, 2);
	tcase_add_test(tests, split_units_are_read_only_on_request_and_only_from_files);
	tcase_add_loop_test(tests, packaged_split_units_are_read_or_explained, 0, LENGTH_OF(packagings));
	tcase_add_test(tests, a_fifo_for_a_dwz_file_costs_only_its_names);
	tcase_add_test(tests, lines_outlast_a_file_that_is_emptied);
	tcase_add_loop_test(tests, damaged_debug_information_leaves_the_symbol, 4, 6);
	tcase_add_test(tests, libdw_running_out_of_memory_is_an_error_and_no_exit);
	tcase_add_test(tests, a_range_index_agrees_with_a_search_of_its_ranges);
	tcase_add_test(tests, the_example_names_addresses_and_explains_its_failures);
	tcase_add_test(tests, a_unit_without_ranges_has_the_lines_of_its_program);
}
