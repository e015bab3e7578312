/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_IO_H
#define PFA_BASE_IO_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* These go on after EINTR and short transfers. Reads return fewer bytes only at the end, and -1 with errno. */
ssize_t read_at(int descriptor, void *buffer, size_t size, uint64_t offset);
/* 0, or -1 with errno. */
int write_all(int descriptor, const void *bytes, size_t size);
uint64_t monotonic_nanoseconds(void);

#endif
