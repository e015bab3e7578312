/* SPDX-License-Identifier: MIT */
/* The lines of --header. */
#include "support/sessions.h"

#include <string.h>

static pfa_status collect(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)failure;
	put_bytes(user, bytes, size);
	return PFA_OK;
}

static const char *header_of(const pfa_session *session, uint32_t flags)
{
	struct bytes out = {0};

	assert_ok(pfa_environment_export(pfa_session_environment(session), flags, collect, &out, &error));

	const char *text = format("%.*s", (int)out.count, (const char *)out.items);

	free(out.items);
	return text;
}

START_TEST(sections_are_read_in_either_byte_order_and_escaped)
{
	struct recorder recorder = {.swapped = _i};

	add_usual_event(&recorder, PERF_SAMPLE_CPU);
	add_usual_event(&recorder, PERF_SAMPLE_CPU);
	add_group(&recorder, "pair", 0, 2);
	put_string(section(&recorder, SECTION_HOSTNAME), "a\nb\033");
	add_pmu(&recorder, "cpu", 4, (const char *[]){"branches", "32", NULL});

	pfa_session *session = open_bytes(as_file(&recorder), NULL);
	const char *text = header_of(session, 0);

	assert_contains(text, "\n# hostname : a\\x0ab\\x1b\n");
	assert_contains(text, "\n# event : name = cpu-clock, , id = { 101 }, type = 1, size = 128, ");
	assert_contains(text, "sample_type = IP|TID|TIME|CPU|PERIOD|IDENTIFIER, ");
	assert_contains(text, "sample_id_all = 1");
	assert_contains(text, "\n# group: pair{cpu-clock,cpu-clock}\n");
	assert_contains(text, "\n# cpu pmu capabilities: branches=32\n");
	close_session(session, &recorder);
}
END_TEST

/* The counts in such sections are huge or meaningless, and must not decide how much is written. */
START_TEST(damaged_sections_give_short_text)
{
	uint64_t seed = 1;

	for (unsigned round = 0; round < 300; round++) {
		struct recorder recorder = {0};

		add_usual_event(&recorder, 0);
		for (enum section_id id = SECTION_HOSTNAME; id <= SECTION_PMU_CAPS; id++) {
			for (uint64_t left = id == SECTION_EVENT_DESC ? 0 : next_random(&seed) % 20; left > 0; left--) {
				const uint64_t word = next_random(&seed);

				put_u32(section(&recorder, id), (uint32_t)(word % 4 == 0 ? word >> 32 : word >> 61));
			}
		}

		pfa_session *session = open_bytes(as_file(&recorder), NULL);
		const char *text = header_of(session, PFA_ENVIRONMENT_EXPORT_TOPOLOGY);

		ck_assert_uint_lt(strlen(text), 16384);
		ck_assert_ptr_null(strchr(text, '\033'));
		close_session(session, &recorder);
	}
}
END_TEST

static pfa_status refuse(void *user, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)user, (void)bytes, (void)size;
	return pfa_error_set(failure, PFA_ERROR_IO, "the disk is full");
}

START_TEST(failures_are_passed_on)
{
	struct recorder recorder = {0};

	add_usual_event(&recorder, 0);

	pfa_session *session = open_bytes(as_file(&recorder), NULL);
	const pfa_environment *environment = pfa_session_environment(session);

	assert_status(pfa_environment_export(environment, 0, refuse, NULL, &error), PFA_ERROR_IO);
	ck_assert_str_eq(error.message, "the disk is full");
	assert_status(pfa_environment_export(environment, 2, refuse, NULL, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_environment_export(NULL, 0, refuse, NULL, &error), PFA_ERROR_ARGUMENT);
	close_session(session, &recorder);
}
END_TEST

/* Newer releases of perf spell attributes and features differently, and BPF programs are left out. */
START_TEST(a_real_recording_is_described_as_perf_describes_it)
{
	skip_without_program("perf");
	skip_without_perf_events();
	shell("perf record -q -N -o perf.data --no-bpf-event -k monotonic -g -e '{cpu-clock:u,page-faults:u}' true");

	pfa_session *session = open_path("perf.data", NULL);
	const char *same_lines =
		strncmp(shell("perf version"), "perf version 6.1.", 17) == 0
			? "cat"
			: "grep -E '^# (host|os|perf|arch|nrcpus|total|cmdline|group|time|sample|ref)'";

	write_text("ours", header_of(session, _i == 0 ? 0 : PFA_ENVIRONMENT_EXPORT_TOPOLOGY));
	pfa_session_put(session);
	ck_assert_str_eq(shell("%s <ours >kept; perf script -i perf.data --header-only %s | %s | diff - kept || true",
			       same_lines, _i == 0 ? "" : "-I", same_lines),
			 "");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, sections_are_read_in_either_byte_order_and_escaped, 0, 2);
	tcase_add_test(tests, damaged_sections_give_short_text);
	tcase_add_test(tests, failures_are_passed_on);
	tcase_add_loop_test(tests, a_real_recording_is_described_as_perf_describes_it, 0, 2);
}
