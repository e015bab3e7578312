/* SPDX-License-Identifier: MIT */
#include "format/event_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const hardware[] = {
	"cycles",	 "instructions", "cache-references",	    "cache-misses",	      "branches",
	"branch-misses", "bus-cycles",	 "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
};
static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const cache_results[][2] = {
	{"loads", "load-misses"},
	{"stores", "store-misses"},
	{"prefetches", "prefetch-misses"},
};

/* False for an event that only its numbers describe. */
static bool spell_known(const struct perf_event_attr *attr, char *name, size_t size)
{
	uint64_t config = attr->config;
	uint32_t generic = (uint32_t)config;
	uint32_t cache = generic & 0xff, operation = generic >> 8 & 0xff, result = generic >> 16;

	if (attr->type == PERF_TYPE_HARDWARE && generic < LENGTH_OF(hardware))
		snprintf(name, size, "%s", hardware[generic]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < LENGTH_OF(software))
		snprintf(name, size, "%s", software[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < LENGTH_OF(caches) &&
		 operation < LENGTH_OF(cache_results) && result < 2)
		snprintf(name, size, "%s-%s", caches[cache], cache_results[operation][result]);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name, size, "r%" PRIx64, config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		snprintf(name, size, "tracepoint-%" PRIu64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(name, size, "mem:%#" PRIx64, (uint64_t)attr->bp_addr);
	else
		return false;
	return true;
}

static void spell_modifiers(const struct perf_event_attr *attr, char *modifiers)
{
	if (attr->exclude_user || attr->exclude_kernel) {
		if (!attr->exclude_kernel)
			*modifiers++ = 'k';
		if (!attr->exclude_user)
			*modifiers++ = 'u';
	}
	memset(modifiers, 'p', attr->precise_ip);
	modifiers[attr->precise_ip] = '\0';
}

const char *event_name(const struct event *event, char name[LONGEST_EVENT_NAME])
{
	const struct perf_event_attr *attr = event->attr;
	const pfa_pmu *pmu = event->public.pmu;
	bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	char plain[64], modifiers[8];
	bool known = spell_known(attr, plain, sizeof plain);

	spell_modifiers(attr, modifiers);
	if (!known)
		snprintf(plain, sizeof plain, "config=%#" PRIx64, (uint64_t)attr->config);
	if (known && !(generic && attr->config >> 32 && pmu))
		snprintf(name, LONGEST_EVENT_NAME, "%s%s%s", plain, *modifiers ? ":" : "", modifiers);
	else if (pmu)
		snprintf(name, LONGEST_EVENT_NAME, "%.64s/%s/%s", pmu->name, plain, modifiers);
	else
		snprintf(name, LONGEST_EVENT_NAME, "type-%" PRIu32 "/%s/%s", attr->type, plain, modifiers);
	return name;
}
