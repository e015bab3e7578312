/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_ANNOTATED_CODE_H
#define PFA_TESTS_SUPPORT_ANNOTATED_CODE_H

#include "support/sessions.h"

/* A small x86-64 library whose layout the tests know, and recordings of it. Offsets equal ELF addresses. */
enum annotated_address {
	WORK = 0x1000,	    /* mov */
	WORK_LOOP = 0x1005, /* dec, test */
	WORK_SKIP = 0x100a, /* je WORK_NEXT */
	WORK_CALL = 0x100c, /* call HELPER */
	WORK_NEXT = 0x1011, /* test */
	WORK_BACK = 0x1013, /* jne WORK_LOOP */
	WORK_RETURN = 0x1015,
	HELPER = 0x1100,
	ODD = 0x1200,	     /* kmovd, which capstone 4 does not know */
	ODD_DATA = 0x1206,   /* A byte of data that starts like a long instruction. */
	ODD_AFTER = 0x1207,  /* nop */
	ODD_LOCKED = 0x1208, /* lock incl */
	SIZELESS = 0x2000,
	SIZELESS_LOOP = 0x42002,
	HUGE_FUNCTION = 0x43000, /* Claims 4 GiB. */
	HUGE_LOOP = 0x63000,
	LIBRARY_BYTES = 0x90000
};

enum { ANNOTATED_PID = 7, LIBRARY_BASE = 0x10000000 };

/* Builds code.s and code.so in the test's folder and returns the latter's path. Skips the test on other machines. */
const char *build_annotated_code(void);

/* Maps it into ANNOTATED_PID at LIBRARY_BASE. */
void map_annotated_code(struct recorder *recorder);

/* A sampled branch event, whose group logs two counters if `with_counters`. `capabilities` may be NULL. */
void add_branch_events(struct recorder *recorder, uint64_t filter, bool with_counters, const char *const *capabilities);

/* Two rounds of the loop: one that calls the helper and one that skips it. The first counter saturates once. */
void add_loop_branches(struct recorder *recorder);

extern const char *const counter_capabilities[];

#endif
