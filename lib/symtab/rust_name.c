/* SPDX-License-Identifier: MIT */
/* Walks the grammar in "v0 Symbol Format" of the rustc book, without printing anything. */
#include "symtab/rust_name.h"

#include "base/compiler.h"

#include <string.h>

enum { DEEPEST_NESTING = 160, MOST_STEPS = 1 << 16 };

struct walk {
	const char *start, *next, *end; /* Back references count from `start`. */
	unsigned depth;
	uint64_t steps; /* Productions and bound lifetimes so far. */
	bool failed;
};

typedef void production(struct walk *walk, char tag);

static production path, type;

static bool take(struct walk *walk, char tag)
{
	if (walk->next == walk->end || *walk->next != tag)
		return false;
	walk->next++;
	return true;
}

static char take_any(struct walk *walk)
{
	if (walk->next < walk->end)
		return *walk->next++;
	walk->failed = true;
	return '\0';
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* Large numbers, such as hashes, come out as UINT32_MAX. */
static uint64_t base62_number(struct walk *walk)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	uint64_t value = 0;

	if (take(walk, '_'))
		return 0;
	while (!walk->failed && !take(walk, '_')) {
		const char *digit = strchr(digits, take_any(walk));

		if (digit)
			value = MIN(value * 62 + (uint64_t)(digit - digits), UINT32_MAX - 1);
		else
			walk->failed = true;
	}
	return value + 1;
}

static uint64_t optional_number(struct walk *walk, char tag)
{
	return take(walk, tag) ? base62_number(walk) : 0;
}

static void identifier(struct walk *walk)
{
	uint64_t length = 0;

	take(walk, 'u');
	walk->failed |= !is_digit(*walk->next);
	if (!take(walk, '0')) {
		while (is_digit(*walk->next) && length <= UINT32_MAX)
			length = length * 10 + (uint64_t)(*walk->next++ - '0');
	}
	take(walk, '_');
	if (length <= (uint64_t)(walk->end - walk->next))
		walk->next += length;
	else
		walk->failed = true;
}

/* All recursion passes through here, where its depth is limited. */
static void descend(struct walk *walk, production *rule)
{
	walk->failed |= walk->depth == DEEPEST_NESTING || ++walk->steps > MOST_STEPS;
	if (walk->failed)
		return;
	walk->depth++;
	rule(walk, take_any(walk));
	walk->depth--;
}

static void list_of(struct walk *walk, production *rule)
{
	while (!walk->failed && !take(walk, 'E'))
		descend(walk, rule);
}

static void back_reference(struct walk *walk, production *rule)
{
	const uint64_t offset = base62_number(walk);
	const char *resume = walk->next;

	if (offset >= (uint64_t)(resume - walk->start)) {
		walk->failed = true;
		return;
	}
	walk->next = walk->start + offset;
	descend(walk, rule);
	walk->next = resume;
}

/* libiberty knows only the placeholder, integers, booleans and characters. */
static void constant(struct walk *walk, char tag)
{
	if (tag == 'B') {
		back_reference(walk, constant);
	} else if (tag != 'p') {
		take(walk, 'n');
		walk->next += strspn(walk->next, "0123456789abcdef");
		walk->failed |= !take(walk, '_');
	}
}

static void generic_argument(struct walk *walk, char tag)
{
	if (tag == 'L')
		base62_number(walk);
	else if (tag == 'K')
		descend(walk, constant);
	else
		type(walk, tag);
}

static void path(struct walk *walk, char tag)
{
	switch (tag) {
	case 'N':
		take_any(walk); /* The namespace. */
		descend(walk, path);
		optional_number(walk, 's');
		identifier(walk);
		break;
	case 'C':
		optional_number(walk, 's');
		identifier(walk);
		break;
	case 'M':
	case 'X':
	case 'Y':
		if (tag != 'Y') {
			optional_number(walk, 's');
			descend(walk, path);
		}
		descend(walk, type);
		if (tag != 'M')
			descend(walk, path);
		break;
	case 'I':
		descend(walk, path);
		list_of(walk, generic_argument);
		break;
	case 'B':
		back_reference(walk, path);
		break;
	default:
		walk->failed = true;
	}
}

static void dynamic_trait(struct walk *walk, char tag)
{
	path(walk, tag);
	while (!walk->failed && take(walk, 'p')) {
		identifier(walk);
		descend(walk, type);
	}
}

static void type(struct walk *walk, char tag)
{
	switch (tag) {
	case 'R':
	case 'Q':
		optional_number(walk, 'L');
		descend(walk, type);
		break;
	case 'P':
	case 'O':
	case 'S':
		descend(walk, type);
		break;
	case 'A':
		descend(walk, type);
		descend(walk, constant);
		break;
	case 'T':
		list_of(walk, type);
		break;
	case 'F':
		walk->steps += optional_number(walk, 'G');
		take(walk, 'U');
		if (take(walk, 'K') && !take(walk, 'C'))
			identifier(walk);
		list_of(walk, type);
		descend(walk, type);
		break;
	case 'D':
		walk->steps += optional_number(walk, 'G');
		list_of(walk, dynamic_trait);
		optional_number(walk, 'L');
		break;
	case 'B':
		back_reference(walk, type);
		break;
	default:
		/* Lower-case letters are the basic types. */
		if (tag < 'a' || tag > 'z')
			path(walk, tag);
	}
}

bool rust_name_is_within_limits(const char *name)
{
	const char *start = name + strlen("_R");
	struct walk walk = {.start = start, .next = start, .end = strchrnul(start, '.')};

	descend(&walk, path);
	/* The crate that instantiated it. */
	if (walk.next < walk.end)
		descend(&walk, path);
	return !walk.failed && walk.steps <= MOST_STEPS;
}
