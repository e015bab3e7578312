/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_ANNOTATE_CHOICE_H
#define PFA_EXAMPLES_ANNOTATE_CHOICE_H

#include <perfanalysis/perfanalysis.h>
#include <stdbool.h>

/* What the user asked for. Without a name, that is the heaviest symbol. */
struct wish {
	const char *name;
	const char *dso;  /* A path or a short name, or NULL. */
	uint64_t address; /* Within the symbol, or 0. */
	bool has_filter;
};

struct choice {
	pfa_symbol *symbol; /* Lent by the annotation until its next sort. NULL after a message. */
	size_t event;
};

/* Finds the one symbol that is meant, in the first event that has it. Otherwise tells the user the candidates. */
pfa_status choose_symbol(pfa_annotation *annotation, size_t event_count, const struct wish *wish, struct choice *choice,
			 pfa_error *error);

#endif
