/* SPDX-License-Identifier: MIT */
/*
 * Names addresses of a binary, with inlined calls and lines, without a recording:
 *
 *     addr2line /usr/bin/python3 0x52a1f0 0x52a208
 *     addr2line /usr/bin/python3 <addresses.txt
 *
 * Addresses are hexadecimal, as objdump shows them. Each gives a line for every function, innermost first.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Names come from the binary, so they could hold anything. */
static void print_name(FILE *stream, const char *name)
{
	static char safe[64 * 1024];

	pfa_text_escape(name ? name : "??", 0, safe, sizeof safe);
	fputs(safe, stream);
}

static void complain(const char *message)
{
	fputs("addr2line: ", stderr);
	print_name(stderr, message);
	fputc('\n', stderr);
}

static pfa_status describe(pfa_dso *dso, const char *word, pfa_error *error)
{
	const uint32_t flags = PFA_RESOLVE_ELF_ADDRESSES | PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES;
	char *end;
	size_t count = 0;

	errno = 0;

	uint64_t address = strtoull(word, &end, 16);

	if (!isxdigit((unsigned char)word[0]) || *end || errno) {
		char message[100];

		snprintf(message, sizeof message, "'%.40s' is not a hexadecimal address", word);
		return pfa_error_set(error, PFA_ERROR_ARGUMENT, message);
	}

	pfa_status status = pfa_dso_resolve(dso, &address, 1, flags, &count, error);

	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_dso_frame(dso, i);

		printf("0x%" PRIx64 "\t", address);
		print_name(stdout, frame->symbol ? pfa_symbol_name(frame->symbol) : NULL);
		putchar('\t');
		print_name(stdout, frame->file);
		printf(":%" PRIu32 "%s\n", frame->line, frame->flags & PFA_FRAME_INLINED ? "\t(inlined)" : "");
	}
	return status;
}

int main(int argc, char **argv)
{
	bool wants_help = argc > 1 && strcmp(argv[1], "--help") == 0;

	if (argc < 2 || argv[1][0] == '-') {
		fputs("usage: addr2line BINARY [ADDRESS...]\n"
		      "Without addresses, it reads them from standard input.\n",
		      wants_help ? stdout : stderr);
		return wants_help ? 0 : 2;
	}

	pfa_context_options options = {.size = sizeof options, .flags = PFA_CONTEXT_SPLIT_DWARF};
	pfa_error error = {.size = sizeof error};
	pfa_context *context = NULL;
	pfa_dso *dso = NULL;
	pfa_status status = pfa_context_new(&options, &context, &error);
	char word[64];

	if (status == PFA_OK)
		status = pfa_dso_open(context, argv[1], NULL, 0, &dso, &error);
	for (int i = 2; status == PFA_OK && i < argc; i++)
		status = describe(dso, argv[i], &error);
	while (status == PFA_OK && argc == 2 && scanf("%63s", word) == 1)
		status = describe(dso, word, &error);
	if (status == PFA_OK && (fflush(stdout) != 0 || ferror(stdout)))
		status = pfa_error_set(&error, PFA_ERROR_IO, "cannot write to standard output");
	for (size_t i = 0; i < pfa_context_warning_count(context); i++)
		complain(pfa_context_warning(context, i)->message);
	if (status != PFA_OK)
		complain(error.message);
	pfa_dso_put(dso);
	pfa_context_put(context);
	return status == PFA_OK ? 0 : status == PFA_ERROR_ARGUMENT ? 2 : 1;
}
