/* SPDX-License-Identifier: MIT */
#include "support/harness.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_PER_TEST = 300 };

pfa_error error = {.size = sizeof error};

static char root[] = "/tmp/pfa-test-XXXXXX";
static const char *folder;
static size_t descriptors_at_start;
static ARRAY(char *) kept;
/* Shared with the processes of the tests. */
static int *skipped;

static char *keep(char *text)
{
	ck_assert(text && array_append(NULL, &kept, text));
	return text;
}

static char *format_list(const char *pattern, va_list arguments) __attribute__((format(printf, 1, 0)));
static char *format_list(const char *pattern, va_list arguments)
{
	char *text = NULL;

	ck_assert_int_ge(vasprintf(&text, pattern, arguments), 0);
	return keep(text);
}

const char *format(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	const char *text = format_list(pattern, arguments);
	va_end(arguments);
	return text;
}

/* Check's own assertions write to a file even when they pass, which is too slow for loops. */
void check_status(pfa_status status, pfa_status expected, const char *call, const char *file, int line)
{
	if (status != expected)
		ck_abort_msg("%s:%d: %s gave %d, not %d: %s", file, line, call, status, expected,
			     status < 0 ? error.message : pfa_status_text(status));
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
	ck_assert_msg(text && strstr(text, part), "%s:%d: no \"%s\" in \"%.3000s\"", file, line, part,
		      text ? text : "(null)");
}

bool is_emulated(void)
{
	return getenv("TEST_EMULATOR") != NULL;
}

void skip_unless(bool condition, const char *reason)
{
	if (condition)
		return;
	printf("skipped %s: %s\n", tcase_name(), reason);
	fflush(stdout);
	++*skipped;
	_exit(0);
}

void skip_without_program(const char *name)
{
	int status;

	shell_status(&status, "command -v %s", name);
	skip_unless(status == 0, format("%s is not installed", name));
}

void skip_without_feature(enum pfa_feature feature)
{
	skip_unless(pfa_features() & feature, "the build lacks an optional feature");
}

void skip_without_perf_events(void)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .exclude_kernel = 1};
	long descriptor = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	skip_unless(descriptor >= 0, format("perf events are forbidden here: %s", strerror(errno)));
	close((int)descriptor);
}

void skip_unless_compiling_for_x86_64(void)
{
	skip_unless(strstr(shell("cc -dumpmachine"), "x86_64") != NULL, "cc does not compile for x86-64");
}

const char *scratch_path(const char *name)
{
	return format("%s/%s", folder, name);
}

static char *read_stream(FILE *stream, size_t *size)
{
	char *bytes = NULL, block[16384];
	FILE *all = open_memstream(&bytes, size);

	ck_assert(stream && all);
	for (size_t got; (got = fread(block, 1, sizeof block, stream)) > 0;)
		fwrite(block, 1, got, all);
	fclose(all);
	return keep(bytes);
}

static const char *run(const char *command, int *status)
{
	FILE *stream = popen(command, "re");
	size_t size;
	const char *output = read_stream(stream, &size);
	int ending = pclose(stream);

	*status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
	return output;
}

const char *shell_status(int *status, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	const char *command = format_list(pattern, arguments);
	va_end(arguments);
	return run(command, status);
}

const char *shell(const char *pattern, ...)
{
	va_list arguments;
	int status;

	va_start(arguments, pattern);
	const char *command = format_list(pattern, arguments);
	va_end(arguments);

	const char *output = run(command, &status);

	ck_assert_msg(status == 0, "status %d from: %.1500s\n%.1500s", status, command, output);
	return output;
}

void write_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "we");

	ck_assert_msg(file && (size == 0 || fwrite(bytes, size, 1, file) == 1) && fclose(file) == 0, "cannot write %s",
		      path);
}

void write_text(const char *path, const char *text)
{
	write_file(path, text, strlen(text));
}

const uint8_t *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	size_t ignored;

	ck_assert_msg(file, "cannot read %s", path);

	const char *bytes = read_stream(file, size ? size : &ignored);

	fclose(file);
	return (const uint8_t *)bytes;
}

const pfa_warning *find_warning(const pfa_context *context, enum pfa_warning_kind kind)
{
	const pfa_warning *warning;

	for (size_t i = 0; (warning = pfa_context_warning(context, i)) && warning->kind != kind; i++)
		;
	return warning;
}

uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

size_t random_below(uint64_t *state, size_t bound)
{
	return (size_t)(next_random(state) % bound);
}

static size_t count_descriptors(void)
{
	DIR *listing = opendir("/proc/self/fd");
	size_t count = 0;

	ck_assert_ptr_nonnull(listing);
	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

static void set_up(void)
{
	folder = mkdtemp(keep(format_string(NULL, "%s/XXXXXX", root)));
	ck_assert(folder && chdir(folder) == 0);
	setenv("HOME", folder, 1);
	descriptors_at_start = count_descriptors();
}

static void tear_down(void)
{
	char report[2000];

	ck_assert_msg(pfa_leak_report(report, sizeof report) <= 0, "live references:\n%s", report);
	ck_assert_uint_eq(count_descriptors(), descriptors_at_start);
	while (kept.count > 0)
		free(kept.items[--kept.count]);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status, (void)kind, (void)position;
	return remove(path);
}

int main(void)
{
	Suite *suite = suite_create(program_invocation_short_name);
	TCase *tests = tcase_create("tests");

	skipped = mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (skipped == MAP_FAILED || !mkdtemp(root)) {
		perror("cannot set up");
		return 1;
	}
	setenv("SOURCE_ROOT", SOURCE_ROOT, 1);
	setenv("BUILD_ROOT", BUILD_ROOT, 1);
	setenv("OWN_CC", OWN_CC, 1);
	unsetenv("DEBUGINFOD_URLS");
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_set_timeout(tests, SECONDS_PER_TEST);
	add_tests(tests);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_NORMAL);

	int failed = srunner_ntests_failed(runner);

	printf("%d passed, %d failed, %d skipped\n", srunner_ntests_run(runner) - failed - *skipped, failed, *skipped);
	srunner_free(runner);
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return failed > 0;
}
