/* SPDX-License-Identifier: MIT */
#ifndef PFA_SOURCE_LIVE_DESCRIPTION_H
#define PFA_SOURCE_LIVE_DESCRIPTION_H

#include "source/live/attachment.h"

/* Gives an environment all that a recording's header would. `command` is its command line, or NULL. */
pfa_status describe_attachment(const struct attachment *attachment, const char *command, pfa_environment *environment,
			       pfa_error *error);

#endif
