/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_CONTEXT_H
#define PFA_BASE_CONTEXT_H

#include "base/error.h"
#include "base/refcount.h"
#include "base/table.h"

#include <perfanalysis/context.h>

enum { WARNINGS_PER_KIND = 16, WARNING_KINDS = PFA_WARNING_INCOMPLETE + 1 };

struct pfa_context {
	struct refcount refs;
	pfa_context_options options; /* With defaults filled in, and strings that live in `strings`. */
	struct arena strings;
	uint64_t number; /* No other context of this process has had it. */
	uint64_t last_id;
	size_t open_descriptors; /* Kept between calls; at most options.descriptor_limit. */
	bool exhausted;
	struct workers *workers; /* NULL unless its session asked for some. */
	struct table texts;
	ARRAY(struct warning *) warnings;
};

/* The first of `count` consecutive ids. */
static inline uint64_t context_new_ids(pfa_context *context, uint64_t count)
{
	context->last_id += count;
	return context->last_id - count + 1;
}

static inline uint64_t context_new_id(pfa_context *context)
{
	return context_new_ids(context, 1);
}

/* Ends every public call that may have allocated. Results after a failed allocation could be silently wrong. */
static inline pfa_status context_status(const pfa_context *context, pfa_error *error)
{
	return UNLIKELY(context->exhausted) ? fail_memory(error) : PFA_OK;
}

/* Warns of one thing, such as a file. An equal message, or one too many of its kind, is only counted. */
void context_warn(pfa_context *context, enum pfa_warning_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* Adds to the count of the warning with this `format`, and formats it only the first time. */
void context_count_warning(pfa_context *context, enum pfa_warning_kind kind, uint64_t count, const char *format, ...)
	PRINTF_LIKE(4);

#endif
