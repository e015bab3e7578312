/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_SCRIPT_PRINTER_H
#define PFA_EXAMPLES_SCRIPT_PRINTER_H

#include "script/arguments.h"
#include "script/perf_text.h"

/* Names each sample as far as the arguments ask, and hands it to the writer of the chosen format. */
struct printer {
	const struct arguments *arguments;
	struct writer writer;
	struct perf_text perf;
	pfa_status (*write_sample)(struct writer *writer, const struct named_sample *named, pfa_error *error);
	bool is_terminal, has_base_time, owes_header;
	uint64_t base_time; /* What --reltime or --deltatime subtracts. */
};

/* `printer` must not move afterwards. */
void printer_init(struct printer *printer, const struct arguments *arguments, const pfa_environment *environment,
		  FILE *out);
/* Returns 0, or the errno of a write that failed. */
int printer_exit(struct printer *printer);

/* Checks -F against the events. Call it before the first sample. */
pfa_status printer_check_fields(struct printer *printer, pfa_error *error);

/* Prints the header if that was asked for, and only at the first call. */
pfa_status print_header(struct printer *printer, pfa_error *error);

enum naming { NAME_NOT_NEEDED, NAME_FOUND, NAME_MISSING };

/* Takes a record that has a record_group. */
void print_record(struct printer *printer, const pfa_record *record);

/* Sets `naming` if it has looked for the name of the sampled address. */
pfa_status print_sample(struct printer *printer, const pfa_sample *sample, enum naming *naming, pfa_error *error);

#endif
