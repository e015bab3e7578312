/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_SECTIONS_H
#define PFA_FORMAT_SECTIONS_H

#include "base/cursor.h"
#include "format/environment.h"

/* Applies the kept sections that speak of events to those added since: a pipe can send them in either order. */
pfa_status sections_describe_events(pfa_environment *environment, pfa_error *error);

/* Reads one build-id entry, which is also the body and header of a BUILD_ID record. */
pfa_status sections_read_build_id(pfa_environment *environment, struct cursor *cursor, pfa_error *error);

#endif
