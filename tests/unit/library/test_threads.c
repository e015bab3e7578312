/* SPDX-License-Identifier: MIT */
/* Sessions on separate threads, and workers that load objects. ThreadSanitizer shows that they share nothing. */
#include "base/workers.h"
#include "object/call_frames.h"
#include "session/session.h"
#include "support/analysis.h"
#include "support/objects.h"
#include "support/sessions.h"
#include "support/specimen.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 10 };

struct reading {
	pthread_t thread;
	const struct bytes *file;
	const pfa_session_options *options;
	uint64_t digest;
	int wrong;
	pfa_histogram *histogram;
};

static void *work(void *user)
{
	const pfa_histogram_options children = {.size = sizeof children, .flags = PFA_HISTOGRAM_CHILDREN};
	struct reading *job = user;
	struct findings findings;
	const pfa_sample *sample;
	pfa_session *session;
	pfa_source *source;

	for (int i = 0; i < ROUNDS; i++)
		job->wrong +=
			analyse_memory(job->file->items, job->file->count, job->options, &findings, NULL) != PFA_OK ||
			findings.digest != job->digest;
	pfa_source_open_memory(job->file->items, job->file->count, NULL, &source, NULL);
	pfa_session_new(source, job->options, &session, NULL);
	pfa_histogram_new(session, NULL, &children, &job->histogram, NULL);
	while (pfa_session_next_sample(session, &sample, NULL) == PFA_OK)
		job->wrong += pfa_histogram_add(job->histogram, sample, NULL) != PFA_OK;
	pfa_session_put(session);
	pfa_source_put(source);
	return NULL;
}

START_TEST(sessions_run_side_by_side_and_merge)
{
	struct recorder recorder = {0};
	struct reading jobs[THREADS];
	struct specimen specimen;
	struct findings right;

	specimen_init(&specimen);
	record_specimen(&recorder);

	const struct bytes *file = as_file(&recorder);

	assert_ok(analyse_memory(file->items, file->count, &specimen.session, &right, &error));
	for (size_t i = 0; i < THREADS; i++) {
		jobs[i] = (struct reading){.file = file, .options = &specimen.session, .digest = right.digest};
		ck_assert_int_eq(pthread_create(&jobs[i].thread, NULL, work, &jobs[i]), 0);
	}
	pthread_join(jobs[0].thread, NULL);
	assert_ok(pfa_histogram_sort(jobs[0].histogram, &error));

	const pfa_table alone = *pfa_histogram_table(jobs[0].histogram, 0);

	for (size_t i = 1; i < THREADS; i++) {
		pthread_join(jobs[i].thread, NULL);
		assert_ok(pfa_histogram_merge(jobs[0].histogram, jobs[i].histogram, &error));
		pfa_histogram_put(jobs[i].histogram);
		ck_assert_int_eq(jobs[0].wrong + jobs[i].wrong, 0);
	}
	assert_ok(pfa_histogram_sort(jobs[0].histogram, &error));
	ck_assert_uint_eq(pfa_histogram_table(jobs[0].histogram, 0)->period, THREADS * alone.period);
	ck_assert_uint_eq(pfa_histogram_table(jobs[0].histogram, 0)->row_count, alone.row_count);
	pfa_histogram_put(jobs[0].histogram);
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}
END_TEST

#define STRIP_TO(path) "objcopy --only-keep-debug $1 $1.debug && install -D $1.debug " path " && strip $1"

/* What is done to each copy of a program. $1 is its file, and $2 its place in a tree of build ids. */
static const char *const treatments[] = {
	"true",
	"objcopy --compress-debug-sections $1",
	"strip $1",
	(STRIP_TO("../usr/lib/debug/.build-id/$2.debug")),
	(STRIP_TO(".debug/$1.debug") " && objcopy --add-gnu-debuglink=$1.debug $1"),
	"cp $1 twin && dwz -m shared.debug $1 twin",
	"cp copy0 $1",
	"truncate -s 5000 $1",
	"echo damage > damage && objcopy --update-section .debug_info=damage $1",
	"rm $1",
};

enum { COPIES = LENGTH_OF(treatments), MAP_SIZE = 0x10000, PID = 9 };

/* Writes a recording with a sample in each copy and one in the kernel, and the root folder with their files. */
static void record_copies(void)
{
	struct recorder recorder = {0};

	skip_without_program("dwz");
	write_text("copy.c", "volatile int sink;\n"
			     "static inline __attribute__((always_inline)) void inner(void) { sink++; }\n"
			     "static __attribute__((noinline)) void hidden(void) { inner(); }\n"
			     "int work(void) { hidden(); return sink; }\n");
	write_text("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T schedule\n");
	shell("seq -f 'void spare%%g(void) { inner(); }' 100 >> copy.c");
	shell("mkdir -p root/bin && gcc -c -O1 -g -fPIC -fvisibility=protected -include stdio.h "
	      "-fno-eliminate-unused-debug-types copy.c");
	add_usual_event(&recorder, 0);
	add_map(&recorder, -1, TEST_KERNEL_TEXT, MAP_SIZE, TEST_KERNEL_TEXT, "[kernel.kallsyms]_text");
	add_build_id(&recorder, "[kernel.kallsyms]", (const uint8_t *)"a kernel of no release", 20);
	for (size_t i = 0; i < COPIES; i++) {
		const char *path = format("root/bin/copy%zu", i), *recorded_path = path + strlen("root");

		shell("gcc -shared -Wl,--build-id=0x%040zx copy.o -o %s", i + 1, path);

		const struct build_id id = build_id_of_file(path);

		add_build_id(&recorder, recorded_path, id.bytes, id.size);
		add_map(&recorder, PID, MAP_SIZE * (i + 1), MAP_SIZE, 0, recorded_path);
		add_hit(&recorder, PID, MAP_SIZE * (i + 1) + offset_in_file(path, "hidden"));
		shell("cd root/bin && set -- copy%zu %s && %s", i, build_id_path(path), treatments[i]);
	}
	add_hit(&recorder, PID, TEST_KERNEL_TEXT + 0x100);

	const struct bytes *file = as_file(&recorder);

	write_file("perf.data", file->items, file->count);
	recorder_exit(&recorder);
}

struct copies {
	pfa_session *session;
	pfa_dso *objects[COPIES + 1];
	uint64_t offsets[COPIES + 1];
};

/* Finds the objects without asking for a name, then asks for the first, which starts the workers on the others. */
static struct copies open_copies(uint64_t workers)
{
	const pfa_context_options context = {.size = sizeof context, .symfs = "root", .kallsyms = "kallsyms"};
	const pfa_histogram_options inlines = {.size = sizeof inlines,
					       .flags = PFA_HISTOGRAM_INLINES | PFA_HISTOGRAM_CHILDREN};
	struct copies copies = {
		.session = open_path("perf.data", &(pfa_session_options){.size = sizeof(pfa_session_options),
									 .context = &context,
									 .worker_count = workers})};
	pfa_histogram *histogram;

	assert_ok(pfa_histogram_new(copies.session, NULL, &inlines, &histogram, &error));
	pfa_histogram_put(histogram);
	for (size_t i = 0; i <= COPIES; i++) {
		const pfa_sample *sample = next_sample(copies.session);
		const pfa_map *map = pfa_maps_find(i < COPIES ? pfa_thread_maps(sample->thread)
							      : pfa_session_kernel_maps(copies.session),
						   sample->ip);

		copies.objects[i] = pfa_dso_get(pfa_map_dso(map));
		copies.offsets[i] = sample->ip % MAP_SIZE;
	}
	name_at_offset(copies.objects[0], 0, 0);
	dso_table_expect_unwinding(copies.session->machine.dsos);
	return copies;
}

static void close_copies(const struct copies *copies)
{
	pfa_session_put(copies->session);
	for (size_t i = 0; i <= COPIES; i++)
		pfa_dso_put(copies->objects[i]);
}

static void do_nothing(struct job *job)
{
	(void)job;
}

/* A lone worker takes jobs in order, so it has done all others when it has done this one. */
static void wait_for_lone_worker(const struct copies *copies)
{
	struct job last = {.run = do_nothing};

	job_submit(pfa_session_context(copies->session), &last);
	while (!job_is_done(&last))
		sched_yield();
	job_finish(pfa_session_context(copies->session), &last);
}

static void load_names_of_copies(const struct copies *copies)
{
	for (size_t i = 0; i <= COPIES; i++)
		name_at_offset(copies->objects[i], copies->offsets[i], 0);
}

/* Workers then decode the functions that follow the sampled one. */
static void hit_spare_functions(const struct copies *copies)
{
	for (uint64_t distance = 0; distance < 1500; distance += 8) {
		for (size_t i = 0; i < COPIES; i++)
			name_at_offset(copies->objects[i], copies->offsets[i] + distance, 0);
	}
}

/* All that a caller can learn of the objects. */
static const char *describe_copies(const struct copies *copies)
{
	const pfa_context *context = dso_context(copies->objects[0]);
	const pfa_candidate *candidate;
	const char *text = "";
	size_t count;

	load_names_of_copies(copies);
	hit_spare_functions(copies);
	for (size_t i = 0; i <= COPIES; i++) {
		pfa_dso *dso = copies->objects[i];
		const char *line = format("%s (%u):", pfa_dso_name(dso), pfa_dso_reason(dso));

		assert_ok(pfa_dso_resolve(dso, &copies->offsets[i], 1, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, &count,
					  &error));
		for (size_t j = 0; j < count; j++) {
			const pfa_frame *frame = pfa_dso_frame(dso, j);

			line = format("%s %s:%u", line, frame->symbol ? pfa_symbol_name(frame->symbol) : "?",
				      frame->line);
		}

		const struct unwind_rule *rule = place_unwind_rule(place_intern(dso, copies->offsets[i], 0));

		line = format("%s, rule %u%+d", line, rule->kind, rule->cfa.offset);
		for (size_t j = 0; (candidate = pfa_dso_candidate(dso, j)); j++)
			line = format("%s\n  %s %u %u %s", line, candidate->path, candidate->uses, candidate->reason,
				      candidate->detail);
		text = format("%s%s\n", text, line);
	}
	for (size_t i = 0; i < pfa_context_warning_count(context); i++)
		text = format("%s%s\n", text, pfa_context_warning(context, i)->message);
	return text;
}

static const char *describe_without_workers(void)
{
	const struct copies copies = open_copies(0);
	const char *text = describe_copies(&copies);

	close_copies(&copies);
	return text;
}

static void assert_same_text(const char *text, const char *expected)
{
	write_text("text", text);
	write_text("expected", expected);
	ck_assert_str_eq(shell("diff expected text | head"), "");
}

START_TEST(workers_change_no_name_candidate_or_warning)
{
	record_copies();

	const char *expected = describe_without_workers();
	struct copies copies;

	for (const char *digit = "01345"; *digit; digit++)
		assert_contains(expected, format("copy%c (%d): inner:2 hidden:3, rule %d", *digit, PFA_REASON_NO_SYMBOL,
						 RULE_EXACT));
	assert_contains(expected, "schedule:0");
	for (uint64_t workers = 1; workers <= 4; workers++) {
		copies = open_copies(workers);
		assert_same_text(describe_copies(&copies), expected);
		close_copies(&copies);
	}

	/* Now everything comes from the worker, as the originals lose their names before they are asked for them. */
	copies = open_copies(1);
	wait_for_lone_worker(&copies);
	shell("spoil() { cp -p $1 before && LC_ALL=C sed \"s/$2/$3/g\" before > $1 && touch -r before $1 && ! cmp -s "
	      "before $1; }; "
	      "spoil kallsyms schedule xxxxxxxx && spoil root/bin/copy1 hidden xxxxxx && "
	      "spoil root/usr/lib/debug/.build-id/*/*.debug hidden xxxxxx");
	load_names_of_copies(&copies);
	wait_for_lone_worker(&copies);
	shell("for file in root/bin/copy0 root/bin/copy5; do "
	      "cp -p $file before && LC_ALL=C sed s/inner/xxxxx/g before > $file && touch -r before $file; done");
	assert_same_text(describe_copies(&copies), expected);
	close_copies(&copies);
}
END_TEST

START_TEST(objects_outlast_a_session_that_is_put_while_workers_load)
{
	record_copies();

	const char *expected = describe_without_workers();

	for (size_t round = 0; round < ROUNDS; round++) {
		struct copies copies = open_copies(1 + round % 3);

		if (round % 2)
			load_names_of_copies(&copies);
		pfa_session_put(copies.session);
		copies.session = NULL;
		assert_same_text(describe_copies(&copies), expected);
		close_copies(&copies);
	}
}
END_TEST

static pfa_status collect(void *out, const uint8_t *bytes, size_t size, pfa_error *failure)
{
	(void)failure;
	put_bytes(out, bytes, size);
	return PFA_OK;
}

/* The folded stacks and then the warnings. No object has been read when the session ends. */
static const char *export_copies(uint64_t workers)
{
	const pfa_context_options files = {.size = sizeof files, .symfs = "root", .kallsyms = "kallsyms"};
	pfa_session *session = open_path("perf.data", &(pfa_session_options){.size = sizeof(pfa_session_options),
									     .context = &files,
									     .worker_count = workers});
	pfa_histogram *histogram = histogram_of(session, "pid", PFA_HISTOGRAM_STACKS | PFA_HISTOGRAM_INLINES);
	const pfa_context *context = pfa_session_context(session);
	struct bytes out = {0};

	pfa_session_put(session);
	assert_ok(pfa_histogram_export(histogram, PFA_EXPORT_FOLDED, NULL, collect, &out, &error));

	const char *text = format("%.*s", (int)out.count, out.items);

	for (size_t i = 0; i < pfa_context_warning_count(context); i++)
		text = format("%s%s\n", text, pfa_context_warning(context, i)->message);
	free(out.items);
	pfa_histogram_put(histogram);
	return text;
}

START_TEST(workers_that_an_export_restarts_change_no_inlined_call_or_warning)
{
	record_copies();

	const char *expected = export_copies(0);

	assert_contains(expected, ";hidden;inner 5\n");
	for (size_t round = 0; round < ROUNDS; round++)
		assert_same_text(export_copies(1 + round % 3), expected);
}
END_TEST

static atomic_bool may_go_on;

static void hold_worker(struct job *job)
{
	(void)job;
	while (!may_go_on)
		sched_yield();
}

/* The worker is held outside malloc(), as the sanitizers' allocators can be left locked in a child. */
START_TEST(a_child_that_is_forked_before_workers_are_done_gets_the_same_names)
{
	record_copies();

	const char *expected = describe_without_workers();
	const struct copies copies = open_copies(1);
	struct job holder = {.run = hold_worker};
	int status;

	job_submit_first(pfa_session_context(copies.session), &holder);
	while (holder.state != JOB_RUNNING)
		sched_yield();
	load_names_of_copies(&copies);

	const pid_t child = fork();

	if (child == 0) {
		const bool is_same = strcmp(describe_copies(&copies), expected) == 0;

		close_copies(&copies);
		_exit(!is_same);
	}
	may_go_on = true;
	job_finish(pfa_session_context(copies.session), &holder);
	assert_same_text(describe_copies(&copies), expected);
	ck_assert(waitpid(child, &status, 0) == child && status == 0);
	close_copies(&copies);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, workers_change_no_name_candidate_or_warning);
	tcase_add_test(tests, objects_outlast_a_session_that_is_put_while_workers_load);
	tcase_add_test(tests, workers_that_an_export_restarts_change_no_inlined_call_or_warning);
	tcase_add_test(tests, a_child_that_is_forked_before_workers_are_done_gets_the_same_names);
	tcase_add_test(tests, sessions_run_side_by_side_and_merge);
}
