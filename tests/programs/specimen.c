/* SPDX-License-Identifier: MIT */
/* A small shared object with inlined calls, a PLT and several kinds of frame, which is read but never run. */
#define KEEP __attribute__((noinline))

extern int imported(int value);
int with_frame(int count);
int recursive(int depth);

static volatile int sink;

static inline __attribute__((always_inline)) int innermost(int value)
{
	sink += value;
	return imported(value) * 3;
}

static inline __attribute__((always_inline)) int inner(int value)
{
	return innermost(value + sink) + innermost(value - 1);
}

KEEP static int hidden(int value)
{
	while (value-- > 0)
		sink ^= inner(value);
	return sink;
}

KEEP int with_frame(int count)
{
	volatile char *room = __builtin_alloca_with_align((unsigned)count, 512);

	room[0] = 1;
	return hidden(count) + room[0];
}

KEEP int recursive(int depth) /* NOLINT(misc-no-recursion): the point of it. */
{
	return depth > 0 ? recursive(depth - 1) ^ imported(depth) : with_frame(sink);
}
