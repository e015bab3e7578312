/* SPDX-License-Identifier: MIT */
#include "symtab/demangle.h"

#include "config.h"

#if PFA_HAVE_DEMANGLE

#include "base/text.h"
#include "symtab/cxx_name.h"
#include "symtab/rust_name.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum { LONGEST_INPUT = 4096, LONGEST_OUTPUT = 16384 };

struct output {
	char *text;
	size_t length;
	bool full;
	void *tree; /* Of a C++ name, to free(). */
	jmp_buf escape;
};

static bool is_ascii(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] & 0x80)
			return false;
	}
	return true;
}

/*
 * Back references let a short name expand exponentially, and only a jump stops the demangler. It holds memory of its
 * own only while it prints an identifier decoded from Punycode, which is never ASCII.
 */
static void collect(const char *piece, size_t length, void *user)
{
	struct output *output = user;

	/* An empty Rust identifier arrives as a null pointer. */
	if (length == 0)
		return;
	output->full |= length >= LONGEST_OUTPUT - output->length;
	if (!output->full) {
		memcpy(output->text + output->length, piece, length);
		output->length += length;
	} else if (is_ascii(piece, length)) {
		longjmp(output->escape, 1);
	}
}

static bool run_demanglers(pfa_context *context, char *name, bool with_parameters, struct output *output)
{
	if (setjmp(output->escape) != 0)
		return false;
	if (name[1] == 'R')
		return rust_name_is_within_limits(name) && rust_demangle_callback(name, 0, collect, output);
	/* Rust's older names are valid C++ names too. */
	if (rust_demangle_callback(name, 0, collect, output))
		return true;
	output->length = 0;
	return cxx_name_demangle(context, name, with_parameters, collect, output, &output->tree);
}

static char *demangle_as(pfa_context *context, const char *name, bool with_parameters)
{
	if (!starts_with(name, "_Z") && !starts_with(name, "_R") && !starts_with(name, "_GLOBAL_"))
		return NULL;

	/* A symbol version or "@plt" is no part of the mangled name. */
	const char *suffix = strchrnul(name, '@');
	const size_t length = MIN((size_t)(suffix - name), LONGEST_INPUT), suffix_size = strlen(suffix) + 1;
	struct output output = {.text = allocate_uninitialised(context, LONGEST_OUTPUT + LONGEST_INPUT + 1)};

	if (!output.text)
		return NULL;

	char *input = memcpy(output.text + LONGEST_OUTPUT, name, length);

	input[length] = '\0';

	const bool printed = run_demanglers(context, input, with_parameters, &output);

	free(output.tree);
	if (!printed || output.full || output.length == 0 || suffix_size > LONGEST_OUTPUT - output.length) {
		free(output.text);
		return NULL;
	}
	memcpy(output.text + output.length, suffix, suffix_size);
	return output.text;
}

#else

static char *demangle_as(pfa_context *context, const char *name, bool with_parameters)
{
	(void)context;
	(void)name;
	(void)with_parameters;
	return NULL;
}

#endif

char *demangle(pfa_context *context, const char *name)
{
	return demangle_as(context, name, false);
}

char *demangle_signature(pfa_context *context, const char *name)
{
	char *signature = demangle_as(context, name, true);

	return signature ? signature : demangle(context, name);
}
