/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_BUILD_ID_H
#define PFA_BASE_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	LONGEST_BUILD_ID = 64,
	RECORDED_BUILD_ID_SIZE = 20, /* The room that perf.data has for one. */
	BUILD_ID_TEXT_SIZE = 2 * LONGEST_BUILD_ID + 1
};

struct build_id {
	uint8_t size; /* 0 if there is none. */
	uint8_t bytes[LONGEST_BUILD_ID];
};

/* Keeps the first LONGEST_BUILD_ID bytes. An id of only zeros is none. */
struct build_id build_id_from(const uint8_t *bytes, size_t size);
/* Allows for recordings, which cut a long id to 20 bytes and can pad a short one. False if either is none. */
bool build_id_matches(const struct build_id *left, const struct build_id *right);
/* Lower-case hexadecimal. Returns `text`. */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

#endif
