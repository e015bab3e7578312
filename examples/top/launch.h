/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_TOP_LAUNCH_H
#define PFA_EXAMPLES_TOP_LAUNCH_H

#include "top/arguments.h"

/*
 * Opens the live source. A command is kept from mixing its output into JSON, and with `has_screen` from the
 * terminal: what it writes there goes to `*transcript`, which is otherwise NULL.
 */
pfa_status launch(const struct arguments *arguments, bool has_screen, pfa_source **source, FILE **transcript,
		  pfa_error *error);

/* Ends a command that still runs, shows and closes its transcript, and tells if it failed. */
void conclude_command(pfa_source *source, const char *name, FILE *transcript);

#endif
