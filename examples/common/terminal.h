/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_COMMON_TERMINAL_H
#define PFA_EXAMPLES_COMMON_TERMINAL_H

#include <perfanalysis/perfanalysis.h>
#include <stdio.h>

/* Escapes a name for the terminal. NULL becomes "[unknown]". The result outlasts the next seven calls. */
const char *safe(const char *name);

/* The columns that escaped text takes up. */
size_t text_width(const char *text);

void print_blanks(FILE *out, size_t count);

/* Writes escaped text in exactly `width` columns, padded with spaces or cut with "...". */
void print_fitted(FILE *out, const char *text, size_t width);

/* Writes "program: message" to standard error, escaped. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a warning, note or hint, unless silence_advice() was called. */
void advise(const char *format, ...) __attribute__((format(printf, 1, 2)));
void silence_advice(void);

/* Writes a context's warnings to standard error. */
void print_warnings(const pfa_context *context);

/* Ends the program if an allocation failed. */
void *must_have(void *memory) __attribute__((returns_nonnull));

#define PLAIN_COLOUR "\033[0m"

/* The escape sequence that starts the colour of a share in percent: red if it is hot, green if warm, else NULL. */
const char *heat_colour(double share);

double percent(uint64_t part, uint64_t whole);

#endif
