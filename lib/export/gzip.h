/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_GZIP_H
#define PFA_EXPORT_GZIP_H

#include "export/output.h"

/* Runs `produce` on an output whose bytes reach `destination` gzipped. Without zlib, that output fails. */
void gzip_through(struct output *destination, void (*produce)(struct output *plain, void *user), void *user);

#endif
