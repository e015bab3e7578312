/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_COMMON_OPTIONS_H
#define PFA_EXAMPLES_COMMON_OPTIONS_H

#include "common/refusal.h"

#include <argp.h>
#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>
#include <stdio.h>

enum exit_status { EXIT_DONE = 0, EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2, EXIT_REGRESSION = 3 };

enum format {
	FORMAT_TEXT = 1 << 0,
	FORMAT_JSON = 1 << 1,
	FORMAT_FOLDED = 1 << 2,
	FORMAT_SVG = 1 << 3,
	FORMAT_PPROF = 1 << 4,
	FORMAT_FIREFOX = 1 << 5
};

/* The groups of shared options that a program can take, besides those for output, filters and finding names. */
enum option_group {
	OPTIONS_INPUT = 1 << 0,	      /* -i, once */
	OPTIONS_MANY_INPUTS = 1 << 1, /* -i, several times */
	OPTIONS_STACKS = 1 << 2,      /* --inline, --max-stack, --stitch-lbr, --join-stacks */
	OPTIONS_COLOURS = 1 << 3,     /* --color */
	OPTIONS_HEADER = 1 << 4	      /* --header, --header-only, -I */
};

enum colours { COLOURS_AUTO, COLOURS_ALWAYS, COLOURS_NEVER };

/* A part of the time from the first sample to the last, in percent. */
struct time_share {
	double start, end;
};

/* The keys of shared options without a letter start here, above those of any program. */
enum { FIRST_SHARED_KEY = 0x1000 };

struct options {
	/* Set by the program before parsing. */
	unsigned groups;		/* option_group bits */
	unsigned formats;		/* format bits */
	const struct refusal *refusals; /* Or NULL. */

	const char **inputs;
	size_t input_count;
	const char *output; /* NULL for standard output. */
	enum format format;
	size_t jobs; /* Threads in all, so at least 1. */
	bool inlines, is_quiet;
	bool shows_header, shows_header_only;
	uint32_t header_flags; /* For pfa_environment_export(). */
	enum colours colours;
	bool has_colours, pages;	/* As the options, the output and the environment together decide. */
	pfa_filter *filter;		/* NULL if nothing is filtered. */
	struct time_share *time_shares; /* input_open() adds them to the filter. */
	size_t time_share_count;
	char **list_files; /* Those that filters named with file://. */
	size_t list_file_count;
	pfa_context_options context;
	pfa_session_options session;
	const char **debug_paths;
	size_t debug_path_count;
};

/*
 * Parses a command line, in order, or exits with EXIT_BAD_USAGE. `program` has the program's own options, and its
 * parser gets `own` as its input. `options` must not move afterwards.
 */
void options_parse(struct options *options, const struct argp *program, void *own, int argc, char **argv);
void options_exit(struct options *options);

/* For parsers: these end the program with a usage message if the text is no such number. */
uint64_t parse_count(const struct argp_state *state, const char *text, uint64_t least, uint64_t most);
double parse_real(const struct argp_state *state, const char *text, double least, double most);
/* The position of `text` in a list such as "a, b". */
size_t parse_word(const struct argp_state *state, const char *option, const char *text, const char *words);
/* As perf does, takes the next word for an optional argument unless that word is an option. */
char *argument_or_next_word(struct argp_state *state, char *argument);

/*
 * Opens the program's one output, or returns NULL after a message. A regular file keeps its old contents until
 * output_keep(), or until output_close() with a status that is no failure.
 */
FILE *output_open(const struct options *options);
/* Flushes the output and makes it the file's contents now, for a program that goes on adding to it. */
bool output_keep(FILE *out);
/* Says that the output is incomplete although its stream has no error, as after a failed write to its descriptor. */
void output_spoil(void);
/* Returns `status`, or EXIT_BAD_INPUT after a message if anything could not be written. */
enum exit_status output_close(const struct options *options, FILE *out, enum exit_status status);

#endif
