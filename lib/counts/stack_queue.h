/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_STACK_QUEUE_H
#define PFA_COUNTS_STACK_QUEUE_H

#include "counts/stack_store.h"

/*
 * Lets a worker add stacks to a store while the context's thread goes on naming samples. Stacks are added in the order
 * that they were queued, so the store ends up the same as without a queue.
 *
 * Until it is finished the store is not to be used, nothing may sweep the session, and none of the host's code may
 * run, as that could fork while the store is half written.
 */
struct stack_queue;

/* NULL if memory ran out, which does not mark the context. */
struct stack_queue *stack_queue_start(struct stack_store *store, struct row_set *rows);

/* Queues what stack_store_add_batch() would add. */
void stack_queue_add(struct stack_queue *queue, const struct batch *batch, const struct raw_frame *frames);

/* Adds all that is queued, and frees the queue. Accepts NULL. */
void stack_queue_finish(struct stack_queue *queue);

#endif
