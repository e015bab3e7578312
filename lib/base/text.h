/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_TEXT_H
#define PFA_BASE_TEXT_H

#include "base/refcount.h"

#include <perfanalysis/common.h>

/* An interned string: within a context, equal text means equal pointers. Its holder keeps the context alive. */
struct text {
	struct refcount refs;
	pfa_context *context;
	uint64_t hash;
	size_t length;
	char chars[];
};

/* A new reference, or NULL if memory ran out. */
struct text *text_intern(pfa_context *context, const char *chars, size_t length);

/* These accept NULL. */
struct text *text_get(struct text *text);
void text_put(struct text *text);

static inline const char *text_chars(const struct text *text)
{
	return text ? text->chars : NULL;
}

/* strcmp() with NULL last. */
int compare_names(const char *left, const char *right);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *base_name(const char *path);
/* False unless all of `text` is a decimal number that fits. */
bool parse_decimal(const char *text, uint64_t *value);

#endif
