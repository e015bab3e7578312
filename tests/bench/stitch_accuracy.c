/* SPDX-License-Identifier: MIT */
/*
 * Follows a real program through simulated LBR rings, and scores the stitcher and perf's rule against the true
 * stacks: the share of the lost frames that come back right, and the share of the samples that get a false stack.
 */
#include "traced_program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_RING = 32, PERF_TAIL = 4096, SAMPLERS_PER_SETUP = 8, ENTRY_WORDS = 3 };

struct score {
	uint64_t recovered, false_stacks;
};

/* What `perf report --stitch-lbr` remembers. Entries are innermost first, and the tail is outermost first. */
struct perf_state {
	uint64_t entries[DEEPEST_RING * ENTRY_WORDS], tail[PERF_TAIL];
	int count, index, tail_count;
};

/* Each sampler is a separate recording of the same run, with other gaps between its samples. */
struct sampler {
	uint64_t due;
	pfa_stitcher *stitcher;
	struct perf_state perf;
};

struct setup {
	uint32_t depth;
	uint64_t period;
	size_t lost; /* The calls that the ring has overwritten, as of now. */
	uint64_t due, samples, lost_frames;
	struct score ours, perf;
	struct sampler samplers[SAMPLERS_PER_SETUP];
};

static struct traced_program program;
static struct setup setups[6];

static void perf_feed(struct perf_state *state, const pfa_ring_sample *ring)
{
	int depth = (int)ring->ring_depth, count = (int)ring->entry_count;
	int unwrapped = (int)ring->ring_index - count + 1, slot = (unwrapped + depth) % depth;
	int position = (state->index - slot + depth) % depth;
	bool overlooked = unwrapped < 0 ? state->index == slot : state->index < slot;

	if (count && !overlooked && position < state->count &&
	    memcmp(&state->entries[position * ENTRY_WORDS], &ring->entries[(count - 1) * ENTRY_WORDS],
		   ENTRY_WORDS * sizeof(uint64_t)) == 0) {
		for (int i = state->count - 1; i > position && state->tail_count < PERF_TAIL; i--)
			state->tail[state->tail_count++] = state->entries[i * ENTRY_WORDS];
	} else {
		state->tail_count = 0;
	}
	memcpy(state->entries, ring->entries, sizeof state->entries);
	state->count = count;
	state->index = (int)ring->ring_index;
}

static void judge(struct score *score, size_t lost, const uint64_t *tail, size_t count)
{
	bool right = count <= lost;

	for (size_t i = 0; right && i < count; i++)
		right = tail[i] == program.calls[lost - count + i].from;
	score->recovered += right ? count : 0;
	score->false_stacks += !right;
}

static void take_sample(struct setup *setup, struct sampler *sampler)
{
	static uint64_t tail[DEEPEST_TRACED_STACK];
	uint64_t entries[DEEPEST_RING * ENTRY_WORDS] = {0};
	pfa_ring_sample ring = {
		.size = sizeof ring,
		.ip = program.ip,
		.ring_index = program.depth % setup->depth,
		.entries = entries,
		.entry_count = (uint32_t)(program.depth - setup->lost),
		.ring_depth = setup->depth,
	};
	pfa_error error = {.size = sizeof error};
	pfa_stack *stack;
	size_t frame_count, tail_count = 0;

	for (size_t i = 0; i < ring.entry_count; i++) {
		entries[i * ENTRY_WORDS] = program.calls[program.depth - 1 - i].from;
		entries[i * ENTRY_WORDS + 1] = program.calls[program.depth - 1 - i].to;
	}
	if ((!sampler->stitcher && pfa_stitcher_new(program.context, NULL, &sampler->stitcher, &error) != PFA_OK) ||
	    pfa_stitcher_stitch(sampler->stitcher, program.maps, &ring, &stack, &error) != PFA_OK ||
	    pfa_stack_resolve(stack, 0, &frame_count, &error) != PFA_OK) {
		fprintf(stderr, "%s\n", error.message);
		traced_program_stop(&program);
		exit(1);
	}
	while (pfa_stack_frame(stack, --frame_count)->flags & PFA_FRAME_STITCHED)
		tail[tail_count++] = pfa_stack_frame(stack, frame_count)->address;
	judge(&setup->ours, setup->lost, tail, tail_count);
	perf_feed(&sampler->perf, &ring);
	judge(&setup->perf, setup->lost, sampler->perf.tail, (size_t)sampler->perf.tail_count);
	setup->samples++;
	setup->lost_frames += setup->lost;
}

static void step(struct setup *setup, uint64_t now)
{
	if (setup->lost > program.depth)
		setup->lost = program.depth;
	if (setup->lost + setup->depth < program.depth)
		setup->lost = program.depth - setup->depth;
	if (now < setup->due)
		return;
	setup->due = UINT64_MAX;
	for (struct sampler *sampler = setup->samplers; sampler < setup->samplers + SAMPLERS_PER_SETUP; sampler++) {
		if (sampler->due == now) {
			take_sample(setup, sampler);
			sampler->due += setup->period * 3 / 4 + (uint64_t)random() % (setup->period / 2);
		}
		if (sampler->due < setup->due)
			setup->due = sampler->due;
	}
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void finish(struct setup *setup)
{
	printf("%5" PRIu32 " %7" PRIu64 " %8" PRIu64 " %9.1f%% %6.2f%% %14.1f%% %10.2f%%\n", setup->depth,
	       setup->period, setup->samples, percent(setup->ours.recovered, setup->lost_frames),
	       percent(setup->ours.false_stacks, setup->samples), percent(setup->perf.recovered, setup->lost_frames),
	       percent(setup->perf.false_stacks, setup->samples));
	for (size_t i = 0; i < SAMPLERS_PER_SETUP; i++)
		pfa_stitcher_put(setup->samplers[i].stitcher);
}

int main(int argc, char **argv)
{
	static const uint64_t periods[] = {1000, 10000, 100000};
	const size_t setup_count = sizeof setups / sizeof *setups;
	uint64_t limit = argc > 2 ? strtoull(argv[1], NULL, 10) * 1000000 : 0, now = 0;

	if (!limit) {
		fputs("usage: stitch-accuracy MILLIONS_OF_INSTRUCTIONS COMMAND...\n", stderr);
		return 2;
	}
	if (!traced_program_start(&program, argv + 2)) {
		perror("cannot start valgrind");
		return 1;
	}
	for (size_t i = 0; i < setup_count; i++) {
		setups[i].depth = i < 3 ? DEEPEST_RING : DEEPEST_RING / 2;
		setups[i].period = periods[i % 3];
	}
	for (; now < limit && traced_program_step(&program); now++)
		for (size_t i = 0; i < setup_count; i++)
			step(&setups[i], now);
	printf("%" PRIu64 " instructions\nslots  period  samples  recovered   false  perf recovered  perf false\n",
	       now);
	for (size_t i = 0; i < setup_count; i++)
		finish(&setups[i]);
	traced_program_stop(&program);
	return now == 0;
}
