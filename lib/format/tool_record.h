/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_TOOL_RECORD_H
#define PFA_FORMAT_TOOL_RECORD_H

#include "format/record.h"

/* Learns what one of the recorder's own records says of the events or the machine, as a pipe's header does. */
pfa_status tool_record_apply(pfa_environment *environment, const struct record *record, pfa_error *error);

/* The number of bytes that follow a record without being counted in its size. */
uint64_t tool_record_payload_size(const pfa_environment *environment, const struct record *record);

#endif
