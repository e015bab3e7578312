/* SPDX-License-Identifier: MIT */
#include "support/objects.h"

#include <elf.h>
#include <endian.h>
#include <unistd.h>

static const char *const layouts[] = {"-pie", "-no-pie", "-static", "-fuse-ld=lld", "-fuse-ld=gold", "-fuse-ld=mold"};

START_TEST(offsets_get_names_in_each_linkers_layout)
{
	if (starts_with(layouts[_i], "-fuse-ld="))
		skip_without_program(format("ld.%s", layouts[_i] + strlen("-fuse-ld=")));

	const char *path = build_program("program", layouts[_i]);
	const uint64_t offsets[] = {offset_in_file(path, "hidden") + 1, offset_in_file(path, "main"), UINT64_MAX};
	pfa_dso *dso = open_object(path, DEFAULTS);
	size_t count;

	assert_ok(pfa_dso_resolve(dso, offsets, LENGTH_OF(offsets), 0, &count, &error));
	ck_assert_uint_eq(count, 3);
	ck_assert_str_eq(pfa_symbol_name(pfa_dso_frame(dso, 0)->symbol), "hidden");
	ck_assert_uint_eq(pfa_dso_frame(dso, 0)->elf_address, address_in_file(path, "hidden") + 1);
	ck_assert_str_eq(pfa_symbol_name(pfa_dso_frame(dso, 1)->symbol), "main");
	ck_assert_uint_eq(pfa_dso_frame(dso, 2)->reason, PFA_REASON_NO_SYMBOL);
	ck_assert_uint_eq(pfa_dso_frame(dso, 2)->position, 2);
	ck_assert_ptr_null(pfa_dso_frame(dso, 3));
	ck_assert_uint_eq(pfa_dso_candidate_count(dso), 1);
	ck_assert_uint_eq(pfa_dso_candidate(dso, 0)->uses, PFA_USE_SEGMENTS | PFA_USE_SYMBOLS);
	pfa_dso_put(dso);
}
END_TEST

static pfa_dso *open_assembled(const char *text)
{
	write_text("code.s", text);
	shell("gcc -shared -nostdlib code.s -o code.so");
	return open_object("code.so", DEFAULTS);
}

static const char *function(const char *binding, const char *name, int size)
{
	return format("%s %s; .type %s,%%function; .size %s,%d; %s:\n", binding, name, name, name, size, name);
}

START_TEST(aliases_are_chosen_as_perf_chooses)
{
	static const char *const cases[][4] = {
		/* The second wins. */
		{".weak", "a_weak_one", ".local", "__local"},  {".local", "a_local_one", ".globl", "__global"},
		{".globl", "_underscored", ".globl", "plain"}, {".globl", "brief", ".globl", "lengthier"},
		{".globl", "SyS_read", ".globl", "sys_read"},  {".local", "own.localalias", ".local", "own"},
	};
	const char *text = ".text\n";

	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		text = format("%s%s%s.skip 8\n", text, function(cases[i][0], cases[i][1], 8),
			      function(cases[i][2], cases[i][3], 8));

	pfa_dso *dso = open_assembled(text);

	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		ck_assert_str_eq(name_at_address(dso, address_in_file("code.so", cases[i][1])), cases[i][3]);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_symbol_table_is_final_before_a_symbol_leaves_it)
{
	pfa_dso *dso =
		open_assembled(format(".text\nsizeless: .skip 16\n.globl label_of_outer; label_of_outer: %s.skip 8\n"
				      "%s.skip 16\ninside: .skip 24\nlast: .skip 8\n.data\n.skip 64\n",
				      function(".globl", "outer", 32), function(".local", "inner", 8)));
	static const struct {
		uint64_t offset, size;
		const char *name;
	} expected[] = {{15, 16, "sizeless"}, {16, 32, "outer"}, {24, 8, "inner"}, {32, 32, "outer"},
			{47, 8, "inside"},    {48, 0, ""},	 {71, 8, "last"},  {72, 0, ""}};
	uint64_t start = address_in_file("code.so", "sizeless");

	for (size_t i = 0; i < LENGTH_OF(expected); i++) {
		ck_assert_str_eq(name_at_address(dso, start + expected[i].offset), expected[i].name);
		ck_assert_uint_eq(pfa_symbol_size(pfa_dso_frame(dso, 0)->symbol), expected[i].size);
	}
	pfa_dso_put(dso);
}
END_TEST

START_TEST(variables_without_file_contents_have_names)
{
	pfa_dso *dso = open_assembled(
		".bss\n.skip 64\n.globl counter; .type counter,%object; .size counter,8; counter: .skip 8\n");
	uint64_t address = address_in_file("code.so", "counter");

	ck_assert_str_eq(name_at_address(dso, address + 7), "counter");
	ck_assert_uint_eq(pfa_dso_frame(dso, 0)->elf_address, address + 7);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(other_machines_files_are_read)
{
	static const char *const targets[] = {"thumbv7-linux-gnueabihf", "aarch64_be-linux-gnu", "i386-linux-gnu",
					      "riscv64-linux-gnu -mno-relax"};

	skip_without_program("clang");
	skip_without_program("ld.lld");
	skip_without_program("llvm-objdump");
	write_text("far.c", "int first(int n) { return n * 0x12345679; } int second(int n) { return first(n) + 1; }");
	shell("clang --target=%s -fPIC -shared -nostdlib -fuse-ld=lld -Wl,--build-id=sha1 far.c -o far.so",
	      targets[_i]);

	pfa_dso *dso = open_object("far.so", DEFAULTS);
	uint64_t first = strtoull(shell("llvm-objdump -d far.so | grep '<first>:'"), NULL, 16);
	uint64_t second = strtoull(shell("llvm-objdump -d far.so | grep '<second>:'"), NULL, 16);
	size_t size;
	const uint8_t *id = pfa_dso_build_id(dso, &size);

	ck_assert_str_eq(name_at_address(dso, second), "second");
	ck_assert_str_eq(name_at_address(dso, first + 2), "first");
	ck_assert_str_eq(
		name_at_address(
			dso, strtoull(shell("llvm-objdump -h far.so | awk '$2 == \".plt\" { print $4 }'"), NULL, 16) +
				     (_i == 2 ? 16 : 32)),
		"first@plt");
	ck_assert_uint_eq(size, 20);
	ck_assert_mem_eq(id, build_id_of_file("far.so").bytes, size);
	pfa_dso_put(dso);
}
END_TEST

/* For tests that patch a header. */
static void skip_unless_programs_are_elf64_lsb(void)
{
	const uint8_t *identity = read_file(build_program("program", ""), NULL);

	skip_unless(identity[EI_CLASS] == ELFCLASS64 && identity[EI_DATA] == ELFDATA2LSB,
		    "the header is patched as a 64-bit one");
}

START_TEST(sections_place_offsets_where_program_headers_are_absent)
{
	skip_unless_programs_are_elf64_lsb();

	const char *path = build_program("program", "-no-pie");
	uint64_t offset = offset_in_file(path, "hidden");

	shell("dd if=/dev/zero of=program bs=1 seek=%zu count=2 conv=notrunc status=none",
	      offsetof(Elf64_Ehdr, e_phnum));

	pfa_dso *dso = open_object(path, DEFAULTS);

	ck_assert_str_eq(name_at_offset(dso, offset, 0), "hidden");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_stripped_file_names_only_what_it_exports)
{
	const char *path = build_program("program", "");

	shell("strip program -o stripped");

	pfa_dso *dso = open_object("stripped", DEFAULTS);

	ck_assert_str_eq(name_at_address(dso, address_in_file(path, "work")), "work");
	ck_assert_str_eq(name_at_address(dso, address_in_file(path, "hidden")), "");
	ck_assert_uint_eq(pfa_dso_frame(dso, 0)->reason, PFA_REASON_STRIPPED);
	ck_assert_uint_eq(candidate_with(dso, "/usr/lib/debug/.build-id/")->reason, PFA_REASON_FILE_NOT_FOUND);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(signatures_tell_overloads_apart)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);

	/* The third has more parameters than can be demangled, and must not be shown with only some of them. */
	const char *many = format("_Z4work%s", shell("printf 'i%%.0s' $(seq 1500)"));
	const char *names[][3] = {{"_Z4worki", "work", "work(int)"},
				  {"_ZNK1a4workEl", "a::work", "a::work(long) const"},
				  {many, "work", "work"},
				  {"plain", "plain", "plain"}};

	for (size_t i = 0; i < LENGTH_OF(names); i++) {
		const char *path = build_program("program", format("-Dwork=%s", names[i][0]));
		pfa_dso *dso = open_object(path, (pfa_context_options){.flags = _i ? PFA_CONTEXT_SIGNATURES : 0});

		ck_assert_str_eq(name_at_address(dso, address_in_file(path, names[i][0])), names[i][1 + _i]);
		ck_assert_str_eq(pfa_symbol_signature(pfa_dso_frame(dso, 0)->symbol), names[i][2]);
		pfa_dso_put(dso);
	}
	ck_assert_ptr_null(pfa_symbol_signature(NULL));
}
END_TEST

START_TEST(a_symbol_holds_its_object)
{
	const char *path = build_program("program", "-Dwork=_Z4worki");
	pfa_dso *dso = open_object(path, (pfa_context_options){.flags = PFA_CONTEXT_NO_DEMANGLE});
	uint64_t address = address_in_file(path, "_Z4worki");

	ck_assert_str_eq(name_at_address(dso, address), "_Z4worki");

	pfa_symbol *symbol = pfa_symbol_get(pfa_dso_frame(dso, 0)->symbol);

	name_at_address(dso, address + 1);
	ck_assert_ptr_eq(pfa_symbol_get(pfa_dso_frame(dso, 0)->symbol), symbol);
	pfa_dso_put(dso);
	pfa_symbol_put(symbol);
	ck_assert_str_eq(pfa_symbol_linkage_name(symbol), "_Z4worki");
	ck_assert_uint_eq(pfa_symbol_address(symbol), address);
	ck_assert_uint_ne(pfa_symbol_id(symbol), pfa_dso_id(pfa_symbol_dso(symbol)));
	ck_assert_str_eq(pfa_dso_path(pfa_symbol_dso(symbol)), path);
	ck_assert_str_eq(pfa_dso_name(pfa_symbol_dso(symbol)), "program");
	ck_assert_uint_eq(pfa_dso_kind(pfa_symbol_dso(symbol)), PFA_DSO_FILE);
	pfa_symbol_put(symbol);
}
END_TEST

START_TEST(a_file_that_cannot_be_used_says_why)
{
	static const struct {
		const char *path, *cause;
		pfa_status status;
	} cases[] = {
		{"absent", "no program or library found", PFA_ERROR_NOT_FOUND},
		{"fifo", "not a regular file", PFA_ERROR_IO},
		{"folder", "not a regular file", PFA_ERROR_IO},
		{"loop", "ymbolic link", PFA_ERROR_IO}, /* What glibc's and musl's messages share. */
		{"empty", "not an ELF file", PFA_ERROR_FORMAT},
		{"program.c", "not an ELF file", PFA_ERROR_FORMAT},
		{"cut", "section headers are missing", PFA_ERROR_FORMAT},
		{"stub", "header is damaged", PFA_ERROR_FORMAT},
	};
	pfa_context *context = new_context(DEFAULTS);
	pfa_dso *dso;

	build_program("program", "");
	shell("mkfifo fifo; mkdir folder; ln -s loop loop; : >empty; head -c 6000 program >cut; head -c 9 program "
	      ">stub");
	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		assert_status(pfa_dso_open(context, cases[i].path, NULL, 0, &dso, &error), cases[i].status);
		assert_contains(error.message, cases[i].path);
		assert_contains(error.message, cases[i].cause);
		ck_assert_ptr_null(dso);
	}
	assert_status(pfa_dso_open(context, "program", (const uint8_t *)"\x12\x34", 2, &dso, &error),
		      PFA_ERROR_NOT_FOUND);
	assert_contains(error.message, ", not 1234");
	assert_status(pfa_dso_open(context, NULL, (const uint8_t *)"\x12\x34", 2, &dso, &error), PFA_ERROR_NOT_FOUND);
	assert_contains(error.message, "build id 1234");
	pfa_context_put(context);
}
END_TEST

START_TEST(damage_costs_at_most_the_names)
{
	const char *path = build_program("program", "-g0");
	uint64_t address = address_in_file(path, "hidden"), seed = 3;
	pfa_context *context = new_context((pfa_context_options){.flags = PFA_CONTEXT_NO_SYSTEM_PATHS});
	size_t size, named = 0;
	const uint8_t *intact = read_file(path, &size);
	uint8_t *bytes = malloc(size);

	for (int round = 0; round < 1500; round++) {
		pfa_dso *dso;

		memcpy(bytes, intact, size);
		/* The headers and tables are at both ends. */
		for (int i = 0; i < 12; i++) {
			size_t distance = random_below(&seed, i % 2 ? 1800 : 3800);

			bytes[i % 2 ? distance : size - 1 - distance] = (uint8_t)next_random(&seed);
		}
		write_file("damaged", bytes, size);
		if (pfa_dso_open(context, "damaged", NULL, 0, &dso, &error) == PFA_OK)
			named += strcmp(name_at_address(dso, address), "hidden") == 0;
		else
			ck_assert_int_ne(error.code, PFA_ERROR_MEMORY);
		pfa_dso_put(dso);
		unlink("damaged");
	}
	ck_assert_uint_gt(named, 750);
	free(bytes);
	pfa_context_put(context);
}
END_TEST

START_TEST(code_is_not_read_from_a_file_that_changed)
{
	const char *path = build_program("program", "-no-pie");
	uint64_t address = address_in_file(path, "work");
	pfa_dso *dso = open_object(path, DEFAULTS);
	uint8_t code[8];

	ck_assert_uint_eq(dso_read_code(dso, address, code, sizeof code), sizeof code);
	ck_assert_mem_eq(code, read_file(path, NULL) + offset_in_file(path, "work"), sizeof code);
	ck_assert_uint_eq(dso_read_code(dso, 1, code, sizeof code), 0);
	ck_assert_uint_ne(dso_machine(dso), 0);
	build_program("program", "-no-pie -O2");
	ck_assert_uint_eq(dso_read_code(dso, address, code, sizeof code), 0);
	ck_assert_str_eq(name_at_address(dso, address), "work");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
	pfa_dso *dso = open_object(build_program("program", ""), DEFAULTS), *other;
	size_t count = 1;

	assert_status(pfa_dso_open(NULL, "program", NULL, 0, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_dso_open(dso->context, NULL, NULL, 0, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_dso_resolve(dso, NULL, 1, 0, &count, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_dso_resolve(dso, NULL, 0, 1 << 20, &count, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_dso_resolve(dso, NULL, 0, 0, &count, &error));
	ck_assert(!pfa_dso_path(NULL) && !pfa_dso_name(NULL) && !pfa_dso_id(NULL) && !pfa_dso_build_id(NULL, &count));
	ck_assert(!pfa_dso_frame(NULL, 0) && !pfa_dso_candidate(NULL, 0) && !pfa_symbol_get(NULL) &&
		  !pfa_symbol_name(NULL));
	for (uint32_t reason = 0; reason <= PFA_REASON_UNSUPPORTED; reason++)
		ck_assert_str_ne(pfa_reason_text(reason), pfa_reason_text(UINT32_MAX));
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_file_without_section_headers_names_what_it_exports)
{
	static const char *const forms[] = {
		"--target=x86_64-linux-gnu -Wl,--hash-style=gnu", "--target=x86_64-linux-gnu -Wl,--hash-style=sysv",
		"--target=i386-linux-gnu -Wl,--hash-style=gnu", "--target=aarch64_be-linux-gnu -Wl,--hash-style=gnu"};
	const char *text = "static int hidden(int n) { return n * 3; } int absent(int);\n";

	skip_without_program("clang");
	skip_without_program("ld.lld");
	skip_without_program("llvm-objcopy");
	for (int i = 0; i < 10; i++)
		text = format("%sint f%d(int n) { return hidden(n) + absent(%d); }\n", text, i, i);
	write_text("code.c", text);
	shell("clang %s -fPIC -shared -nostdlib -fuse-ld=lld code.c -o code.so", forms[_i]);
	shell("llvm-objcopy --strip-sections code.so bare.so");

	pfa_dso *dso = open_object("bare.so", DEFAULTS);

	for (int i = 0; i < 10; i++)
		ck_assert_str_eq(name_at_address(dso, address_in_file("code.so", format("f%d", i)) + 4),
				 format("f%d", i));
	ck_assert_str_eq(name_at_address(dso, address_in_file("code.so", "hidden")), "");
	ck_assert_uint_eq(pfa_dso_frame(dso, 0)->reason, PFA_REASON_STRIPPED);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_sparse_file_cannot_claim_millions_of_sections)
{
	skip_unless_programs_are_elf64_lsb();

	struct {
		Elf64_Ehdr header;
		Elf64_Shdr first;
	} file = {.first.sh_size = htole64(4000000)};
	pfa_context *context = new_context(DEFAULTS);
	pfa_dso *dso;

	memcpy(&file.header, read_file(build_program("program", ""), NULL), sizeof file.header);
	file.header.e_shnum = 0;
	file.header.e_shoff = htole64(sizeof file.header);
	write_file("sparse", &file, sizeof file);
	ck_assert_int_eq(truncate("sparse", 1 << 28), 0);
	assert_status(pfa_dso_open(context, "sparse", NULL, 0, &dso, &error), PFA_ERROR_FORMAT);
	assert_contains(error.message, "header is damaged");
	pfa_context_put(context);
}
END_TEST

START_TEST(a_compression_bomb_is_refused)
{
	skip_without_feature(PFA_FEATURE_ZSTD);
	skip_without_program("zstd");
	build_program("program", "");
	shell("truncate -s 100M program && zstd -q program -o bomb.ko.zst");

	pfa_context *context = new_context(DEFAULTS);
	pfa_dso *dso;

	assert_status(pfa_dso_open(context, scratch_path("bomb.ko.zst"), NULL, 0, &dso, &error), PFA_ERROR_FORMAT);
	assert_contains(error.message, "cannot be decompressed");
	pfa_context_put(context);
}
END_TEST

START_TEST(an_endless_name_is_cut)
{
	pfa_dso *dso =
		open_assembled(format(".text\n%s.skip 8\n%s.skip 8\n", function(".local", format("f%070000d", 0), 8),
				      function(".local", "next", 8)));
	uint64_t next = address_in_file("code.so", "next");

	ck_assert_uint_eq(strlen(name_at_address(dso, next - 8)), 65535);
	ck_assert_str_eq(name_at_address(dso, next), "next");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(a_table_of_holes_is_not_read)
{
	skip_unless_programs_are_elf64_lsb();

	size_t size;
	const uint8_t *intact = read_file(build_program("program", ""), &size);
	uint8_t *bytes = memcpy(malloc(size), intact, size);
	Elf64_Ehdr header;
	Elf64_Shdr section;

	memcpy(&header, bytes, sizeof header);
	for (size_t offset = (size_t)le64toh(header.e_shoff); offset < size; offset += sizeof section) {
		memcpy(&section, bytes + offset, sizeof section);
		if (le32toh(section.sh_type) == SHT_SYMTAB)
			section.sh_size = htole64(sizeof(Elf64_Sym) << 22);
		memcpy(bytes + offset, &section, sizeof section);
	}
	write_file("sparse", bytes, size);
	free(bytes);
	ck_assert_int_eq(truncate("sparse", 1 << 28), 0);
	skip_unless(strtol(shell("du -k sparse"), NULL, 10) < 1024, "files have no holes here");

	pfa_dso *dso = open_object("sparse", DEFAULTS);

	ck_assert_str_eq(name_at_address(dso, address_in_file("program", "work")), "work");
	ck_assert_str_eq(pfa_dso_candidate(dso, 0)->detail, "its symbol table cannot be read");
	pfa_dso_put(dso);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, offsets_get_names_in_each_linkers_layout, 0, LENGTH_OF(layouts));
	tcase_add_test(tests, aliases_are_chosen_as_perf_chooses);
	tcase_add_test(tests, a_symbol_table_is_final_before_a_symbol_leaves_it);
	tcase_add_test(tests, variables_without_file_contents_have_names);
	tcase_add_loop_test(tests, other_machines_files_are_read, 0, 4);
	tcase_add_test(tests, sections_place_offsets_where_program_headers_are_absent);
	tcase_add_test(tests, a_stripped_file_names_only_what_it_exports);
	tcase_add_loop_test(tests, signatures_tell_overloads_apart, 0, 2);
	tcase_add_test(tests, a_symbol_holds_its_object);
	tcase_add_test(tests, a_file_that_cannot_be_used_says_why);
	tcase_add_test(tests, damage_costs_at_most_the_names);
	tcase_add_test(tests, code_is_not_read_from_a_file_that_changed);
	tcase_add_test(tests, bad_arguments_are_refused);
	tcase_add_loop_test(tests, a_file_without_section_headers_names_what_it_exports, 0, 4);
	tcase_add_test(tests, a_sparse_file_cannot_claim_millions_of_sections);
	tcase_add_test(tests, a_compression_bomb_is_refused);
	tcase_add_test(tests, an_endless_name_is_cut);
	tcase_add_test(tests, a_table_of_holes_is_not_read);
}
