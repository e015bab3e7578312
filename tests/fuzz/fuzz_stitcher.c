/* SPDX-License-Identifier: MIT */
/* Samples of an LBR ring, each as four bytes (command and thread, depth, index, count) and a byte for each call. */
#include "fuzz/fuzz.h"

enum { MOST_ENTRIES = 40, FORGET = 0xfe, RESET = 0xff };

static uint64_t address_of(uint8_t byte)
{
	return SPECIMEN_BASE + 0x290 + 2 * (uint64_t)byte;
}

/* However much is stitched on, the sampled address and the ring come first, unmarked. */
static void check_stack(pfa_stack *stack, const pfa_ring_sample *sample)
{
	size_t count;

	if (pfa_stack_resolve(stack, 0, &count, NULL) != PFA_OK || count <= sample->entry_count)
		abort();
	for (size_t i = 1; i < count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, i);
		bool stitched = frame->flags & PFA_FRAME_STITCHED;

		if (stitched != (i > sample->entry_count) ||
		    (!stitched && frame->address != sample->entries[WORDS_PER_BRANCH * (i - 1)]))
			abort();
	}
}

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	const pfa_stitcher_options options = {sizeof options, size % 2 ? 5 : 0};
	struct cursor input = cursor_over(bytes, size, false);
	uint64_t entries[MOST_ENTRIES][WORDS_PER_BRANCH] = {{0}};
	pfa_context *context;
	pfa_maps *maps = map_specimen(specimen, &context);
	pfa_stack *stack, *kept = NULL;
	pfa_stitcher *stitcher;

	if (pfa_stitcher_new(context, &options, &stitcher, NULL) != PFA_OK)
		abort();
	for (const uint8_t *head, *calls;
	     (head = cursor_bytes(&input, 4)) && (calls = cursor_bytes(&input, head[3] % MOST_ENTRIES));) {
		const pfa_ring_sample sample = {sizeof sample,
						head[0] & 1,
						head[0] >> 1 & 1,
						address_of(head[0]),
						head[2] == 0xff ? UINT64_MAX : head[2],
						entries[0],
						head[3] % MOST_ENTRIES,
						head[1]};

		for (size_t i = 0; i < sample.entry_count; i++) {
			entries[i][0] = address_of(calls[i]);
			entries[i][1] = address_of(i > 0 ? calls[i - 1] : head[0]) & ~UINT64_C(0x3f);
		}
		if (head[0] == FORGET)
			pfa_stitcher_forget(stitcher, head[1] & 1);
		if (head[0] == RESET)
			pfa_stitcher_reset(stitcher);
		if (pfa_stitcher_stitch(stitcher, maps, &sample, &stack, NULL) != PFA_OK)
			abort();
		check_stack(stack, &sample);
		if (!kept)
			kept = pfa_stack_get(stack);
	}
	pfa_stitcher_put(stitcher);
	pfa_maps_put(maps);
	pfa_context_put(context);
	pfa_stack_put(kept);
}
