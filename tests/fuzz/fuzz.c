/* SPDX-License-Identifier: MIT */
#include "fuzz/fuzz.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct specimen specimen;
	char report[1000];

	specimen_init(&specimen);
	fuzz_one(&specimen, bytes, size);
	specimen_exit(&specimen);
	if (pfa_leak_report(report, sizeof report) > 0) {
		fputs(report, stderr);
		abort();
	}
	return 0;
}

void analyse_specimen(const struct specimen *specimen)
{
	struct recorder recorder = {0};
	struct findings findings;

	record_specimen(&recorder);

	const struct bytes *file = as_file(&recorder);

	/* A damaged file of names costs names, never the session. */
	if (analyse_memory(file->items, file->count, &specimen->session, &findings, NULL) != PFA_OK)
		abort();
	recorder_exit(&recorder);
}

pfa_maps *map_specimen(const struct specimen *specimen, pfa_context **context)
{
	pfa_maps *maps;
	pfa_dso *dso;

	if (pfa_context_new(&specimen->context, context, NULL) != PFA_OK ||
	    pfa_maps_new(*context, &maps, NULL) != PFA_OK)
		abort();
	if (pfa_dso_open(*context, SPECIMEN_PATH, NULL, 0, &dso, NULL) == PFA_OK)
		pfa_maps_add(maps, SPECIMEN_BASE, SPECIMEN_BASE + 0x2000, 0, dso, NULL);
	pfa_dso_put(dso);
	return maps;
}
