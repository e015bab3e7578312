/* SPDX-License-Identifier: MIT */
/* A symbol's name, which ends at the first zero byte. */
#include "fuzz/fuzz.h"
#include "symtab/demangle.h"

#include <string.h>

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	char *name = strndup((const char *)bytes, size);

	(void)specimen;
	if (!name)
		abort();

	char *plain = demangle(NULL, name), *signature = demangle_signature(NULL, name);

	/* A name never comes back empty, and asking for its parameters never loses it. */
	if ((plain && (!*plain || !signature)) || (signature && !*signature))
		abort();
	free(signature);
	free(plain);
	free(name);
}
