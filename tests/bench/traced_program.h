/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_BENCH_TRACED_PROGRAM_H
#define PFA_TESTS_BENCH_TRACED_PROGRAM_H

#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum { DEEPEST_TRACED_STACK = 1 << 16 };

/* An x86-64 program that runs under valgrind, followed one instruction at a time. */
struct traced_program {
	pid_t pid;
	FILE *log;
	pfa_context *context;
	pfa_maps *maps;
	uint64_t ip, size;
	size_t depth;
	struct traced_call {
		uint64_t from, to;
		uint64_t slot; /* Where its return address is stored. */
	} calls[DEEPEST_TRACED_STACK];
};

bool traced_program_start(struct traced_program *program, char **command);

/* Moves to the next instruction. False at the end. */
bool traced_program_step(struct traced_program *program);

void traced_program_stop(struct traced_program *program);

#endif
