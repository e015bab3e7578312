/* SPDX-License-Identifier: MIT */
#include "format/sample_layout.h"

/* Ways in which a branch stack can differ from what the attr promises. */
enum branch_variant {
	AS_DESCRIBED = 0,
	WITHOUT_INDEX = 1,  /* A driver that supplies no stack leaves out the ring index too. */
	OTHER_COUNTERS = 2, /* Counters follow from the event's group, which a killed recording does not tell. */
	VARIANT_COUNT = 3
};

struct decoder {
	struct cursor cursor;
	struct record_scratch *scratch; /* Set if the cursor is in it. */
	struct decoded_sample *sample;
	const struct perf_event_attr *attr;
};

void sample_layout_switch(struct decoded_sample *sample, const struct event *event)
{
	*sample = (struct decoded_sample){
		.public = {.period = event->attr->sample_period,
			   .branch_index = UINT64_MAX,
			   .event = &event->public,
			   .pid = -1,
			   .tid = -1,
			   .cpu = -1},
		.layout = event,
	};
}

/* `count` items of `width` words each, made native in place. */
ALWAYS_INLINE const uint64_t *read_words(struct decoder *decoder, uint64_t count, size_t width)
{
	decoder->cursor.overrun |= (uintptr_t)decoder->cursor.next % sizeof(uint64_t) != 0;

	const uint64_t *words = (const void *)cursor_array(&decoder->cursor, count, width * sizeof *words);

	if (UNLIKELY(words && decoder->cursor.swapped)) {
		uint64_t *native = decoder->scratch->words + (words - decoder->scratch->words);

		for (size_t i = 0; i < count * width; i++)
			native[i] = __builtin_bswap64(native[i]);
	}
	return words;
}

static void read_values(struct decoder *decoder)
{
	struct decoded_sample *sample = decoder->sample;
	const uint64_t format = decoder->attr->read_format;
	const bool group = format & PERF_FORMAT_GROUP, enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED,
		   running = format & PERF_FORMAT_TOTAL_TIME_RUNNING, id = format & PERF_FORMAT_ID,
		   lost = format & PERF_FORMAT_LOST;
	const size_t times = (size_t)enabled + running, stride = (size_t)1 + id + lost;
	/* A group has its size, the times, then its values. A single event has the times after its value. */
	const uint64_t *head = read_words(decoder, 1, group ? 1 + times : stride + times);
	const uint64_t *values = head && group ? read_words(decoder, head[0], stride) : head;

	if (!values)
		return;

	size_t count = group ? (size_t)head[0] : 1;

	sample->public.time_enabled = enabled ? head[1] : 0;
	sample->public.time_running = running ? head[times] : 0;
	sample->public.counter_value = count > 0 ? values[0] : 0;
	sample->values.words = id ? values : NULL;
	sample->values.count = count;
	sample->values.stride = stride;
	sample->values.id_index = group ? 1 : 1 + times;
}

static void read_branches(struct decoder *decoder, enum branch_variant variant)
{
	struct decoded_sample *sample = decoder->sample;
	uint64_t count = cursor_u64(&decoder->cursor);
	bool has_index = (decoder->attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) &&
			 !(variant == WITHOUT_INDEX && count == 0);
	bool has_counters = (sample->layout->public.branch_counter_count > 0) != (variant == OTHER_COUNTERS);

	sample->public.branch_index = has_index ? cursor_u64(&decoder->cursor) : UINT64_MAX;
	sample->branches = read_words(decoder, count, WORDS_PER_BRANCH);
	sample->branch_counters = has_counters ? read_words(decoder, count, 1) : NULL;
	sample->public.branch_count = (uint32_t)count;
}

static const pfa_registers *read_registers(struct decoder *decoder, uint64_t mask, pfa_registers *registers)
{
	registers->abi = cursor_u64(&decoder->cursor);
	if (registers->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	/* Higher bits announce more data, of a layout that is not known here. */
	decoder->cursor.overrun |= registers->abi > PERF_SAMPLE_REGS_ABI_64;
	registers->mask = mask;
	registers->values = read_words(decoder, (uint64_t)__builtin_popcountll(mask), 1);
	return registers;
}

static void read_user_stack(struct cursor *cursor, pfa_sample *out)
{
	uint64_t size = cursor_u64(cursor);
	const uint8_t *bytes = cursor_bytes(cursor, size);
	uint64_t valid = size > 0 ? cursor_u64(cursor) : 0;

	cursor->overrun |= valid > size;
	out->user_stack = size > 0 ? bytes : NULL;
	out->user_stack_size = (uint32_t)valid;
}

static void read_memory_fields(struct decoder *decoder)
{
	const uint64_t type = decoder->attr->sample_type;
	struct cursor *cursor = &decoder->cursor;
	pfa_sample *out = &decoder->sample->public;

	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		out->weight = cursor_u64(cursor);
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		out->weight2 = (uint16_t)(out->weight >> 32);
		out->weight3 = (uint16_t)(out->weight >> 48);
		out->weight &= UINT32_MAX;
	}
	if (type & PERF_SAMPLE_DATA_SRC)
		out->data_source = cursor_u64(cursor);
	if (type & PERF_SAMPLE_TRANSACTION)
		out->transaction = cursor_u64(cursor);
	if (type & PERF_SAMPLE_REGS_INTR)
		out->interrupt_registers =
			read_registers(decoder, decoder->attr->sample_regs_intr, &decoder->sample->interrupt_registers);
	if (type & PERF_SAMPLE_PHYS_ADDR)
		out->physical_address = cursor_u64(cursor);
	if (type & PERF_SAMPLE_CGROUP)
		out->cgroup = cursor_u64(cursor);
	if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
		out->data_page_size = cursor_u64(cursor);
	if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
		out->code_page_size = cursor_u64(cursor);
	if (type & PERF_SAMPLE_AUX) {
		uint64_t size = cursor_u64(cursor);

		out->aux = cursor_bytes(cursor, size);
		out->aux_size = (uint32_t)size;
	}
}

/* The number of bytes left over, or -1 on an overrun. */
static ptrdiff_t decode_variant(struct decoded_sample *sample, struct cursor rest, struct record_scratch *scratch,
				enum branch_variant variant)
{
	struct decoder decoder = {rest, scratch, sample, sample->layout->attr};
	const uint64_t type = decoder.attr->sample_type;
	struct cursor *cursor = &decoder.cursor;
	pfa_sample *out = &sample->public;

	if (UNLIKELY(rest.swapped || (uintptr_t)rest.next % sizeof(uint64_t) != 0))
		*cursor = cursor_over(memcpy(scratch->words, rest.next, cursor_left(&rest)), cursor_left(&rest),
				      rest.swapped);
	if (type & PERF_SAMPLE_READ)
		read_values(&decoder);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t count = cursor_u64(cursor);

		out->callchain = read_words(&decoder, count, 1);
		out->callchain_length = (uint32_t)count;
	}
	if (type & PERF_SAMPLE_RAW) {
		out->raw_size = cursor_u32(cursor);
		out->raw = cursor_bytes(cursor, out->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&decoder, variant);
	if (type & PERF_SAMPLE_REGS_USER)
		out->user_registers = read_registers(&decoder, decoder.attr->sample_regs_user, &sample->user_registers);
	if (type & PERF_SAMPLE_STACK_USER)
		read_user_stack(cursor, out);
	if (type >= PERF_SAMPLE_WEIGHT)
		read_memory_fields(&decoder);
	return cursor->overrun ? -1 : (ptrdiff_t)cursor_left(cursor);
}

bool sample_decode_rest(struct decoded_sample *sample, const uint8_t *bytes, size_t size, bool swapped,
			struct record_scratch *scratch)
{
	const uint64_t *words = (uintptr_t)bytes % sizeof *words == 0 ? (const void *)bytes : NULL;

	/* A native, aligned chain and nothing else is what most samples with stacks are. */
	if (LIKELY((sample->layout->public.sample_type & ~(uint64_t)FIXED_SAMPLE_FIELDS) == PERF_SAMPLE_CALLCHAIN &&
		   !swapped && words && size >= sizeof *words && words[0] < size / sizeof *words)) {
		sample->public.callchain = words + 1;
		sample->public.callchain_length = (uint32_t)words[0];
		return true;
	}

	const struct cursor rest = cursor_over(bytes, size, swapped);
	ptrdiff_t left_over = decode_variant(sample, rest, scratch, AS_DESCRIBED);

	if (LIKELY(left_over == 0) || !(sample->layout->public.sample_type & PERF_SAMPLE_BRANCH_STACK))
		return left_over >= 0;
	for (enum branch_variant variant = WITHOUT_INDEX; variant < VARIANT_COUNT; variant++) {
		if (decode_variant(sample, rest, scratch, variant) == 0)
			return true;
	}
	return decode_variant(sample, rest, scratch, AS_DESCRIBED) >= 0;
}
