/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_PPROF_CODE_H
#define PFA_EXPORT_PPROF_CODE_H

#include "export/export.h"
#include "export/pprof_writer.h"
#include "histogram/walk.h"

/*
 * Writes the code that samples refer to: a Location for each site of `order`, with its position plus one for its id,
 * and their Functions and Mappings. Neighbours in that order are alike, and so compress well.
 */
void pprof_write_code(struct pprof_writer *writer, const struct exporter *exporter, struct site_order order);

#endif
