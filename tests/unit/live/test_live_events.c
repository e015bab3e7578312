/* SPDX-License-Identifier: MIT */
/* How event lists and attrs become the events of a simulated kernel. */
#include "simulated_sessions.h"

#include <string.h>

#define ATOM(config) ((uint64_t)SIMULATED_ATOM_TYPE << PERF_PMU_TYPE_SHIFT | (config))
#define CORE(config) ((uint64_t)PERF_TYPE_RAW << PERF_PMU_TYPE_SHIFT | (config))

START_TEST(names_become_types_and_configs)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{"instructions", PERF_TYPE_HARDWARE, 1},
		{"cs", PERF_TYPE_SOFTWARE, 3},
		{"LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102},
		{"branch-loads", PERF_TYPE_HW_CACHE, 5},
		{"r01c2", PERF_TYPE_RAW, 0x1c2},
		{"cpu/event=0x3c0,umask=2/", PERF_TYPE_RAW, 0x3000002c0},
		{"cpu/config=77/", PERF_TYPE_RAW, 77},
		{"cpu/r11/", PERF_TYPE_RAW, 0x11},
		{"cpu/cycles/u", PERF_TYPE_HARDWARE, 0},
		{"sched:sched_switch", PERF_TYPE_TRACEPOINT, 316},
		{"mem-loads", PERF_TYPE_RAW, 0x1cd},
		{"cpu/mem-loads,ldlat=30/pp", PERF_TYPE_RAW, 0x1cd},
	};

	simulate(MACHINE_PLAIN);
	simulate_file("sys/kernel/tracing/events/sched/sched_switch/id", "316\n");
	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		open_with(.events = cases[i].name);
		ck_assert_str_eq(event_names(), cases[i].name);
		ck_assert_uint_eq(event(0)->type, cases[i].type);
		ck_assert_uint_eq(event(0)->config, cases[i].config);
	}
	ck_assert(attr(0)->config1 == 30 && attr(0)->precise_ip == 2);
	pfa_session_put(session);
}
END_TEST

START_TEST(groups_rates_and_modifiers)
{
	simulate(MACHINE_PLAIN);
	open_with(.events = "faults/period=7,name=mine/k, {cycles:H,instructions}:uS,cs/freq=9/GI", .frequency = 99);
	ck_assert_str_eq(event_names(), "mine cycles:HuS instructions:uS cs/freq=9/GI");
	ck_assert(event(0)->period == 7 && !(event(0)->sample_type & PERF_SAMPLE_PERIOD) && attr(0)->exclude_user);
	ck_assert(event(1)->frequency == 99 && event(1)->group_size == 2 && attr(1)->exclude_guest);
	ck_assert(event(2)->leader == 1 && attr(2)->sample_period == 0 && attr(2)->exclude_kernel);
	ck_assert((event(1)->sample_type & PERF_SAMPLE_READ) && (attr(1)->read_format & PERF_FORMAT_GROUP));
	ck_assert(event(3)->frequency == 9 && attr(3)->exclude_host && attr(3)->exclude_idle);
	ck_assert_int_eq(simulated_event(3, PERF_TYPE_HARDWARE, 1)->group, simulated_event(3, 0, 0)->descriptor);

	open_with(.frequency = 1000000, .stacks = PFA_LIVE_STACKS_FRAME_POINTER);
	ck_assert(event(0)->frequency == 50000 && (event(0)->sample_type & PERF_SAMPLE_CALLCHAIN));
	assert_contains(warnings(), "perf_event_max_sample_rate");
	pfa_session_put(session);
}
END_TEST

START_TEST(groups_have_names_and_their_leaders_are_pinned)
{
	simulate(MACHINE_PLAIN);
	open_with(.events = "pair{cycles,instructions}:De,alone{cs},faults:D");
	ck_assert_str_eq(event(1)->group_name, "pair");
	ck_assert_str_eq(event(2)->group_name, "alone");
	ck_assert(attr(0)->pinned && attr(0)->exclusive && !attr(1)->pinned && !attr(1)->exclusive);
	ck_assert(!attr(2)->pinned && attr(3)->pinned && !attr(3)->exclusive && !event(3)->group_name);
	pfa_session_put(session);
}
END_TEST

START_TEST(terms_choose_the_stacks_of_one_event)
{
#if !defined(__x86_64__) && !defined(__i386__) && !defined(__aarch64__)
	skip_unless(false, "the library cannot unwind this processor's stacks");
#endif
	simulate(MACHINE_PLAIN);
	open_with(.events = "cs/call-graph=no,name='a,b/c'/,faults/call-graph=dwarf,stack-size=1001/,"
			    "cycles/call-graph=lbr/,instructions/max-stack=5/",
		  .stacks = PFA_LIVE_STACKS_FRAME_POINTER);
	ck_assert_str_eq(event(0)->name, "a,b/c");
	ck_assert(!(attr(0)->sample_type & PERF_SAMPLE_CALLCHAIN) && attr(1)->sample_stack_user == 1008);
	ck_assert((attr(2)->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && attr(3)->branch_sample_type == 0);
	ck_assert((attr(3)->sample_type & PERF_SAMPLE_CALLCHAIN) && attr(3)->sample_max_stack == 5);
	pfa_session_put(session);
}
END_TEST

START_TEST(breakpoints_have_an_address_a_length_and_an_access)
{
	simulate(MACHINE_PLAIN);
	open_with(.events = "mem:0x1000,mem:4096/8:w:u,mem:0x2000:x/period=3/,mem:0x3000/name=mine/,mem:0x10:k");
	ck_assert_str_eq(event_names(), "mem:0x1000 mem:4096/8:w:u mem:0x2000:x/period=3/ mine mem:0x10:k");
	ck_assert(event(0)->type == PERF_TYPE_BREAKPOINT && event(0)->period == 1 && attr(0)->bp_len == 4);
	ck_assert(attr(0)->bp_type == (HW_BREAKPOINT_R | HW_BREAKPOINT_W) && attr(0)->bp_addr == 0x1000);
	ck_assert(attr(1)->bp_type == HW_BREAKPOINT_W && attr(1)->bp_len == 8 && attr(1)->exclude_kernel);
	ck_assert(attr(2)->bp_type == HW_BREAKPOINT_X && event(2)->period == 3 && attr(4)->exclude_user);
	pfa_session_put(session);
}
END_TEST

static void simulate_tracepoint(const char *system, const char *name, unsigned id)
{
	const char *folder = format("sys/kernel/tracing/events/%s/%s", system, name);

	simulate_file(format("%s/id", folder), format("%u\n", id));
	simulate_file(
		format("%s/format", folder),
		format("name: %s\nID: %u\nformat:\n\tfield:int of_%u;\toffset:8;\tsize:4;\tsigned:1;\n", name, id, id));
}

static void simulate_tracepoints(void)
{
	simulate_tracepoint("sched", "sched_waking", 3);
	simulate_tracepoint("sched", "sched_switch", 1);
	simulate_tracepoint("sched", "sched_wakeup", 2);
	simulate_tracepoint("irq", "softirq_entry", 4);
	simulate_tracepoint("ftrace", "function", 5);
	simulate_file("sys/kernel/tracing/events/sched/enable", "0\n");
}

START_TEST(patterns_choose_tracepoints_which_bring_their_formats)
{
	const struct perf_event_attr own = {.type = PERF_TYPE_TRACEPOINT, .size = sizeof own, .config = 4};

	simulate(MACHINE_PLAIN);
	simulate_tracepoints();
	open_with(.events = "sched:*:k,cs");
	ck_assert_str_eq(event_names(), "sched:sched_switch:k sched:sched_wakeup:k sched:sched_waking:k cs");
	ck_assert(event(2)->group_size == 1 && event(2)->period == 1 && attr(2)->exclude_user);
	ck_assert((event(2)->sample_type & PERF_SAMPLE_PERIOD) && (event(2)->sample_type & PERF_SAMPLE_RAW));
	ck_assert(pfa_event_find_field(event(2), "of_3") && !pfa_event_find_field(event(2), "of_1"));
	open_with(.events = "{*:*_wak*/period=9/,i[qr]q:*}");
	ck_assert_str_eq(event_names(), "sched:sched_wakeup/period=9/ sched:sched_waking/period=9/ irq:softirq_entry");
	ck_assert(event(0)->group_size == 3 && event(1)->period == 9 && !(event(1)->sample_type & PERF_SAMPLE_PERIOD));
	open_with(.events = "*:*");
	ck_assert_uint_eq(pfa_environment_event_count(pfa_session_environment(session)), 4);
	open_with(.attrs = (const void *const[]){&own, NULL});
	ck_assert_str_eq(event_names(), "irq:softirq_entry");
	ck_assert_ptr_nonnull(pfa_event_find_field(event(0), "of_4"));
	pfa_session_put(session);
}
END_TEST

START_TEST(a_misspelt_tracepoint_gets_the_nearest_names)
{
	static const char *const mistakes[] = {"sched:sched_swich", "shed:sched_switch", "sched:switch",
					       "sched_switch",	    "irq:sched_switch",	 "sched:SCHED_SWITCH:u"};

	simulate(MACHINE_PLAIN);
	assert_refused(PFA_ERROR_NOT_FOUND, "tracefs is not mounted", .events = "sched:sched_switch");
	simulate_tracepoints();
	for (size_t i = 0; i < LENGTH_OF(mistakes); i++)
		assert_refused(PFA_ERROR_NOT_FOUND, "; did you mean sched:sched_switch?", .events = mistakes[i]);
	assert_refused(PFA_ERROR_NOT_FOUND, "sched:sched_wakeup or sched:sched_waking?", .events = "sched:wak");
	assert_refused(PFA_ERROR_NOT_FOUND, "no tracepoint matches net:*", .events = "net:*");
	assert_refused(PFA_ERROR_NOT_FOUND, "there is no tracepoint sched:elephant", .events = "sched:elephant");
	ck_assert_ptr_null(strstr(error.message, "did you mean"));
}
END_TEST

START_TEST(own_attrs_keep_their_meaning)
{
	struct perf_event_attr own = {.type = PERF_TYPE_SOFTWARE, .size = PERF_ATTR_SIZE_VER1, .config = 2};
	union {
		struct perf_event_attr attr;
		uint8_t bytes[200];
	} future = {.bytes = {0}};
	const void *const attrs[] = {&own, &future, NULL};

	own.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_ID;
	own.sample_period = 5;
	own.write_backward = own.mmap = 1;
	future.attr.size = sizeof future;
	simulate(MACHINE_PLAIN);
	open_with(.attrs = attrs);
	ck_assert(event(0)->period == 5 && (event(0)->sample_type & PERF_SAMPLE_ADDR) && event(1)->frequency == 4000);
	ck_assert(!attr(0)->write_backward && !attr(0)->mmap && attr(0)->inherit && event(0)->name[0] != '@');
	open_with(.attrs = attrs, .events = "{instructions,@0}");
	ck_assert(event(1)->config == 2 && event(1)->leader == 0);
	assert_refused(PFA_ERROR_ARGUMENT, "no such entry", .attrs = attrs, .events = "@2");
	future.bytes[199] = 1;
	assert_refused(PFA_ERROR_UNSUPPORTED, "byte 199", .attrs = attrs);
	own.size = 0;
	assert_refused(PFA_ERROR_ARGUMENT, "set its size", .attrs = attrs);
}
END_TEST

START_TEST(any_event_list_is_accepted_or_refused)
{
	static const char *const pieces[] = {"cycles", "cpu_atom", "cs", "/",	      "/",     ",", ",", "{",
					     "}",      ":",	   "u",	 "=",	      "event", "1", "@", "r",
					     " ",      "name",	   "S",	 "mem-loads", "mem",   "*", "'", "D"};
	uint64_t seed = 5;
	size_t accepted = 0;

	simulate(MACHINE_HYBRID);
	for (int round = 0; round < 3000; round++) {
		const char *list = pieces[next_random(&seed) % 3];

		for (uint64_t left = next_random(&seed) % 7; left > 0; left--)
			list = format("%s%s", list, pieces[next_random(&seed) % LENGTH_OF(pieces)]);
		pfa_session_put(session);
		session = NULL;
		simulation.event_count = 0;
		accepted += try_open((pfa_live_options){.events = list, .ring_bytes = 1}) == PFA_OK;
	}
	ck_assert(accepted > 100 && accepted < 2000);
	pfa_session_put(session);
}
END_TEST

START_TEST(hybrid_machines_get_an_event_per_kind_of_core)
{
	simulate(MACHINE_HYBRID);
	open_with(.events = "{cycles,r11/period=9/}:u,faults,cpu_atom/instructions/");
	ck_assert_str_eq(event_names(), "cpu_core/cycles/u cpu_core/r11,period=9/u cpu_atom/cycles/u "
					"cpu_atom/r11,period=9/u faults cpu_atom/instructions/");
	ck_assert(event(0)->config == CORE(0) && event(2)->config == ATOM(0) && event(3)->type == SIMULATED_ATOM_TYPE);
	ck_assert(event(3)->leader == 2 && event(1)->pmu->branch_depth == 32 && event(2)->pmu->branch_depth == 16);
	ck_assert_str_eq(event(2)->pmu->cpus, "2-3");
	open_with(.cpus = "3");
	ck_assert_str_eq(event_names(), "cpu_atom/cycles/");
	assert_refused(PFA_ERROR_ARGUMENT, "rest of its group", .events = "{cpu_core/cycles/,cpu_atom/cycles/}");

	simulate(MACHINE_ARM);
	open_with(0);
	ck_assert_str_eq(event_names(), "armv8_pmuv3_0/cycles/ armv8_pmuv3_1/cycles/");
	ck_assert_str_eq(pfa_environment_capability(pfa_session_environment(session), "armv8_pmuv3_1", "slots"),
			 "0x00000008");
	pfa_session_put(session);
}
END_TEST

START_TEST(each_kind_of_core_has_its_own_code_for_a_name)
{
	simulate(MACHINE_HYBRID);
	simulate_file("sys/bus/event_source/devices/cpu_atom/events/mem-loads", "event=0xd0,umask=0x5,ldlat=3\n");
	simulate_file("sys/bus/event_source/devices/cpu_atom/events/stalls", "event=0x71\n");
	open_with(.events = "mem-loads/ldlat=30/u,{cycles,mem-loads},{cycles,stalls}");
	ck_assert_str_eq(event_names(), "cpu_core/mem-loads,ldlat=30/u cpu_atom/mem-loads,ldlat=30/u "
					"cpu_core/cycles/ cpu_core/mem-loads/ cpu_atom/cycles/ cpu_atom/mem-loads/ "
					"cpu_atom/cycles/ stalls");
	ck_assert(event(0)->type == PERF_TYPE_RAW && event(0)->config == 0x1cd && attr(0)->config1 == 30);
	ck_assert(event(1)->type == SIMULATED_ATOM_TYPE && event(1)->config == 0x5d0 && attr(1)->config1 == 30);
	ck_assert(event(5)->config == 0x5d0 && attr(5)->config1 == 3 && event(7)->config == 0x71);
	assert_refused(PFA_ERROR_NOT_FOUND, "no term or event \"colour\"", .events = "mem-loads/colour=1/");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, names_become_types_and_configs);
	tcase_add_test(tests, groups_rates_and_modifiers);
	tcase_add_test(tests, groups_have_names_and_their_leaders_are_pinned);
	tcase_add_test(tests, terms_choose_the_stacks_of_one_event);
	tcase_add_test(tests, breakpoints_have_an_address_a_length_and_an_access);
	tcase_add_test(tests, patterns_choose_tracepoints_which_bring_their_formats);
	tcase_add_test(tests, a_misspelt_tracepoint_gets_the_nearest_names);
	tcase_add_test(tests, own_attrs_keep_their_meaning);
	tcase_add_test(tests, any_event_list_is_accepted_or_refused);
	tcase_add_test(tests, hybrid_machines_get_an_event_per_kind_of_core);
	tcase_add_test(tests, each_kind_of_core_has_its_own_code_for_a_name);
}
