/* SPDX-License-Identifier: MIT */
#include "support/analysis.h"
#include "support/sessions.h"
#include "support/specimen.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static pfa_status count_samples(pfa_source *source, uint64_t *count, size_t *warnings)
{
	pfa_session *session = NULL;
	const pfa_sample *sample;
	pfa_status status = source ? pfa_session_new(source, NULL, &session, &error) : error.code;

	for (*count = 0; status == PFA_OK && (status = pfa_session_next_sample(session, &sample, &error)) == PFA_OK;)
		++*count;
	*warnings = pfa_context_warning_count(pfa_session_context(session));
	pfa_session_put(session);
	pfa_source_put(source);
	return status;
}

START_TEST(a_recording_can_be_cut_at_any_offset)
{
	struct recorder recorder = {0};
	uint64_t count, before = 0;
	size_t warnings;

	record_specimen(&recorder);
	if (_i == 2 && (pfa_features() & PFA_FEATURE_ZSTD))
		compress_records(&recorder, 0, RECORD_COMPRESSED, 200);

	const struct bytes *whole = _i == 1 ? as_pipe(&recorder) : as_file(&recorder);

	for (size_t size = 0; size <= whole->count; size++) {
		/* A copy of exactly that size, so that a read past it is caught. */
		uint8_t *cut = memcpy(malloc(size + !size), whole->items, size);
		pfa_source *source;

		pfa_source_open_memory(cut, size, NULL, &source, &error);

		pfa_status status = count_samples(source, &count, &warnings);
		bool explained = status == PFA_ERROR_FORMAT && count == 0 && strstr(error.message, "memory: offset ");

		/* Only a pipe can be cut between two records without a trace. */
		if (count < before || !(explained || (status == PFA_END && (warnings > 0 || _i == 1))))
			ck_abort_msg("cut at %zu: status %d after %d samples: %s", size, status, (int)count,
				     error.message);
		before = count;
		free(cut);
	}
	ck_assert_uint_eq(before, 43);
	recorder_exit(&recorder);
}
END_TEST

START_TEST(a_recording_that_shrinks_gives_an_error)
{
	struct recorder recorder = {0};
	const pfa_sample *sample;
	uint64_t count = 0;
	pfa_status status;

	add_usual_event(&recorder, 0);
	for (uint64_t i = 0; i < 30000; i++) {
		add_hit(&recorder, 7, i);
		if (i % 100 == 0)
			add_round(&recorder);
	}
	write_file("perf.data", as_file(&recorder)->items, as_file(&recorder)->count);

	pfa_session *session = open_path("perf.data", NULL);

	next_sample(session);
	ck_assert_int_eq(truncate("perf.data", 1000000), 0);
	while ((status = pfa_session_next_sample(session, &sample, &error)) == PFA_OK)
		count++;
	assert_status(status, PFA_ERROR_IO);
	ck_assert_str_eq(error.message, "perf.data: offset 1000000: the file shrank while it was being read");
	ck_assert_uint_gt(count, 20700);
	close_session(session, &recorder);
}
END_TEST

static void save_specimen(void)
{
	struct recorder recorder = {0};

	record_specimen(&recorder);
	write_file("perf.data", as_file(&recorder)->items, as_file(&recorder)->count);
	shell("cp \"$BUILD_ROOT/tests/support/specimen.elf\" specimen.so");
	recorder_exit(&recorder);
}

START_TEST(a_binary_that_shrinks_keeps_what_was_read)
{
	struct findings findings = {0};
	const pfa_sample *sample;
	pfa_stack *stack;

	save_specimen();

	pfa_session *session = open_path("perf.data", test_options());

	while (!strstr(stack_of(next_sample(session), _i ? PFA_RESOLVE_LINES : 0), "hidden"))
		;
	ck_assert_int_eq(truncate("specimen.so", 100), 0);
	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK) {
		assert_ok(pfa_sample_stack(sample, &stack, &error));
		assert_ok(note_stack(&findings, stack, &error));
	}
	assert_ends(session);
	ck_assert_uint_gt(findings.named_frames, 20);
	pfa_session_put(session);
}
END_TEST

START_TEST(running_out_of_descriptors_is_told)
{
	struct rlimit usual;
	int lowest_free = dup(0);

	close(lowest_free);
	save_specimen();

	const pfa_session_options *options = test_options();
	pfa_session *session = open_path("perf.data", options);
	pfa_source *source;
	const pfa_frame *frame;

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max});

	pfa_status opening = pfa_source_open_file("perf.data", NULL, &source, &error);

	next_sample(session);

	pfa_status naming = pfa_sample_frame(next_sample(session), 0, &frame, &error);

	setrlimit(RLIMIT_NOFILE, &usual);
	ck_assert(opening == PFA_ERROR_LIMIT && naming == PFA_OK && frame->reason == PFA_REASON_UNREADABLE);
	ck_assert_str_eq(error.message, format("perf.data: %s", strerror(EMFILE)));
	ck_assert_ptr_nonnull(find_warning(pfa_session_context(session), PFA_WARNING_FILE));
	pfa_session_put(session);
}
END_TEST

static volatile sig_atomic_t interruptions;

static void count_interruption(int number)
{
	interruptions += number != 0;
}

static void trickle(int descriptor, const struct bytes *stream)
{
	for (size_t done = 0; done < stream->count; done += 13) {
		if (write(descriptor, stream->items + done, MIN(13, stream->count - done)) < 0)
			return;
		usleep(done < 300 ? 1000 : 20);
	}
}

START_TEST(short_reads_and_signals_change_nothing)
{
	struct recorder recorder = {0};
	pfa_source *source;
	uint64_t count;
	size_t warnings;
	int ends[2];

	record_specimen(&recorder);

	const struct bytes *stream = _i ? as_pipe(&recorder) : as_file(&recorder);

	ck_assert_int_eq(pipe(ends), 0);

	pid_t writer = fork();

	if (writer == 0) {
		trickle(ends[1], stream);
		_exit(0);
	}
	close(ends[1]);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
	pfa_source_open_descriptor(ends[0], NULL, &source, &error);

	pfa_status status = count_samples(source, &count, &warnings);

	setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
	ck_assert(status == PFA_END && count == 43 && interruptions > 0);
	close(ends[0]);
	waitpid(writer, NULL, 0);
	recorder_exit(&recorder);
}
END_TEST

static const struct misbehaviour {
	pfa_status describes, reads;
	size_t size;
	const char *says;
	pfa_status outcome;
	const char *message;
} misbehaviours[] = {
	{PFA_ERROR_PERMISSION, PFA_OK, 0, "no entry", PFA_ERROR_PERMISSION, "no entry"},
	{PFA_AGAIN, PFA_OK, 0, NULL, PFA_ERROR_IO, "odd: the source returned the invalid status 2"},
	{PFA_OK, PFA_ERROR_IO, 0, NULL, PFA_ERROR_IO, "odd: input or output failed"},
	{PFA_OK, -77, 0, "its own", -77, "its own"},
	{PFA_OK, 77, 0, NULL, PFA_ERROR_IO, "invalid status 77"},
	{PFA_OK, PFA_OK, 0, NULL, PFA_ERROR_IO, "claims to have stored 0 bytes"},
	{PFA_OK, PFA_OK, SIZE_MAX, NULL, PFA_ERROR_IO, "claims to have stored"},
	{PFA_OK, PFA_OK, 8, NULL, PFA_ERROR_FORMAT, "odd: offset 0: a record is shorter than its own header"},
	{PFA_OK, PFA_AGAIN, 0, NULL, PFA_AGAIN, ""},
};

static pfa_status describe_oddly(void *user, pfa_environment *environment, pfa_error *failure)
{
	const struct misbehaviour *how = user;

	assert_status(pfa_environment_add_event(environment, "", 1, NULL, NULL, 0, NULL), PFA_ERROR_FORMAT);
	assert_status(pfa_environment_add_group(environment, NULL, 0, 2, NULL), PFA_ERROR_ARGUMENT);
	return how->says && how->describes ? pfa_error_set(failure, how->describes, how->says) : how->describes;
}

static pfa_status read_oddly(void *user, uint32_t stream, uint8_t *buffer, size_t capacity, size_t *size,
			     pfa_error *failure)
{
	const struct misbehaviour *how = user;

	memset(buffer, (int)stream, capacity);
	buffer[0] = 1;
	*size = how->size;
	return how->says ? pfa_error_set(failure, how->reads, how->says) : how->reads;
}

START_TEST(a_source_that_misbehaves_gets_a_clear_failure)
{
	const pfa_source_ops ops = {.size = sizeof ops, .describe = describe_oddly, .read = read_oddly};
	struct misbehaviour how = misbehaviours[_i];
	pfa_source *source;
	uint64_t count;
	size_t warnings;

	assert_ok(pfa_source_new(&ops, &how, "odd", &source, &error));
	assert_status(pfa_source_control(source, PFA_SOURCE_STOP, NULL), PFA_ERROR_UNSUPPORTED);
	assert_status(count_samples(source, &count, &warnings), how.outcome);
	assert_contains(error.message, how.message);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_recording_can_be_cut_at_any_offset, 0, 3);
	tcase_add_test(tests, a_recording_that_shrinks_gives_an_error);
	tcase_add_loop_test(tests, a_binary_that_shrinks_keeps_what_was_read, 0, 2);
	tcase_add_test(tests, running_out_of_descriptors_is_told);
	tcase_add_loop_test(tests, short_reads_and_signals_change_nothing, 0, 2);
	tcase_add_loop_test(tests, a_source_that_misbehaves_gets_a_clear_failure, 0, LENGTH_OF(misbehaviours));
}
