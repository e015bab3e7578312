/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXAMPLES_TOP_SCREEN_H
#define PFA_EXAMPLES_TOP_SCREEN_H

#include "top/arguments.h"
#include "top/profile.h"

/* Shows the profile on the open display until the user quits. */
pfa_status screen_run(struct profile *profile, const struct arguments *arguments, pfa_error *error);

#endif
