/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_TRACING_DATA_H
#define PFA_FORMAT_TRACING_DATA_H

#include "base/cursor.h"
#include "format/environment.h"

/* Names the tracepoints that have no recorded name. What cannot be read leaves them with their numbers. */
pfa_status tracing_data_name_events(pfa_environment *environment, struct cursor data, pfa_error *error);

#endif
