/* SPDX-License-Identifier: MIT */
#include "source/live/system/machine.h"

#include "base/io.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(const struct perf_event_attr *attr, int32_t tid, int32_t cpu, int group, uint32_t flags)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, group, (unsigned long)(flags | PERF_FLAG_FD_CLOEXEC));
}

static int control_event(int descriptor, unsigned long request, unsigned long argument)
{
	return control_file(descriptor, request, argument);
}

static int identify_event(int descriptor, uint64_t *id)
{
	return control_file(descriptor, PERF_EVENT_IOC_ID, (uintptr_t)id);
}

static struct perf_event_mmap_page *map_ring(int descriptor, size_t size)
{
	/* Writable, or the kernel would overwrite what has not been read. */
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

static void unmap_ring(struct perf_event_mmap_page *ring, size_t size)
{
	munmap(ring, size);
}

static int bpf(int command, union bpf_attr *request)
{
	return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

const struct live_machine this_machine = {
	.sysfs = "/sys",
	.proc = "/proc",
	.open_event = open_event,
	.control_event = control_event,
	.identify_event = identify_event,
	.read_event = read,
	.map_ring = map_ring,
	.unmap_ring = unmap_ring,
	.bpf = bpf,
};
