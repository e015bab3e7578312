/* SPDX-License-Identifier: MIT */
#include "base/text.h"

#include "base/context.h"

#include <errno.h>
#include <string.h>

struct span {
	const char *chars;
	size_t length;
};

static bool text_is(const void *item, const void *key)
{
	const struct text *text = item;
	const struct span *span = key;

	return text->length == span->length && memcmp(text->chars, span->chars, span->length) == 0;
}

struct text *text_intern(pfa_context *context, const char *chars, size_t length)
{
	uint64_t hash = hash_bytes(chars, length);
	struct text *text = table_find(&context->texts, hash, text_is, &(struct span){chars, length});

	if (text)
		return text_get(text);
	text = allocate(context, sizeof *text + length + 1);
	if (!text || !table_insert(context, &context->texts, hash, text)) {
		free(text);
		return NULL;
	}
	refcount_init(&text->refs, "text");
	text->context = context;
	text->hash = hash;
	text->length = length;
	memcpy(text->chars, chars, length);
	return text;
}

struct text *text_get(struct text *text)
{
	if (text)
		refcount_take(&text->refs);
	return text;
}

void text_put(struct text *text)
{
	if (!text || !refcount_drop(&text->refs))
		return;
	table_remove(&text->context->texts, text->hash, text);
	free(text);
}

int compare_names(const char *left, const char *right)
{
	if (left == right)
		return 0;
	return left && right ? strcmp(left, right) : !left - !right;
}

bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool parse_decimal(const char *text, uint64_t *value)
{
	char *end;

	if (!text || *text < '0' || *text > '9')
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return errno == 0 && *end == '\0';
}
