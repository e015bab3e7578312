/* SPDX-License-Identifier: MIT */
#include "base/context.h"

#include "base/sized.h"
#include "base/workers.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_DESCRIPTOR_LIMIT = 256, LONGEST_WARNING = 1000 };

struct warning {
	pfa_warning public;
	const char *format;
};

static const char *keep_string(pfa_context *context, const char *text)
{
	return text ? arena_copy_substring(context, &context->strings, text, strlen(text)) : NULL;
}

static void keep_options(pfa_context *context, const pfa_context_options *given)
{
	pfa_context_options *kept = &context->options;
	size_t count = 0;

	kept->flags = given->flags;
	kept->symfs = keep_string(context, given->symfs);
	kept->kallsyms = keep_string(context, given->kallsyms);
	kept->vmlinux = keep_string(context, given->vmlinux);
	kept->build_id_cache = keep_string(context, given->build_id_cache);
	kept->finder = given->finder;
	kept->finder_user = given->finder_user;
	kept->descriptor_limit = given->descriptor_limit ? given->descriptor_limit : DEFAULT_DESCRIPTOR_LIMIT;
	while (given->debug_paths && given->debug_paths[count])
		count++;

	const char **paths = arena_allocate(context, &context->strings, (count + 1) * sizeof *paths);

	for (size_t i = 0; paths && i < count; i++)
		paths[i] = keep_string(context, given->debug_paths[i]);
	kept->debug_paths = paths;
}

static pfa_status check_options(const pfa_context_options *options, pfa_error *error)
{
	const char *const named[] = {options->symfs, options->kallsyms, options->vmlinux};

	if ((options->flags & PFA_CONTEXT_DEBUGINFOD) && !(pfa_features() & PFA_FEATURE_DEBUGINFOD))
		return fail(error, PFA_ERROR_UNSUPPORTED, "this build has no debuginfod support");
	for (size_t i = 0; i < LENGTH_OF(named); i++) {
		if (named[i] && access(named[i], F_OK) != 0)
			return fail_system(error, errno, named[i]);
	}
	return check_flags(options->flags, 2 * PFA_CONTEXT_SIGNATURES - 1, "pfa_context_options", error);
}

static atomic_size_t contexts_made;

pfa_status pfa_context_new(const pfa_context_options *options, pfa_context **context, pfa_error *error)
{
	pfa_context_options given;

	if (!context)
		return fail_null(error);
	*context = NULL;

	pfa_status status = read_sized(&given, sizeof given, options, "pfa_context_options", error);

	if (status == PFA_OK)
		status = check_options(&given, error);
	if (status != PFA_OK)
		return status;

	pfa_context *made = allocate(NULL, sizeof *made);

	if (!made)
		return fail_memory(error);
	refcount_init(&made->refs, "context");
	made->number = atomic_fetch_add(&contexts_made, 1);
	keep_options(made, &given);
	if (made->exhausted) {
		pfa_context_put(made);
		return fail_memory(error);
	}
	made->options.finder_destroy = given.finder_destroy;
	*context = made;
	return PFA_OK;
}

pfa_context *pfa_context_get(pfa_context *context)
{
	if (context)
		refcount_take(&context->refs);
	return context;
}

void pfa_context_put(pfa_context *context)
{
	if (!context || !refcount_drop(&context->refs))
		return;
	if (context->options.finder_destroy)
		context->options.finder_destroy(context->options.finder_user);
	workers_free(context);
	free(context->warnings.items);
	table_exit(&context->texts);
	arena_exit(&context->strings);
	free(context);
}

static void add_warning(pfa_context *context, pfa_warning public, const char *format)
{
	struct warning *warning = arena_allocate(context, &context->strings, sizeof *warning);

	public.message = keep_string(context, public.message);
	if (!warning || !public.message)
		return;
	*warning = (struct warning){public, format};
	(void)array_append(context, &context->warnings, warning);
}

void context_warn(pfa_context *context, enum pfa_warning_kind kind, const char *format, ...)
{
	char message[LONGEST_WARNING];
	size_t same_kind = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < context->warnings.count; i++) {
		pfa_warning *known = &context->warnings.items[i]->public;

		if (known->kind != kind)
			continue;
		if (strcmp(known->message, message) == 0) {
			known->count++;
			return;
		}
		same_kind++;
	}
	if (same_kind < WARNINGS_PER_KIND)
		add_warning(context, (pfa_warning){1, message, kind, 0}, NULL);
	else
		context_count_warning(context, kind, 1, "more warnings of the same kind are not listed");
}

void context_count_warning(pfa_context *context, enum pfa_warning_kind kind, uint64_t count, const char *format, ...)
{
	char message[LONGEST_WARNING];
	va_list arguments;

	for (size_t i = 0; i < context->warnings.count; i++) {
		struct warning *known = context->warnings.items[i];

		if (known->format == format && known->public.kind == kind) {
			known->public.count = saturating_add(known->public.count, count);
			return;
		}
	}
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	add_warning(context, (pfa_warning){count, message, kind, 0}, format);
}

size_t pfa_context_warning_count(const pfa_context *context)
{
	return context ? context->warnings.count : 0;
}

const pfa_warning *pfa_context_warning(const pfa_context *context, size_t index)
{
	return index < pfa_context_warning_count(context) ? &context->warnings.items[index]->public : NULL;
}
