/* SPDX-License-Identifier: MIT */
#include "counts/stack_queue.h"

#include "base/workers.h"

/*
 * The size of a load is its frames plus its stacks. It has to be worth waking a worker for, and grows further while
 * the load before is not done.
 */
enum { SMALLEST_LOAD = 32768, LARGEST_LOAD = 4 * SMALLEST_LOAD };

struct queued_stack {
	struct row *row;
	struct weight weight;
	size_t length;
};

/* Stacks that are handed over together. They are packed, as every byte has to travel to another core. */
struct load {
	ARRAY(struct queued_stack) stacks;
	ARRAY(struct place *) places;
	ARRAY(uint8_t) flags; /* One for each place, so `places.count` serves for both. */
};

_Static_assert((PFA_FRAME_RETURN_ADDRESS | PFA_FRAME_STITCHED | PFA_FRAME_KERNEL) <= UINT8_MAX,
	       "a load has a byte for the flags of a frame");

struct stack_queue {
	/* A worker has these while the job is submitted. */
	struct job job;
	struct stack_store store; /* Moved here, so that the threads do not write to one cache line. */
	pfa_context stand_in;	  /* For the allocation functions, which set its `exhausted`. */
	struct load handed_over;
	ARRAY(struct raw_frame) frames;
	struct batch batch;

	struct load filling;
	struct stack_store *home;
	struct row_set *rows;
};

/* Turns the stacks from `first` on back into a batch. False if memory ran out. */
static bool unpack_batch(struct stack_queue *queue, size_t first, size_t first_frame)
{
	const struct load *load = &queue->handed_over;
	struct batch *batch = &queue->batch;

	batch->count = MIN(load->stacks.count - first, LARGEST_BATCH);
	for (size_t i = 0; i < batch->count; i++) {
		const struct queued_stack *stack = &load->stacks.items[first + i];

		batch->samples[i] = (struct batched_sample){.row = stack->row, .weight = stack->weight};
		batch->bounds[i + 1] = batch->bounds[i] + stack->length;
	}

	const size_t frame_count = batch->bounds[batch->count];

	if (!array_reserve(&queue->stand_in, &queue->frames, frame_count + 1))
		return false;
	for (size_t i = 0; i < frame_count; i++)
		queue->frames.items[i] = (struct raw_frame){.place = load->places.items[first_frame + i],
							    .flags = load->flags.items[first_frame + i]};
	return true;
}

static void add_load(struct job *job)
{
	struct stack_queue *queue = (struct stack_queue *)job;
	struct load *load = &queue->handed_over;
	const struct batch *batch = &queue->batch;

	for (size_t first = 0, first_frame = 0; first < load->stacks.count && unpack_batch(queue, first, first_frame);
	     first += batch->count, first_frame += batch->bounds[batch->count])
		stack_store_add_batch(&queue->stand_in, &queue->store, batch, queue->frames.items);
	load->stacks.count = load->places.count = 0;
}

struct stack_queue *stack_queue_start(struct stack_store *store, struct row_set *rows)
{
	struct stack_queue *queue = allocate(NULL, sizeof *queue);

	if (!queue)
		return NULL;
	queue->job.run = add_load;
	queue->store = *store;
	*store = (struct stack_store){0};
	queue->home = store;
	queue->rows = rows;
	return queue;
}

/* Waits until the last load is in the store, and makes the one that was being filled the next. */
static void turn_over(struct stack_queue *queue)
{
	pfa_context *context = queue->rows->context;

	job_finish(context, &queue->job);
	context->exhausted |= queue->stand_in.exhausted;
	stack_store_hold_objects(&queue->store, queue->rows);

	const struct load emptied = queue->handed_over;

	queue->handed_over = queue->filling;
	queue->filling = emptied;
}

void stack_queue_add(struct stack_queue *queue, const struct batch *batch, const struct raw_frame *frames)
{
	pfa_context *context = queue->rows->context;
	struct load *load = &queue->filling;
	const size_t count = batch->count, frame_count = batch->bounds[count], end = load->places.count + frame_count;

	if (count == 0 || !array_reserve(context, &load->stacks, load->stacks.count + count) ||
	    !array_reserve(context, &load->places, end + 1) || !array_reserve(context, &load->flags, end + 1))
		return;

	struct queued_stack *stacks = load->stacks.items + load->stacks.count;
	struct place **places = load->places.items + load->places.count;
	uint8_t *flags = load->flags.items + load->places.count;

	for (size_t i = 0; i < count; i++)
		stacks[i] = (struct queued_stack){batch->samples[i].row, batch->samples[i].weight,
						  batch->bounds[i + 1] - batch->bounds[i]};
#pragma GCC unroll 4
	for (size_t i = 0; i < frame_count; i++) {
		places[i] = frames[i].place;
		flags[i] = (uint8_t)frames[i].flags;
	}
	load->stacks.count += count;
	load->places.count = end;

	const size_t size = end + load->stacks.count;

	if (size < SMALLEST_LOAD || (size < LARGEST_LOAD && job_is_pending(&queue->job)))
		return;
	turn_over(queue);
	job_submit_first(context, &queue->job);
}

static void load_exit(struct load *load)
{
	free(load->stacks.items);
	free(load->places.items);
	free(load->flags.items);
}

void stack_queue_finish(struct stack_queue *queue)
{
	if (!queue)
		return;
	/* One turn for each of the two loads. */
	turn_over(queue);
	turn_over(queue);
	*queue->home = queue->store;
	load_exit(&queue->filling);
	load_exit(&queue->handed_over);
	free(queue->frames.items);
	free(queue);
}
