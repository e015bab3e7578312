/* SPDX-License-Identifier: MIT */
/* The keys beyond those that pfa_row has fields for. */
#include "support/objects.h"
#include "support/sessions.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The `other` of a test_sample that gives one field a value. */
#define GIVING(field, value) ((value) - (uint64_t)__builtin_ctzll(PERF_SAMPLE_##field))

static struct recorder recorder;

static pfa_histogram *count_with(const char *keys, pfa_histogram_options options, const pfa_session_options *finding)
{
	pfa_session *session = open_bytes(as_file(&recorder), finding);
	pfa_histogram *histogram;

	options.size = sizeof options;
	assert_ok(pfa_histogram_new(session, keys, &options, &histogram, &error));
	assert_ok(pfa_histogram_add_all(histogram, session, &error));
	pfa_session_put(session);
	return histogram;
}

static pfa_histogram *count(const char *keys, uint64_t flags)
{
	return count_with(keys, (pfa_histogram_options){.flags = flags}, test_options());
}

/* "value,value=period " for each row of the first table that has samples. It puts the histogram. */
static const char *rows_of(pfa_histogram *histogram)
{
	const pfa_key_value *value;
	const char *text = "";
	const pfa_row *row;

	assert_ok(pfa_histogram_sort(histogram, &error));
	for (size_t i = 0; (row = pfa_histogram_row(histogram, 0, i)); i++) {
		for (size_t key = 0; row->samples > 0 && (value = pfa_histogram_value(histogram, 0, i, key)); key++)
			text = format("%s%s%s", text, key > 0 ? "," : "", value->text ? value->text : "?");
		if (row->samples > 0)
			text = format("%s=%" PRIu64 " ", text, row->period);
	}
	pfa_histogram_put(histogram);
	return text;
}

static void expect_rows(pfa_histogram *histogram, const char *expected)
{
	const char *rows = rows_of(histogram);

	ck_assert_str_eq(rows, expected);
}

/* Its rows after it was merged, `times` over, into a histogram without a session. */
static pfa_histogram *merged(pfa_histogram *source, const char *keys, size_t times)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = pfa_histogram_flags(source)};
	pfa_histogram *total;

	assert_ok(pfa_histogram_new(NULL, keys, &options, &total, &error));
	while (times-- > 0)
		assert_ok(pfa_histogram_merge(total, source, &error));
	pfa_histogram_put(source);
	return total;
}

static void add_data_map(uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
	const size_t record =
		begin_record(&recorder, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA);

	put_u32(&recorder.data, 10);
	put_u32(&recorder.data, 10);
	put_u64(&recorder.data, start);
	put_u64(&recorder.data, size);
	put_u64(&recorder.data, offset);
	put_bytes(&recorder.data, path, strlen(path));
	put_zeros(&recorder.data, 8 - strlen(path) % 8);
	end_record(&recorder, record, 10, 10);
}

static void add_access(uint64_t address, uint64_t period)
{
	add_sample(&recorder, (struct test_sample){.pid = 10,
						   .ip = FUNCTION(1),
						   .period = period,
						   .other = GIVING(ADDR, address),
						   CHAIN(FUNCTION(1), FUNCTION(0) + 1)});
}

START_TEST(time_goes_in_steps_that_a_merge_must_share)
{
	static const uint64_t times[] = {5, 99999999, 100000000, 2100000500};

	add_usual_event(&recorder, 0);
	for (size_t i = 0; i < LENGTH_OF(times); i++) {
		recorder.time = times[i];
		add_hit(&recorder, 10, 1);
	}

	pfa_histogram *usual = count("time", 0);
	pfa_histogram *fine = count_with("time", (pfa_histogram_options){.time_quantum = 500}, NULL);

	assert_status(pfa_histogram_merge(usual, fine, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_histogram_sort(usual, &error));
	ck_assert_uint_eq(pfa_histogram_value(usual, 0, 2, 0)->number, 2100000000);
	expect_rows(usual, "0.000000=2 0.100000=1 2.100000=1 ");
	expect_rows(fine, "0.000000=1 0.099999500=1 0.100000=1 2.100000500=1 ");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(cgroups_go_by_path_and_cpus_by_socket)
{
	static const char paths[][8] = {"/system", "/user", "/system"};

	add_usual_event(&recorder, PERF_SAMPLE_CPU | PERF_SAMPLE_CGROUP);
	put_u32(section(&recorder, SECTION_NRCPUS), 4);
	put_u32(section(&recorder, SECTION_NRCPUS), 4);

	struct bytes *out = section(&recorder, SECTION_CPU_TOPOLOGY);

	for (int list = 0; list < 2; list++) {
		put_u32(out, 1);
		put_string(out, "0-3");
	}
	for (uint32_t cpu = 0; cpu < 4; cpu++) {
		put_u32(out, cpu);
		put_u32(out, cpu / 2);
	}
	for (uint64_t i = 0; i < LENGTH_OF(paths); i++) {
		const size_t record = begin_record(&recorder, PERF_RECORD_CGROUP, 0);

		put_u64(&recorder.data, 100 + i);
		put_bytes(&recorder.data, paths[i], sizeof paths[i]);
		end_record(&recorder, record, 10, 10);
	}
	for (recorder.cpu = 0; recorder.cpu < 5; recorder.cpu++)
		add_sample(&recorder, (struct test_sample){.pid = 10,
							   .period = 1U << recorder.cpu,
							   .other = GIVING(CGROUP, 100 + recorder.cpu)});
	expect_rows(merged(count("cgroup", 0), "cgroup", 2), "?=48 /system=10 /user=4 ");
	expect_rows(count("socket", 0), "?=16 1=12 0=3 ");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(the_parent_is_the_innermost_function_that_matches)
{
	const uint64_t flags = _i ? PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_FRAME_ADDRESSES : 0;
	pfa_histogram_options options = {.size = sizeof options, .flags = flags, .parent = "^(main|parse)$"};
	pfa_histogram *histogram;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "main parse sys_read copy");
	add_calls(&recorder, 10, "0123", 8);
	add_calls(&recorder, 10, "01", 4);
	add_calls(&recorder, 10, "023", 2);
	add_calls(&recorder, 10, "3", 1);
	expect_rows(count("parent", flags), "sys_read=10 [other]=5 ");
	expect_rows(count_with("parent", options, test_options()), "parse=12 main=2 [other]=1 ");
	options.flags |= PFA_HISTOGRAM_EXCLUDE_OTHER;
	histogram = count_with("symbol,parent", options, test_options());
	assert_ok(pfa_histogram_sort(histogram, &error));
	ck_assert(pfa_histogram_table(histogram, 0)->period == 14 &&
		  pfa_histogram_table(histogram, 0)->filtered_period == 1);
	pfa_histogram_put(histogram);
	assert_status(pfa_histogram_new(NULL, "symbol", &options, &histogram, &error), PFA_ERROR_ARGUMENT);
	options.parent = "(";
	assert_status(pfa_histogram_new(NULL, "parent", &options, &histogram, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message, "not a regular expression");
	recorder_exit(&recorder);
}
END_TEST

/* Records the maps that the loader gave this process. */
static void add_own_maps(bool with_data)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400];

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof line, maps)) {
		char *rest;
		const uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		const uint64_t offset = strtoull(rest + strlen(" rwxp "), NULL, 16);

		line[strcspn(line, "\n")] = '\0';

		const char *path = strpbrk(rest, "/[") ? strpbrk(rest, "/[") : "//anon";

		if (rest[3] == 'x')
			add_map(&recorder, 10, start, end - start, offset, path);
		else if (with_data)
			add_data_map(start, end - start, offset, path);
	}
	fclose(maps);
}

static const char *const linkers[] = {"-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,noseparate-code,-z,max-page-size=0x200000",
				      "-fuse-ld=gold", "-fuse-ld=lld"};

START_TEST(variables_are_named_wherever_the_loader_put_them)
{
	static const struct {
		const char *name;
		uint64_t offset;
	} accesses[] = {{"constant", 3}, {"relocated", 0}, {"initialised", 7}, {"zeroed", 0}, {"zeroed", 99999}};
	const char *linker = linkers[_i / 2];

	/* Where a linker is not installed for this processor, the default one stands in. */
	write_text("data.c", "const char constant[16] = {1}; const void *const relocated = constant;\n"
			     "char initialised[16] = {1}, zeroed[100000] __attribute__((aligned(128)));\n"
			     "int work(void) { return zeroed[1]; }\n");
	shell("link() { $OWN_CC -shared -fPIC -fno-common \"$@\" data.c -o libdata.so; }; link %s 2>/dev/null || link",
	      linker);

	void *library = dlopen(scratch_path("libdata.so"), RTLD_NOW);

	ck_assert_ptr_nonnull(library);
	add_usual_event(&recorder, PERF_SAMPLE_ADDR);
	add_own_maps(_i % 2 == 0);
	for (size_t i = 0; i < LENGTH_OF(accesses); i++)
		add_access((uintptr_t)dlsym(library, accesses[i].name) + accesses[i].offset, 1U << i);
	expect_rows(merged(count_with("symbol_daddr,dso_daddr", (pfa_histogram_options){0}, NULL),
			   "symbol_daddr,dso_daddr", 1),
		    "zeroed,libdata.so=24 initialised,libdata.so=4 relocated,libdata.so=2 constant,libdata.so=1 ");
	assert_contains(rows_of(count_with("dcacheline", (pfa_histogram_options){0}, NULL)),
			"zeroed+0x18680=16 zeroed+0x0=8 ");
	dlclose(library);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(memory_beyond_a_program_is_not_the_programs)
{
	write_text("data.c", "char zeroed[100000]; int main(void) { return zeroed[1]; }\n");
	shell("gcc -no-pie -fno-common -Wl,-z,noseparate-code,-Ttext-segment=0x400000 data.c -o program");

	const uint64_t zeroed = address_in_file(scratch_path("program"), "zeroed");

	add_usual_event(&recorder, PERF_SAMPLE_ADDR);
	add_map(&recorder, 10, 0x400000, 0x1000, 0, scratch_path("program"));
	/* Without randomisation the heap goes on in the map of .bss. */
	add_data_map(zeroed + 0x1000, 0x100000, 0, "[heap]");
	add_data_map(0x7000000, 0x1000, 0x3000, scratch_path("data.c"));
	add_access(zeroed + 99999, 16);
	add_access(zeroed + 0x80000, 8);
	add_access(0x7000041, 4);
	add_access(0x7001000, 2);
	add_access(0, 1);
	add_access(0x3ff000, 32);
	expect_rows(count_with("symbol_daddr,dso_daddr", (pfa_histogram_options){0}, NULL),
		    "?,?=35 zeroed,program=16 ?,[heap]=8 ?,data.c=4 ");
	assert_contains(rows_of(count_with("dcacheline", (pfa_histogram_options){0}, NULL)),
			" 0x3040=4 0x7001000=2 ?=1 ");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(the_kernels_variables_lie_past_its_map)
{
	pfa_context_options context = *test_options()->context;
	const pfa_session_options options = {.size = sizeof options, .context = &context};

	context.kallsyms = "kallsyms";
	write_text("kallsyms", "ffffffff81000000 T _text\nffffffff81001000 T _etext\nffffffff81200000 D jiffies\n"
			       "ffffffff81300000 b log_buffer\nffffffff81400000 B _end\n");
	add_usual_event(&recorder, PERF_SAMPLE_ADDR);
	add_map(&recorder, -1, TEST_KERNEL_TEXT, 0x1000, TEST_KERNEL_TEXT, "[kernel.kallsyms]_text");
	add_access(TEST_KERNEL_TEXT + 0x3000c8, 8);
	add_access(TEST_KERNEL_TEXT + 0x200000, 4);
	add_access(TEST_KERNEL_TEXT + 0x400008, 2);
	add_access(TEST_KERNEL_TEXT + 0x100000, 1);
	expect_rows(count_with("symbol_daddr,dso_daddr", (pfa_histogram_options){0}, &options),
		    "log_buffer,[kernel.kallsyms]=8 jiffies,[kernel.kallsyms]=4 ?,?=3 ");
	assert_contains(
		rows_of(merged(count_with("dcacheline", (pfa_histogram_options){0}, &options), "dcacheline", 1)),
		"log_buffer+0xc0=8 jiffies+0x0=4 ");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(samples_with_one_stack_keep_their_own_data_addresses)
{
	static const uint64_t flags[] = {0, PFA_HISTOGRAM_STACKS, PFA_HISTOGRAM_CHILDREN, PFA_HISTOGRAM_CHILDREN_TOTALS,
					 PFA_HISTOGRAM_FRAME_ADDRESSES};

	add_usual_event(&recorder, PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN);
	add_functions(&recorder, 10, "main touch");
	for (uint64_t i = 0; i < 100; i++)
		add_access(0x9000000 + 32 * (i % 5), 1);
	expect_rows(count("symbol,dcacheline", flags[_i]), "touch,0x9000000=40 touch,0x9000040=40 touch,0x9000080=20 ");
	expect_rows(merged(count("symbol,dcacheline", flags[_i]), "dcacheline,symbol", 2),
		    "0x9000000,touch=80 0x9000040,touch=80 0x9000080,touch=40 ");

	/* A version, a count, and the first cache's level and line size. */
	const uint32_t caches[] = {1, 1, 1, 128};

	put_bytes(section(&recorder, SECTION_CACHE), caches, sizeof caches);
	expect_rows(count("symbol,dcacheline", flags[_i]), "touch,0x9000000=80 touch,0x9000080=20 ");
	recorder_exit(&recorder);
}
END_TEST

static const struct {
	uint64_t field, value;
	const char *keys, *row;
} descriptions[] = {
	{PERF_SAMPLE_DATA_SRC, 0x268100142, "mem,snoop,tlb,locked,blocked", "L1 hit,None,L1 or L2 hit,No,N/A"},
	{PERF_SAMPLE_DATA_SRC, 0x6a100142, "mem,tlb,locked", "L1 hit,L1 or L2 hit,Yes"},
	{PERF_SAMPLE_DATA_SRC, 0x1e05080021, "mem,snoop,tlb,locked,blocked", "N/A,N/A,N/A,N/A,N/A"},
	{PERF_SAMPLE_DATA_SRC, 0x50800882, "mem,snoop,tlb", "L3 miss,HitM,L2 miss"},
	{PERF_SAMPLE_DATA_SRC, UINT64_C(0x67a00000042), "mem,snoop,blocked", "Remote RAM hit,Fwd,Data Addr"},
	{PERF_SAMPLE_DATA_SRC, UINT64_MAX >> 32, "snoop", "None or Hit or Miss or HitM"},
	{PERF_SAMPLE_TRANSACTION, 0xff00000006, "transaction", "TX SYNC :ff"},
	{PERF_SAMPLE_WEIGHT_STRUCT, 0x3000200000001, "local_weight,local_ins_lat,local_p_stage_cyc", "1,2,3"},
	{PERF_SAMPLE_WEIGHT_STRUCT, 0x3000200000001, "weight,ins_lat,p_stage_cyc", "2,4,6"},
	{PERF_SAMPLE_WEIGHT, 0, "weight,ins_lat", "0,?"},
	{PERF_SAMPLE_DATA_PAGE_SIZE, 2 << 20, "data_page_size,code_page_size", "2M,?"},
	{PERF_SAMPLE_CODE_PAGE_SIZE, 4096, "data_page_size,code_page_size", "?,4K"},
	{PERF_SAMPLE_PHYS_ADDR, 0x1234, "phys_daddr,addr,mem,weight,cgroup,socket", "0x1234,0x77,?,?,?,?"},
};

START_TEST(accesses_are_described)
{
	const uint64_t field = descriptions[_i].field;

	add_usual_event(&recorder, field);
	add_sample(&recorder, (struct test_sample){.pid = 10,
						   .ip = 0x77,
						   .other = descriptions[_i].value - (uint64_t)__builtin_ctzll(field)});
	expect_rows(merged(count(descriptions[_i].keys, 0), descriptions[_i].keys, 2),
		    format("%s=2 ", descriptions[_i].row));
	recorder_exit(&recorder);
}
END_TEST

START_TEST(latency_can_be_the_period)
{
	static const uint64_t weights[] = {70, 0, 70, 200};

	add_usual_event(&recorder, PERF_SAMPLE_WEIGHT);
	for (size_t i = 0; i < LENGTH_OF(weights); i++)
		add_sample(&recorder,
			   (struct test_sample){.pid = 10, .period = 1000, .other = GIVING(WEIGHT, weights[i])});
	expect_rows(count("local_weight", PFA_HISTOGRAM_BY_WEIGHT), "200=200 70=140 0=1 ");
	expect_rows(count("weight", 0), "140=2000 0=1000 200=1000 ");
	recorder_exit(&recorder);
}
END_TEST

START_TEST(code_and_branches_have_files_lines_and_offsets)
{
	enum { IN_TRANSACTION = 1 << 2, ABORT = 1 << 3, BASE = 0x400000 };
	const char *path = build_program("program", "-O0");
	const uint64_t hidden = BASE + offset_in_file(path, "hidden"), work = BASE + offset_in_file(path, "work");
	const struct test_branch branches[] = {{work + 4, hidden, IN_TRANSACTION, 0},
					       {work + 4, hidden, IN_TRANSACTION, 0},
					       {hidden, work + 4, ABORT, 0}};
	const pfa_histogram_options usual = {0};

	add_usual_event(&recorder, PERF_SAMPLE_BRANCH_STACK);
	recorder.events[0].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	add_map(&recorder, 10, BASE, 0x10000, 0, path);
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = work, .branches = branches, .branch_count = 3});
	add_hit(&recorder, 10, hidden);
	expect_rows(count_with("addr_from,addr_to,in_tx,abort", usual, NULL),
		    "work+0x4,hidden+0x0,T,.=2 hidden+0x0,work+0x4,.,A=1 ");
	assert_contains(rows_of(count_with("srcline_from", usual, NULL)), "program.c:2=2 ");
	assert_contains(rows_of(count_with("srcline_to", usual, NULL)), "program.c:1=2 ");
	assert_contains(rows_of(count_with("srcfile", usual, NULL)), "program.c=2 ");
	expect_rows(count_with("symbol_iaddr", usual, NULL), "hidden+0x0=1 work+0x0=1 ");
	assert_contains(rows_of(count_with("symbol,symbol_size", usual, NULL)),
			format("work,%lu=1 ", strtoul(shell("nm -S program | awk '/ work$/ {print $2}'"), NULL, 16)));
	recorder_exit(&recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, time_goes_in_steps_that_a_merge_must_share);
	tcase_add_test(tests, cgroups_go_by_path_and_cpus_by_socket);
	tcase_add_loop_test(tests, the_parent_is_the_innermost_function_that_matches, 0, 2);
	tcase_add_loop_test(tests, variables_are_named_wherever_the_loader_put_them, 0, 2 * LENGTH_OF(linkers));
	tcase_add_test(tests, memory_beyond_a_program_is_not_the_programs);
	tcase_add_test(tests, the_kernels_variables_lie_past_its_map);
	tcase_add_loop_test(tests, samples_with_one_stack_keep_their_own_data_addresses, 0, 5);
	tcase_add_loop_test(tests, accesses_are_described, 0, LENGTH_OF(descriptions));
	tcase_add_test(tests, latency_can_be_the_period);
	tcase_add_test(tests, code_and_branches_have_files_lines_and_offsets);
}
