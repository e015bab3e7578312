/* SPDX-License-Identifier: MIT */
#include "base/io.h"

#include "base/compiler.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t read_at(int descriptor, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size && offset <= (uint64_t)INT64_MAX - size) {
		ssize_t got = pread(descriptor, (uint8_t *)buffer + done, size - done, (off_t)(offset + done));

		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

size_t input_read(const struct input *input, void *buffer, size_t size, uint64_t offset)
{
	if (!input->bytes) {
		ssize_t got = read_at(input->descriptor, buffer, size, offset);

		return got < 0 ? 0 : (size_t)got;
	}
	if (offset >= input->size)
		return 0;
	size = (size_t)MIN(size, input->size - offset);
	memcpy(buffer, input->bytes + offset, size);
	return size;
}

int write_all(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(descriptor, (const uint8_t *)bytes + done, size - done);

		if (wrote >= 0)
			done += (size_t)wrote;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int control_file(int descriptor, unsigned long request, uintptr_t argument)
{
	return (int)syscall(SYS_ioctl, descriptor, request, argument);
}

uint64_t monotonic_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}
