/* SPDX-License-Identifier: MIT */
/* The programs never lose what the user has: an earlier output, an input, or a recording that Ctrl-C ends. */
#include "running.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

static const char *const writers[] = {REPORT, REPORT "--format folded ", SCRIPT, ANNOTATE};

static void assert_folder_holds(const char *folder, const char *names)
{
	ck_assert_str_eq(shell("ls -A %s | xargs", folder), format("%s\n", names));
}

static void assert_old(void)
{
	ck_assert_str_eq((const char *)read_file("out/old", NULL), "yesterday\n");
	assert_folder_holds("out", "old");
}

static void prepare(void)
{
	save_calls("app");
	shell("mkdir out && echo yesterday >out/old");
}

START_TEST(a_failure_keeps_the_old_file)
{
	prepare();
	assert_outcome(format("trap '' XFSZ; ulimit -f 0; %s -o out/old", writers[_i]), 1, "too large");
	assert_outcome(format("trap '' XFSZ; ulimit -f 0; %s -o out/new", writers[_i]), 1, "too large");
	assert_outcome(format("%s -i absent -o out/old", writers[_i]), 1, "absent");
	assert_old();

	/* A record shorter than its header is damage. What came before it may go into a new file. */
	shell("printf '\\11\\0\\0\\0\\0\\0\\0\\0' >>pipe.data");
	assert_outcome(format("%s -i pipe.data -o out/old", writers[_i]), 1, "out/old is left as it was");
	assert_old();
	assert_outcome(format("%s -i pipe.data -o out/new", writers[_i]), 1, "offset");
	assert_contains(shell("cat out/new"), "map<a,b>");
}
END_TEST

START_TEST(links_and_modes_survive)
{
	prepare();
	shell("chmod 604 out/old && ln -s old out/link && ln -s out/link chain && ln -s made out/dangling");
	shell("umask 027; " REPORT "-o chain && " REPORT "-o out/dangling");
	ck_assert_str_eq(
		shell("stat -c '%%a %%F' chain out/link out/dangling out/old out/made"),
		"777 symbolic link\n777 symbolic link\n777 symbolic link\n604 regular file\n640 regular file\n");
	assert_contains(shell("cmp out/old out/made && cat out/old"), "parse");

	/* The second output is shorter than the first. */
	shell("ln out/old hard && " SCRIPT "-o hard && " REPORT "--format folded -o hard -S emit");
	ck_assert_str_eq(shell("cat out/old"), "app;main;emit 30\n");
	assert_folder_holds("out", "dangling link made old");
	assert_outcome("ln -s loop loop; " REPORT "-o loop", 1, "symbolic links");
	assert_outcome(REPORT "-o out", 1, "Is a directory");
	assert_outcome(REPORT "-o absent/", 1, "No such file");
	shell(REPORT "-o $(printf %%0255d 0)");
}
END_TEST

START_TEST(pipes_devices_and_descriptors_are_written_as_they_are)
{
	prepare();
	ck_assert_str_eq(shell("mkfifo fifo; cat fifo & " REPORT "--format folded -S emit -o fifo; wait; test -p fifo"),
			 "app;main;emit 30\n");
	shell(REPORT "-o /dev/null && test -c /dev/null");
	assert_contains(shell(REPORT "-o /dev/stdout"), "parse");
	shell(REPORT "--format folded -S emit -o /dev/stdout >>out/old");
	shell("{ " REPORT "--format folded -S parse -o /dev/fd/3; echo end >&3; } 3>>out/old");
	ck_assert_str_eq(shell("cat out/old"), "yesterday\napp;main;emit 30\napp;main;parse 20\nend\n");
}
END_TEST

START_TEST(permissions_and_owners_are_respected)
{
	const char *plain_user = geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-chown,-fowner " : "";

	skip_without_program("setpriv");
	prepare();
	assert_outcome(format("chmod 444 out/old; %s" REPORT "-o out/old", plain_user), 1, "Permission denied");
	assert_outcome(format("chmod 555 out; %s" REPORT "-o out/new", plain_user), 1, "Permission denied");
	assert_outcome(format("chmod 666 out/old; trap '' XFSZ; ulimit -f 0; %s" REPORT "-o out/old", plain_user), 1,
		       "too large");
	assert_old();
	assert_contains(shell("%s" REPORT "-o out/old && chmod 755 out && cat out/old", plain_user), "parse");
	if (geteuid() != 0)
		return;
	ck_assert_str_eq(shell("chown 12:34 out/old && " REPORT "-o out/old && stat -c %%u:%%g out/old && %s" REPORT
			       "-o out/old && stat -c %%u:%%g out/old",
			       plain_user),
			 "12:34\n12:34\n");
}
END_TEST

START_TEST(a_full_disk_and_a_mounted_file)
{
	int status;

	shell_status(&status, "unshare -rm mount -t tmpfs none /tmp 2>&1");
	skip_unless(status == 0, "namespaces are not allowed");
	prepare();
	write_text("steps",
		   "mount --bind out/old pipe.data && " REPORT "--format folded -S emit -o pipe.data\n"
		   "cat out/old\n"
		   "mount -t tmpfs -o nr_blocks=1 none out && echo yesterday >out/old\n" REPORT "-o out/old 2>&1\n"
		   "ls -A out; cat out/old");
	ck_assert_str_eq(
		shell("unshare -rm sh steps"),
		"app;main;emit 30\npfa-report: cannot write out/old: No space left on device\nold\nyesterday\n");
}
END_TEST

START_TEST(no_input_can_be_the_output)
{
	static const char *const cases[] = {
		"-o hard",
		"-i - -o link <perf.data",
		">>perf.data",
		"-i folder -o folder/data",
		"-i folder -o folder/data.0",
		"-i folder -o folder/data.1",
		"-i folder -o member",
		"-i folder/data -o folder/data.0",
		"-i - -o folder/data.0 <folder",
		"-i folder -o folder/kcore_dir/kallsyms",
		"--kallsyms out/old -o out/old",
		"-S file://out/old -o out/old",
		"-o pipe.data",
		"-o program",
		"-o tmp/perf-10.map",
	};

	prepare();
	shell("mkdir -p folder/kcore_dir && cp perf.data folder/data && touch folder/data.0 folder/kcore_dir/kallsyms "
	      "&& "
	      "ln perf.data hard && ln -s perf.data link && ln folder/data.0 member && cp /bin/sh program");

	const char *before = shell("find . -type f | sort | xargs cksum");

	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		assert_outcome(format("%s %s", _i ? SCRIPT : REPORT, cases[i]), 2, "would overwrite");
	ck_assert_str_eq(shell("find . -type f | sort | xargs cksum"), before);
	shell(REPORT "-i folder -o folder/report.txt && " REPORT "-i folder -o folder/report.txt");
}
END_TEST

static bool catches_interruption(pid_t pid)
{
	return strtoull(shell("sed -n 's/^SigCgt://p' /proc/%d/status", pid), NULL, 16) & 1U << (SIGINT - 1);
}

/* Starts a program on a pipe, and returns when it has read all but the last `held_back` bytes of pipe.data. */
static pid_t start_on_pipe(const char *program, size_t held_back, int *writer)
{
	const char *command = format("exec %s -i - -o out/old", program);
	size_t size;
	const uint8_t *bytes = read_file("pipe.data", &size);
	int ends[2], unread = 1;

	skip_unless(!is_emulated(), "qemu catches every signal, so /proc does not tell when the program is ready");
	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);

	pid_t pid = fork();

	if (pid == 0) {
		signal(SIGINT, SIG_DFL);
		dup2(ends[0], STDIN_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	close(ends[0]);
	*writer = ends[1];
	ck_assert_int_eq(write(*writer, bytes, size - held_back), (ssize_t)(size - held_back));
	while (ioctl(*writer, FIONREAD, &unread) == 0 && unread > 0)
		usleep(1000);
	return pid;
}

static int ending_of(pid_t pid)
{
	int ending;

	ck_assert_int_eq(waitpid(pid, &ending, 0), pid);
	return WIFSIGNALED(ending) ? -WTERMSIG(ending) : WEXITSTATUS(ending);
}

static void interrupt(pid_t pid)
{
	ck_assert(catches_interruption(pid));
	kill(pid, SIGINT);
	while (catches_interruption(pid))
		usleep(1000);
}

START_TEST(the_first_interruption_lets_the_recorder_finish)
{
	size_t size;
	int writer;

	prepare();

	const uint8_t *bytes = read_file("pipe.data", &size);
	pid_t pid = start_on_pipe(writers[_i], 20, &writer);

	interrupt(pid);
	ck_assert_int_eq(write(writer, bytes + size - 20, 20), 20);
	close(writer);
	ck_assert_int_eq(ending_of(pid), 0);
	shell("%s | cmp - out/old", writers[_i]);
}
END_TEST

START_TEST(the_first_interruption_ends_a_pipe_that_stays_open)
{
	int writer;

	prepare();

	pid_t pid = start_on_pipe(REPORT "-q", 20, &writer);

	interrupt(pid);
	ck_assert_int_eq(ending_of(pid), 0);
	close(writer);
	assert_contains(shell("cat out/old"), "emit");
}
END_TEST

START_TEST(a_signal_leaves_the_old_file_and_no_other)
{
	static const int endings[] = {SIGINT, SIGTERM, SIGKILL};
	int writer;

	prepare();

	pid_t pid = start_on_pipe(_i == 1 ? SCRIPT : REPORT, 0, &writer);

	interrupt(pid);
	kill(pid, endings[_i]);
	ck_assert_int_eq(ending_of(pid), -endings[_i]);
	close(writer);
	assert_old();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_failure_keeps_the_old_file, 0, LENGTH_OF(writers));
	tcase_add_test(tests, links_and_modes_survive);
	tcase_add_test(tests, pipes_devices_and_descriptors_are_written_as_they_are);
	tcase_add_test(tests, permissions_and_owners_are_respected);
	tcase_add_test(tests, a_full_disk_and_a_mounted_file);
	tcase_add_loop_test(tests, no_input_can_be_the_output, 0, 2);
	tcase_add_loop_test(tests, the_first_interruption_lets_the_recorder_finish, 0, LENGTH_OF(writers));
	tcase_add_test(tests, the_first_interruption_ends_a_pipe_that_stays_open);
	tcase_add_loop_test(tests, a_signal_leaves_the_old_file_and_no_other, 0, 3);
}
