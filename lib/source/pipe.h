/* SPDX-License-Identifier: MIT */
#ifndef PFA_SOURCE_PIPE_H
#define PFA_SOURCE_PIPE_H

#include <perfanalysis/source.h>

/*
 * Opens an input that can only be read in order, and takes over the descriptor. A stream in pipe format becomes
 * `source`. Any other recording needs seeking: it is copied to an unnamed file, whose descriptor is left in `copy`.
 */
pfa_status pipe_open(int descriptor, const char *name, pfa_source **source, int *copy, pfa_error *error);

#endif
