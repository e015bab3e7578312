/* SPDX-License-Identifier: MIT */
#ifndef PFA_HISTOGRAM_KEYED_SORT_H
#define PFA_HISTOGRAM_KEYED_SORT_H

#include <stddef.h>
#include <stdint.h>

/* An index into some array, and what to sort it by. */
struct keyed_index {
	uint64_t key;
	uint32_t index;
};

/* A stable sort that compares nothing but the keys, and so reads no other memory. `spare` has room for `count`. */
void sort_by_key(struct keyed_index *items, struct keyed_index *spare, size_t count);

#endif
