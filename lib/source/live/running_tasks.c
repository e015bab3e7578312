/* SPDX-License-Identifier: MIT */
#include "source/live/running_tasks.h"

#include "base/table.h"
#include "base/text.h"
#include "source/live/system/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_GENERATIONS = 64, STATUS_HEAD_BYTES = 512 };

struct scan {
	struct record_queue *queue;
	const struct live_machine *machine;
	struct table files;
	struct arena arena;
};

/* A file that many processes map is read once. */
struct known_file {
	uint64_t device, inode;
	struct build_id build_id;
};

/* A number from the first lines of a task's status, or -1. */
static int32_t status_number(const struct live_machine *machine, int32_t tid, const char *key)
{
	char head[STATUS_HEAD_BYTES], *rest = head;

	read_system_text(head, sizeof head, "%s/%" PRId32 "/status", machine->proc, tid);
	for (const char *line, *value; (line = strsep(&rest, "\n"));) {
		if ((value = value_of_key(line, key)))
			return (int32_t)strtol(value, NULL, 10);
	}
	return -1;
}

int32_t process_of_task(const struct live_machine *machine, int32_t tid)
{
	return status_number(machine, tid, "Tgid");
}

static bool is_same_file(const void *item, const void *key)
{
	const struct known_file *left = item, *right = key;

	return left->device == right->device && left->inode == right->inode;
}

/* The kernel names a file by its build id. Doing the same lets old and new processes share one object. */
static struct build_id build_id_of(struct scan *scan, const struct running_map *map)
{
	struct known_file key = {(uint64_t)map->major << 32 | map->minor, map->inode, {0}};
	uint64_t hash = hash_pair(key.device, key.inode);
	struct known_file *known = table_find(&scan->files, hash, is_same_file, &key);
	pfa_process_file file = {map->start, map->start + map->length, map->inode, map->path, map->pid, map->tid};

	if (known)
		return known->build_id;

	int descriptor = open_mapped_file(scan->machine, &file);

	if (descriptor < 0)
		return key.build_id;
	key.build_id = build_id_of_mapped_file(descriptor);
	close(descriptor);
	known = arena_allocate(NULL, &scan->arena, sizeof *known);
	if (known)
		*known = key;
	scan->queue->exhausted |= !known || !table_insert(NULL, &scan->files, hash, known);
	return key.build_id;
}

/* In a path, /proc escapes the newline and nothing else. */
static void restore_newlines(char *path)
{
	for (char *escape = path; (escape = strstr(escape, "\\012"));) {
		*escape++ = '\n';
		memmove(escape, escape + 3, strlen(escape + 3) + 1);
	}
}

/* False for a line that is malformed or not executable. */
static bool parse_map(char *line, struct running_map *map)
{
	char access[5];
	uint64_t end;
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n", &map->start,
		   &end, access, &map->offset, &map->major, &map->minor, &map->inode, &path) != 7 ||
	    strlen(access) != 4 || access[2] != 'x' || end <= map->start || path == 0)
		return false;
	restore_newlines(line + path);
	map->length = end - map->start;
	map->protection = PROT_EXEC | (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0);
	map->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	map->path = line[path] == '\0' || starts_with(line + path, "[anon:") ? "//anon" : line + path;
	return true;
}

/* False if the task shows no maps at all. */
static bool describe_maps(struct scan *scan, int32_t pid, int32_t tid)
{
	struct system_lines reader;
	bool has_any = false;

	/* Each task has a folder there, listed or not. Under qemu-user only this path gives the emulated maps. */
	system_lines_init(&reader, open_system_file(O_RDONLY, "%s/%" PRId32 "/maps", scan->machine->proc, tid));
	for (char *line; (line = system_lines_next(&reader)); has_any = true) {
		struct running_map map = {.pid = pid, .tid = tid};

		if (!parse_map(line, &map))
			continue;
		if (map.inode != 0)
			map.build_id = build_id_of(scan, &map);
		queue_map(scan->queue, &map);
	}
	system_lines_exit(&reader);
	return has_any;
}

static void describe_process(struct scan *scan, int32_t pid)
{
	const char *proc = scan->machine->proc;
	DIR *folder = open_system_folder("%s/%" PRId32 "/task", proc, pid);
	char name[64];
	struct running_task task = {.pid = pid, .tid = pid, .name = name};
	bool has_maps = false;

	if (!folder) {
		scan->queue->exhausted |= errno == ENOMEM;
		return;
	}
	while ((task.tid = next_task(folder)) >= 0) {
		if (!read_system_text(name, sizeof name, "%s/%" PRId32 "/task/%" PRId32 "/comm", proc, pid, task.tid))
			continue;
		queue_name(scan->queue, &task);
		/* Any thread will do, but a main thread that has exited has none. */
		has_maps = has_maps || describe_maps(scan, pid, task.tid);
	}
	closedir(folder);
}

static bool is_among(const struct target *targets, size_t count, int32_t pid)
{
	for (size_t i = 0; i < count; i++) {
		if (targets[i].pid == pid)
			return true;
	}
	return false;
}

static bool descends_from(const struct live_machine *machine, const struct target_list *targets, int32_t pid)
{
	for (int generation = 0; pid > 0 && generation < MOST_GENERATIONS; generation++) {
		if (is_among(targets->items, targets->count, pid))
			return true;
		pid = status_number(machine, pid, "PPid");
	}
	return false;
}

static void describe_descendants(struct scan *scan, const struct target_list *targets)
{
	DIR *folder = open_system_folder("%s", scan->machine->proc);

	if (!folder) {
		scan->queue->exhausted |= errno == ENOMEM;
		return;
	}
	for (int32_t pid; (pid = next_task(folder)) >= 0;) {
		if (targets->count == 0 || descends_from(scan->machine, targets, pid))
			describe_process(scan, pid);
	}
	closedir(folder);
}

static void scan_exit(struct scan *scan)
{
	table_exit(&scan->files);
	arena_exit(&scan->arena);
}

void describe_running_tasks(struct record_queue *queue, const struct live_machine *machine,
			    const struct target_list *targets)
{
	struct scan scan = {.queue = queue, .machine = machine};

	if (targets->count == 0)
		describe_descendants(&scan, targets);
	for (size_t i = 0; i < targets->count; i++) {
		if (!is_among(targets->items, i, targets->items[i].pid))
			describe_process(&scan, targets->items[i].pid);
	}
	scan_exit(&scan);
}

void describe_running_maps(struct record_queue *queue, const struct live_machine *machine, int32_t pid)
{
	struct scan scan = {.queue = queue, .machine = machine};

	/* A main thread that has exited has no maps, and then the other threads must be tried. */
	if (!describe_maps(&scan, pid, pid))
		describe_process(&scan, pid);
	scan_exit(&scan);
}

void redescribe_running_tasks(struct record_queue *queue, const struct live_machine *machine,
			      const struct target_list *targets)
{
	struct scan scan = {.queue = queue, .machine = machine};

	describe_descendants(&scan, targets);
	scan_exit(&scan);
}
