/* SPDX-License-Identifier: MIT */
#ifndef PFA_STACK_STACK_H
#define PFA_STACK_STACK_H

#include "stack/stack_table.h"

/*
 * Interns `raw` and leaves it in `*lent`, the reference that a session, stitcher or unwinder lends from and puts
 * when it goes. The handle is reused unless a caller has kept it. False if memory ran out.
 */
bool stack_lend(struct stack_table *table, const struct raw_stack *raw, pfa_stack **lent);

#endif
