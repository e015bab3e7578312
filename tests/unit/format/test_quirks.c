/* SPDX-License-Identifier: MIT */
/* Faults of real kernels and recorders. */
#include "support/sessions.h"

#include <string.h>

enum { PID = 7, MISC_OFFSET = 4, IDENTITY_OFFSET = 40 };

#define MODULE_TEXT UINT64_C(0xffffffffc0000000)

/* An MMAP2 record with other `misc` bits, and with the 24 bytes that identify its file. */
static void add_odd_map(struct recorder *recorder, uint16_t misc, const void *identity, uint64_t start,
			const char *path)
{
	const size_t record = recorder->data.count;

	add_map(recorder, PID, start, 0x1000, 0, path);
	memcpy(recorder->data.items + record + MISC_OFFSET, &misc, sizeof misc);
	memcpy(recorder->data.items + record + IDENTITY_OFFSET, identity, 24);
}

static const pfa_frame *next_frame(pfa_session *session)
{
	const pfa_frame *frame;

	assert_ok(pfa_sample_frame(next_sample(session), 0, &frame, &error));
	return frame;
}

static size_t next_build_id_size(pfa_session *session)
{
	size_t size;

	pfa_dso_build_id(next_frame(session)->dso, &size);
	return size;
}

static const uint8_t true_id[24] = {8, 0, 0, 0, 0x91, 0x3c, 0x77, 0xe2, 5, 6, 7, 8};

START_TEST(a_device_under_the_build_id_flag_is_no_build_id)
{
	const uint16_t misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID;
	const struct {
		uint32_t major, minor;
		uint64_t inode, generation;
	} device = {(const uint32_t[]){8, 253, 259}[_i], 1, 123456, 0xfedcba98};
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	add_odd_map(&recorder, misc, &device, 0x1000, "/missing/flagged");
	add_odd_map(&recorder, misc, true_id, 0x2000, "/missing/injected");
	add_hit(&recorder, PID, 0x1000);
	add_hit(&recorder, PID, 0x2000);

	pfa_session *session = open_bytes(as_file(&recorder), test_options());

	ck_assert_uint_eq(next_build_id_size(session), 0);
	ck_assert_uint_eq(next_build_id_size(session), 8);
	close_session(session, &recorder);
}
END_TEST

START_TEST(zeros_between_build_ids_are_passed_over)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	for (uint64_t i = 1; i <= 2; i++) {
		add_build_id(&recorder, format("/missing/%d", (int)i), true_id + 4, 6 + (size_t)i);
		put_zeros(section(&recorder, SECTION_BUILD_ID), 36);
		add_map(&recorder, PID, 0x1000 * i, 0x1000, 0, format("/missing/%d", (int)i));
		add_hit(&recorder, PID, 0x1000 * i);
	}

	pfa_session *session = open_bytes(as_file(&recorder), test_options());

	ck_assert_uint_eq(next_build_id_size(session), 7);
	ck_assert_uint_eq(next_build_id_size(session), 8);
	assert_ends(session);
	ck_assert_uint_eq(pfa_context_warning_count(pfa_session_context(session)), 0);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_module_with_a_relative_path_is_a_module)
{
	struct recorder recorder = {0};

	write_text("module.s", ".text\nopen_it: .skip 16\n");
	shell("mkdir out && gcc -c module.s && ld -r --build-id=0x913c77e205060708 module.o -o out/my-disk.ko");
	add_usual_event(&recorder, 0);
	if (_i)
		add_build_id(&recorder, "out/my-disk.ko", true_id + 4, 8);
	add_map(&recorder, -1, MODULE_TEXT, 0x1000, 0, "out/my-disk.ko");
	add_hit(&recorder, PID, MODULE_TEXT + 4);

	pfa_session *session = open_bytes(as_file(&recorder), NULL);

	ck_assert_str_eq(name_of(next_sample(session)), _i ? "[my_disk]:open_it" : "[my_disk]:?");
	close_session(session, &recorder);
}
END_TEST

START_TEST(modules_do_not_share_a_build_id)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	for (uint64_t i = 0; i < 3; i++) {
		add_odd_map(&recorder, PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID, true_id,
			    MODULE_TEXT + 0x1000 * i, format("/missing/%d.ko", (int)i));
		add_hit(&recorder, PID, MODULE_TEXT + 0x1000 * i);
	}

	pfa_session *session = open_bytes(as_file(&recorder), test_options());

	for (int i = 0; i < 3; i++)
		ck_assert_uint_eq(next_build_id_size(session), i == 0 ? 8 : 0);
	close_session(session, &recorder);
}
END_TEST

START_TEST(maps_that_the_recorder_gave_up_on_are_warned_of)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);
	add_odd_map(&recorder, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT, (const uint8_t[24]){0},
		    0x1000, "/missing/last");
	add_hit(&recorder, PID, 0x1000);

	pfa_session *session = open_bytes(as_file(&recorder), test_options());

	ck_assert_str_eq(name_of(next_sample(session)), "last:?");
	ck_assert_str_eq(find_warning(pfa_session_context(session), PFA_WARNING_INCOMPLETE)->message,
			 "the maps of process 7 are incomplete, so its samples can lack names; "
			 "record with a larger --proc-map-timeout");
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_device_under_the_build_id_flag_is_no_build_id, 0, 3);
	tcase_add_test(tests, zeros_between_build_ids_are_passed_over);
	tcase_add_loop_test(tests, a_module_with_a_relative_path_is_a_module, 0, 2);
	tcase_add_test(tests, modules_do_not_share_a_build_id);
	tcase_add_test(tests, maps_that_the_recorder_gave_up_on_are_warned_of);
}
