/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_SIZED_H
#define PFA_BASE_SIZED_H

#include <perfanalysis/common.h>

/*
 * Copies a caller's struct that starts with its 64-bit size into the library's own, which may be longer or shorter.
 * NULL and absent fields become zeros. Bytes past the known fields must be zero.
 */
pfa_status read_sized(void *ours, size_t our_size, const void *theirs, const char *type, pfa_error *error);

/* Refuses flags that this release does not know. */
pfa_status check_flags(uint64_t flags, uint64_t known, const char *what, pfa_error *error);

#endif
