/* SPDX-License-Identifier: MIT */
/* Workers that read, decompress and cut a recording ahead of the session. */
#include "support/sessions.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum form { PLAIN, COMPRESSED, SAVED_PIPE, DAMAGED, FOLDER, FORM_COUNT };
enum { ROUNDS = 12, RINGS = 3, SAMPLES_PER_RING = 1500, SAMPLES = ROUNDS * RINGS * SAMPLES_PER_RING };

static void record_ring(struct recorder *recorder, uint64_t round, uint64_t ring)
{
	for (uint64_t i = 0; i < SAMPLES_PER_RING; i++) {
		const uint64_t chain[8] = {i, next_random(&(uint64_t){round + i * ring})};

		recorder->time = 1 + (round * SAMPLES_PER_RING + i) * RINGS + ring;
		add_sample(recorder, (struct test_sample){.event = i % 2,
							  .pid = 7,
							  .ip = recorder->time,
							  .chain = chain,
							  .chain_length = i % LENGTH_OF(chain)});
	}
	add_comm(recorder, 7, 7, "busy");
}

static void save_folder(struct recorder *recorder)
{
	mkdir("in", 0700);
	put_u64(section(recorder, SECTION_DIR_FORMAT), 1);
	write_file("in/data", as_file(recorder)->items, as_file(recorder)->count);
	for (uint64_t ring = 0; ring < RINGS; ring++) {
		recorder->data.count = 0;
		for (uint64_t round = 0; round < ROUNDS; round++)
			record_ring(recorder, round, ring);
		write_file(format("in/data.%d", (int)ring), recorder->data.items, recorder->data.count);
	}
}

/* Makes "in", of 4 MB. Records of the recorder's own lie between its rounds, and make the workers stop. */
static void save_recording(enum form form)
{
	struct recorder recorder = {0};

	if (form == COMPRESSED)
		skip_without_feature(PFA_FEATURE_ZSTD);
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	for (uint64_t round = 0; round < ROUNDS && form != FOLDER; round++) {
		for (uint64_t ring = 0; ring < RINGS; ring++)
			record_ring(&recorder, round, ring);
		add_round(&recorder);
		if (round % 5 == 4) {
			const size_t start = begin_record(&recorder, RECORD_HEADER_FEATURE, 0);

			put_u64(&recorder.data, SECTION_HOSTNAME);
			put_string(&recorder.data, "renamed");
			end_record(&recorder, start, 0, 0);
		}
	}
	if (form == DAMAGED)
		put_u64(&recorder.data, 1);
	if (form == COMPRESSED)
		compress_records(&recorder, 0, RECORD_COMPRESSED, 30000);

	const struct bytes *bytes = form == SAVED_PIPE ? as_pipe(&recorder) : as_file(&recorder);

	if (form == FOLDER)
		save_folder(&recorder);
	else
		write_file("in", bytes->items, bytes->count);
	recorder_exit(&recorder);
}

static pfa_session *open_with(uint64_t workers, uint64_t order_memory)
{
	return open_path("in", &(pfa_session_options){.size = sizeof(pfa_session_options),
						      .order_memory = order_memory,
						      .worker_count = workers});
}

/* Mixes into `digest` all that a caller sees of up to `count` records, and of how they end. */
static uint64_t read_on(pfa_session *session, uint64_t digest, uint64_t count)
{
	const pfa_record *record;

	for (; count > 0; count--) {
		const pfa_status status = pfa_session_next_record(session, &record, &error);

		if (status != PFA_OK)
			return digest * 31 + (status == PFA_END ? 0 : hash_bytes(error.message, strlen(error.message)));
		digest = digest * 31 + hash_bytes(record->bytes, record->byte_count) + record->time +
			 pfa_session_statistics(session)->bytes;
	}
	return digest;
}

static uint64_t digest_with(uint64_t workers, uint64_t order_memory)
{
	pfa_session *session = open_with(workers, order_memory);
	const uint64_t digest = read_on(session, 0, UINT64_MAX);

	ck_assert_uint_eq(pfa_session_statistics(session)->samples, SAMPLES);
	ck_assert_uint_eq(pfa_session_statistics(session)->out_of_order, 0);
	pfa_session_put(session);
	return digest;
}

START_TEST(any_number_of_workers_gives_the_same_records)
{
	save_recording((enum form)_i);

	const uint64_t alone = digest_with(0, 0);

	ck_assert_uint_eq(digest_with(1, 0), alone);
	ck_assert_uint_eq(digest_with(5, 0), alone);
	ck_assert_uint_eq(digest_with(2, MIB), alone);
}
END_TEST

START_TEST(a_session_can_be_put_while_workers_read)
{
	save_recording((enum form)_i);
	for (uint64_t count = 1; count < 40000; count *= 8) {
		pfa_session *session = open_with(2, count % 3 == 1 ? MIB : 0);

		read_on(session, 0, count);
		ck_assert_uint_eq(pfa_session_statistics(session)->records, count);
		pfa_session_put(session);
	}
}
END_TEST

/* The test is linked so that the library's reads come here. Those of workers are as slow as from a disk. */
static atomic_int workers_reading;

#ifdef __GLIBC__
#define REAL_PREAD __real_pread64
#define WRAPPED_PREAD __wrap_pread64
#else
#define REAL_PREAD __real_pread
#define WRAPPED_PREAD __wrap_pread
#endif

ssize_t REAL_PREAD(int descriptor, void *buffer, size_t size, off_t offset);
ssize_t WRAPPED_PREAD(int descriptor, void *buffer, size_t size, off_t offset);

ssize_t WRAPPED_PREAD(int descriptor, void *buffer, size_t size, off_t offset)
{
	if (gettid() != getpid()) {
		workers_reading++;
		usleep(3000);
		workers_reading--;
	}
	return REAL_PREAD(descriptor, buffer, size, offset);
}

/* The child puts the session, with or without reading the rest first. */
static void fork_and_check(pfa_session *session, bool reads_on, uint64_t digest, uint64_t expected)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		const bool is_right = !reads_on || read_on(session, digest, UINT64_MAX) == expected;

		pfa_session_put(session);
		_exit(!is_right);
	}
	ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

START_TEST(parent_and_child_both_read_on_after_a_fork)
{
	save_recording((enum form)_i);

	const uint64_t alone = digest_with(0, 0);

	for (int forks = 0; forks < 3;) {
		pfa_session *session = open_with(2, MIB);
		uint64_t digest = 0;

		while (pfa_session_statistics(session)->samples < SAMPLES / 2 && forks < 3) {
			digest = read_on(session, digest, 100);
			if (workers_reading > 0)
				fork_and_check(session, forks++ != 1, digest, alone);
		}
		ck_assert_uint_eq(read_on(session, digest, UINT64_MAX), alone);
		pfa_session_put(session);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, any_number_of_workers_gives_the_same_records, 0, FORM_COUNT);
	tcase_add_loop_test(tests, a_session_can_be_put_while_workers_read, 0, FORM_COUNT);
	tcase_add_loop_test(tests, parent_and_child_both_read_on_after_a_fork, 0, FORM_COUNT);
}
