/* SPDX-License-Identifier: MIT */
#include "base/refcount.h"

#include <perfanalysis/common.h>

#if PFA_LEAK_CHECK

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The library's one mutable global, and only in builds that ask for it. */
static struct {
	pthread_mutex_t lock;
	struct refcount *first;
} live = {PTHREAD_MUTEX_INITIALIZER, NULL};

void leak_check_add(struct refcount *refs, const char *type, const void *maker)
{
	*refs = (struct refcount){.count = 1, .type = type, .takers = {maker}};
	pthread_mutex_lock(&live.lock);
	refs->next = live.first;
	if (live.first)
		live.first->previous = refs;
	live.first = refs;
	pthread_mutex_unlock(&live.lock);
}

void leak_check_remove(struct refcount *refs)
{
	pthread_mutex_lock(&live.lock);
	if (refs->previous)
		refs->previous->next = refs->next;
	else
		live.first = refs->next;
	if (refs->next)
		refs->next->previous = refs->previous;
	pthread_mutex_unlock(&live.lock);
}

static void describe(const struct refcount *refs, FILE *report)
{
	fprintf(report, "%s: %zu live, taken at", refs->type, refs->count);
	for (size_t i = 0; i < REMEMBERED_TAKERS && refs->takers[i]; i++) {
		Dl_info code;

		if (dladdr(refs->takers[i], &code))
			fprintf(report, " %s+%#zx", code.dli_fname,
				(size_t)((uintptr_t)refs->takers[i] - (uintptr_t)code.dli_fbase));
	}
	fputc('\n', report);
}

int64_t pfa_leak_report(char *report, size_t capacity)
{
	FILE *out = NULL;
	int64_t total = 0;

	if (report && capacity > 0) {
		memset(report, 0, capacity);
		out = fmemopen(report, capacity - 1, "w");
	}
	pthread_mutex_lock(&live.lock);
	for (const struct refcount *refs = live.first; refs; refs = refs->next) {
		total += (int64_t)refs->count;
		if (out && !ferror(out))
			describe(refs, out);
	}
	pthread_mutex_unlock(&live.lock);
	if (out)
		fclose(out);
	return total;
}

#else

int64_t pfa_leak_report(char *report, size_t capacity)
{
	if (report && capacity > 0)
		report[0] = '\0';
	return PFA_ERROR_UNSUPPORTED;
}

#endif
