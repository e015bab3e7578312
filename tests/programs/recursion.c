/* SPDX-License-Identifier: MIT */
/* The worst case for stitching: one function, 20 to 150 calls deep, that now and then goes down a second time. */
static volatile unsigned sink;
static unsigned state = 1;

static unsigned random_below(unsigned limit)
{
	state = state * 1103515245U + 12345U;
	return (state >> 16) % limit;
}

__attribute__((noinline)) static void work(unsigned rounds)
{
	while (rounds--)
		sink++;
}

/* NOLINTNEXTLINE(misc-no-recursion): recursion is what this program is for. */
__attribute__((noinline)) static void descend(unsigned depth)
{
	work(depth ? random_below(20) : 500);
	if (depth)
		descend(depth - 1);
	if (depth && random_below(60) == 0)
		descend(depth / 2);
	work(random_below(8));
}

int main(void)
{
	for (int round = 0; round < 120; round++)
		descend(20 + random_below(130));
	return 0;
}
