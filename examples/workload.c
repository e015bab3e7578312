/* SPDX-License-Identifier: MIT */
/* Something to profile: it makes up a text, counts and ranks its words, and saves them. Takes a number of rounds. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

enum { WORDS = 60000, WORD_SIZE = 8, SLOTS = 1 << 17, USUAL_ROUNDS = 50 };

static char text[WORDS][WORD_SIZE];
static struct tally {
	const char *word;
	uint32_t count;
} tallies[SLOTS];

INLINE uint32_t next_random(uint32_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 17;
	return *state ^= *state << 5;
}

static void make_word(char *word, uint32_t *state)
{
	for (int i = 0; i < WORD_SIZE; i++)
		word[i] = (char)('a' + next_random(state) % 4);
}

static void make_text(uint32_t seed)
{
	for (int i = 0; i < WORDS; i++)
		make_word(text[i], &seed);
}

INLINE uint32_t hash_word(const char *word)
{
	uint32_t hash = 0;

	for (int i = 0; i < WORD_SIZE; i++)
		hash = (hash + (uint8_t)word[i]) * 2654435761U;
	return hash >> 15;
}

static int same_word(const char *left, const char *right)
{
	int length = 0;

	while (length < WORD_SIZE && left[length] == right[length])
		length++;
	return length == WORD_SIZE;
}

static struct tally *find_tally(const char *word)
{
	uint32_t slot = hash_word(word);

	while (tallies[slot].word && !same_word(tallies[slot].word, word))
		slot = (slot + 1) % SLOTS;
	tallies[slot].word = word;
	return &tallies[slot];
}

static void count_words(void)
{
	for (int i = 0; i < SLOTS; i++)
		tallies[i] = (struct tally){0};
	for (int i = 0; i < WORDS; i++)
		find_tally(text[i])->count++;
}

static void swap_tallies(int left, int right)
{
	struct tally kept = tallies[left];

	tallies[left] = tallies[right];
	tallies[right] = kept;
}

static void sift_down(int parent, int count)
{
	for (int child; (child = 2 * parent + 1) < count; parent = child) {
		child += child + 1 < count && tallies[child + 1].count < tallies[child].count;
		if (tallies[child].count >= tallies[parent].count)
			return;
		swap_tallies(parent, child);
	}
}

static void rank_words(void)
{
	for (int parent = SLOTS / 2; parent-- > 0;)
		sift_down(parent, SLOTS);
	for (int count = SLOTS; --count > 0;) {
		swap_tallies(0, count);
		sift_down(0, count);
	}
}

static void save_words(int out)
{
	for (int i = 0; i < WORDS / 4 && write(out, tallies[i].word, WORD_SIZE) > 0; i++)
		;
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : USUAL_ROUNDS;
	int out = open("/dev/null", O_WRONLY);

	for (uint32_t round = 1; round <= rounds; round++) {
		make_text(round);
		count_words();
		rank_words();
		save_words(out);
	}
	return close(out) != 0;
}
