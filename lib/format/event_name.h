/* SPDX-License-Identifier: MIT */
#ifndef PFA_FORMAT_EVENT_NAME_H
#define PFA_FORMAT_EVENT_NAME_H

#include "format/environment.h"

enum { LONGEST_EVENT_NAME = 160 };

/* Spells an event's attr as perf would take it on the command line. Returns `name`. */
const char *event_name(const struct event *event, char name[LONGEST_EVENT_NAME]);

#endif
