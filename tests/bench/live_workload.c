/* SPDX-License-Identifier: MIT */
/* Spends a half, three tenths and a fifth of its time in three functions, eight calls deep, for SECONDS of CPU time. */
#include <stdlib.h>
#include <time.h>

/* A chain of divisions runs at the same speed wherever its code lies. */
#define SPIN(name, steps)                                                                                              \
	__attribute__((noinline, aligned(64))) static void name(void)                                                  \
	{                                                                                                              \
		volatile double value = 2;                                                                             \
		for (int i = 0; i < (steps); i++)                                                                      \
			value = 3 / value + 1;                                                                         \
	}

SPIN(half, 50000)
SPIN(three_tenths, 30000)
SPIN(fifth, 20000)

#define CALL(name, callee)                                                                                             \
	__attribute__((noinline)) static void name(void)                                                               \
	{                                                                                                              \
		callee();                                                                                              \
	}

__attribute__((noinline)) static void all_three(void)
{
	half();
	three_tenths();
	fifth();
}

CALL(level5, all_three)
CALL(level4, level5)
CALL(level3, level4)
CALL(level2, level3)
CALL(level1, level2)

int main(int count, char **arguments)
{
	double seconds = count > 1 ? strtod(arguments[1], NULL) : 1;

	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		level1();
	return 0;
}
