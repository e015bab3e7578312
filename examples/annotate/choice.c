/* SPDX-License-Identifier: MIT */
#include "annotate/choice.h"

#include "common/terminal.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum { MOST_CANDIDATES = 15 };

/* From the closest match to the loosest. */
enum match { MATCH_EXACT, MATCH_BARE_NAME, MATCH_PART, MATCH_ANY };

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : "";
}

/* Symbols have no parameter list, which a user may type, but can have a version or a suffix such as ".isra.0". */
static bool has_bare_name(const char *name, const char *wanted)
{
	const char *parameters = after_prefix(wanted, name), *suffix = after_prefix(name, wanted);

	if (*parameters == '(')
		return !strstr(parameters, ")::");
	if (*suffix == '@')
		return strcmp(suffix, "@plt") != 0;
	return *after_prefix(suffix, ".isra.") || *after_prefix(suffix, ".constprop.") ||
	       *after_prefix(suffix, ".part.") || *after_prefix(suffix, ".lto_priv.") ||
	       *after_prefix(suffix, ".llvm.");
}

static bool name_matches(const pfa_symbol *symbol, const char *wanted, enum match match)
{
	const char *name = pfa_symbol_name(symbol);

	switch (match) {
	case MATCH_EXACT:
		return strcmp(name, wanted) == 0 || strcmp(pfa_symbol_linkage_name(symbol), wanted) == 0;
	case MATCH_BARE_NAME:
		return has_bare_name(name, wanted);
	case MATCH_PART:
		return strcasestr(name, wanted) != NULL;
	default:
		return true;
	}
}

static bool matches(const pfa_symbol *symbol, const struct wish *wish, enum match match)
{
	const pfa_dso *dso = pfa_symbol_dso(symbol);

	if (match == MATCH_ANY)
		return true;
	if (wish->dso && strcmp(pfa_dso_path(dso), wish->dso) != 0 && strcmp(pfa_dso_name(dso), wish->dso) != 0)
		return false;
	if (wish->address && wish->address - pfa_symbol_address(symbol) >= pfa_symbol_size(symbol))
		return false;
	return !wish->name || name_matches(symbol, wish->name, match);
}

/* Returns their number, and sets `first` to the heaviest. */
static size_t find_matches(const pfa_annotation *annotation, const struct wish *wish, enum match match,
			   pfa_symbol **first)
{
	const pfa_symbol_total *total;
	size_t count = 0;

	for (size_t i = 0; (total = pfa_annotation_symbol(annotation, i)); i++) {
		if (matches(total->symbol, wish, match) && count++ == 0)
			*first = total->symbol;
	}
	return count;
}

static void list_candidates(const pfa_annotation *annotation, const struct wish *wish, enum match match)
{
	const pfa_symbol_total *total;
	size_t count = 0;

	fprintf(stderr, "%9s  %-18s  %s\n", "Samples", "Address", "Symbol");
	for (size_t i = 0; (total = pfa_annotation_symbol(annotation, i)); i++) {
		const char *name = pfa_symbol_name(total->symbol),
			   *linkage_name = pfa_symbol_linkage_name(total->symbol);

		if (!matches(total->symbol, wish, match) || count++ >= MOST_CANDIDATES)
			continue;
		fprintf(stderr, "%9" PRIu64 "  %#-18" PRIx64 "  %s in %s", total->samples,
			pfa_symbol_address(total->symbol), safe(name),
			safe(pfa_dso_path(pfa_symbol_dso(total->symbol))));
		/* Overloads differ only there. */
		if (match < MATCH_PART && strcmp(name, linkage_name) != 0)
			fprintf(stderr, ", linked as %s", safe(linkage_name));
		fputc('\n', stderr);
	}
	if (count > MOST_CANDIDATES)
		fprintf(stderr, "and %zu more\n", count - MOST_CANDIDATES);
}

static void explain(const pfa_annotation *annotation, const struct wish *wish, enum match match)
{
	const char *name = wish->name ? wish->name : "such a symbol";

	if (match == MATCH_ANY && (wish->dso || wish->address))
		complain("found no samples in %s with that %s; the heaviest symbols are:", name,
			 wish->dso ? "--dso" : "--address");
	else if (match == MATCH_ANY)
		complain("found no samples in %s; the heaviest symbols are:", name);
	else if (match == MATCH_PART)
		complain("found no samples in %s; these have similar names:", name);
	else
		complain("%s is ambiguous; choose with --dso, --address or a filter:", name);
	list_candidates(annotation, wish, match);
}

pfa_status choose_symbol(pfa_annotation *annotation, size_t event_count, const struct wish *wish, struct choice *choice,
			 pfa_error *error)
{
	*choice = (struct choice){0};
	for (enum match match = MATCH_EXACT; match <= MATCH_ANY; match++) {
		for (size_t event = 0; event < event_count; event++) {
			pfa_symbol *first = NULL;
			size_t count;
			pfa_status status = pfa_annotation_sort(annotation, event, &count, error);

			if (status != PFA_OK)
				return status;
			count = find_matches(annotation, wish, match, &first);
			if (count == 0)
				continue;
			if (match < MATCH_PART && (count == 1 || !wish->name))
				*choice = (struct choice){first, event};
			else
				explain(annotation, wish, match);
			return PFA_OK;
		}
	}
	complain("found no samples in any named function%s",
		 wish->has_filter ? " that the filters let through"
				  : "; pfa-report --explain tells why names are missing");
	return PFA_OK;
}
