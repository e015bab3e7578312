/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_SPECIMEN_H
#define PFA_TESTS_SUPPORT_SPECIMEN_H

#include "support/recording.h"

/* A recording that has some of everything, with the files that give its names. */
struct specimen {
	struct bytes files[PFA_FILE_JIT_DUMP + 1]; /* By pfa_file_kind. */
	pfa_context_options context;		   /* These find those files and no other. */
	pfa_session_options session;
};

#define SPECIMEN_PATH "/specimen.so"
#define SPECIMEN_BASE UINT64_C(0x400000)

/* It must not move afterwards. */
void specimen_init(struct specimen *specimen);
void specimen_exit(struct specimen *specimen);
void specimen_replace_file(struct specimen *specimen, enum pfa_file_kind kind, const uint8_t *bytes, size_t size);

/* Adds its events and records. */
void record_specimen(struct recorder *recorder);

/* Appends a file's contents. Ends the program if it cannot be read. */
void put_file(struct bytes *out, const char *path);

#endif
