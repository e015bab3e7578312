/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_FILE_HEADER_H
#define PFA_FORMAT_FILE_HEADER_H

#include "format/perf_abi.h"

#include <perfanalysis/common.h>
#include <stdbool.h>

enum { PIPE_HEADER_SIZE = 16, FILE_HEADER_SIZE = 104 };

struct file_range {
	uint64_t offset, size;
};

struct file_header {
	bool swapped, is_pipe;
	uint64_t attr_stride;
	struct file_range attrs, data;
	uint64_t features[SECTION_COUNT / 64];
};

/* `bytes` are the first `size` of the input, up to FILE_HEADER_SIZE. Messages start with `name`. */
pfa_status file_header_parse(const uint8_t *bytes, size_t size, const char *name, struct file_header *header,
			     pfa_error *error);

/* True if the first PIPE_HEADER_SIZE bytes promise more header after them. */
bool file_header_continues(const uint8_t *bytes);

static inline bool file_header_has(const struct file_header *header, uint32_t section)
{
	return header->features[section / 64] >> (section % 64) & 1;
}

#endif
