/* SPDX-License-Identifier: MIT */
#include "traced_program.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_DESCRIPTOR = 9, MOST_WORDS = 256, WORD_BYTES = 8, LONGEST_RETURN = 2 };

static void run_valgrind(int log, char **command)
{
	const char *words[MOST_WORDS] = {
		"valgrind", "-q", "--log-fd=9", "--tool=lackey", "--trace-mem=yes", "--vex-guest-chase=no"};
	size_t count = 0;

	while (words[count])
		count++;
	while (*command && count < MOST_WORDS - 1)
		words[count++] = *command++;
	dup2(log, LOG_DESCRIPTOR);
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	execvp(words[0], (char **)words);
	perror(words[0]);
	_exit(1);
}

bool traced_program_start(struct traced_program *program, char **command)
{
	int ends[2];

	if (pfa_context_new(NULL, &program->context, NULL) != PFA_OK ||
	    pfa_maps_new(program->context, &program->maps, NULL) != PFA_OK || pipe(ends) != 0)
		return false;
	program->pid = fork();
	if (program->pid == 0)
		run_valgrind(ends[1], command);
	close(ends[1]);
	program->log = fdopen(ends[0], "r");
	return program->pid > 0 && program->log;
}

static void add_map_of(struct traced_program *program, uint64_t address)
{
	char line[4096], path[4096];
	uint64_t start, end, offset;
	pfa_dso *dso;

	snprintf(path, sizeof path, "/proc/%d/maps", (int)program->pid);

	FILE *maps = fopen(path, "r");

	if (!maps)
		return;
	while (fgets(line, sizeof line, maps))
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %4095[^\n]", &start, &end, &offset,
			   path) == 4 &&
		    address >= start && address < end &&
		    pfa_dso_open(program->context, path, NULL, 0, &dso, NULL) == PFA_OK) {
			pfa_maps_add(program->maps, start, end, offset, dso, NULL);
			pfa_dso_put(dso);
		}
	fclose(maps);
}

static bool holds_return_address(const struct traced_program *program, uint64_t slot)
{
	size_t depth = program->depth;

	while (depth && program->calls[depth - 1].slot < slot)
		depth--;
	return depth && program->calls[depth - 1].slot == slot;
}

/* A branch that stores a word is a call, and a short one that loads such a word is a return. */
static void follow_branch(struct traced_program *program, uint64_t target, uint64_t stored, uint64_t loaded)
{
	if (stored && program->depth < DEEPEST_TRACED_STACK)
		program->calls[program->depth++] = (struct traced_call){program->ip, target, stored};
	else if (loaded && program->size <= LONGEST_RETURN && holds_return_address(program, loaded))
		program->depth--;
	if (!pfa_maps_find(program->maps, target))
		add_map_of(program, target);
}

bool traced_program_step(struct traced_program *program)
{
	uint64_t stored = 0, loaded = 0;
	char line[256], *rest;

	while (fgets(line, sizeof line, program->log)) {
		uint64_t address = strtoull(line + strspn(line, "ILSM "), &rest, 16);

		if (*rest != ',')
			continue;

		uint64_t size = strtoull(rest + 1, NULL, 10);

		if (line[0] != 'I') {
			stored = line[1] == 'S' && size == WORD_BYTES ? address : stored;
			loaded = line[1] == 'L' && size == WORD_BYTES ? address : loaded;
			continue;
		}
		if (address != program->ip && address != program->ip + program->size)
			follow_branch(program, address, stored, loaded);
		program->ip = address;
		program->size = size;
		return true;
	}
	return false;
}

void traced_program_stop(struct traced_program *program)
{
	kill(program->pid, SIGKILL);
	waitpid(program->pid, NULL, 0);
	fclose(program->log);
	pfa_maps_put(program->maps);
	pfa_context_put(program->context);
}
