/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_IO_H
#define PFA_BASE_IO_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Repeats a system call while it fails with EINTR. musl has no TEMP_FAILURE_RETRY. */
#define RETRY_INTERRUPTED(call)                                                                                        \
	__extension__({                                                                                                \
		long result_;                                                                                          \
		do                                                                                                     \
			result_ = (call);                                                                              \
		while (result_ == -1 && errno == EINTR);                                                               \
		result_;                                                                                               \
	})

/* These go on after EINTR and short transfers. Reads return fewer bytes only at the end, and -1 with errno. */
ssize_t read_at(int descriptor, void *buffer, size_t size, uint64_t offset);
/* 0, or -1 with errno. */
int write_all(int descriptor, const void *bytes, size_t size);
/* ioctl(), whose request is an int in musl and an unsigned long in glibc. */
int control_file(int descriptor, unsigned long request, uintptr_t argument);
uint64_t monotonic_nanoseconds(void);

/* An open file, or its bytes in memory. A zeroed one is closed. */
struct input {
	const uint8_t *bytes; /* NULL if it is read through `descriptor`. */
	uint64_t size;
	int descriptor;
	bool owns_descriptor;
};

/* Returns how many bytes it got. */
size_t input_read(const struct input *input, void *buffer, size_t size, uint64_t offset);

#endif
