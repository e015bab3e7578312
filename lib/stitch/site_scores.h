/* SPDX-License-Identifier: MIT */
#ifndef PFA_STITCH_SITE_SCORES_H
#define PFA_STITCH_SITE_SCORES_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/*
 * Stitching assumes that a call found in the same slot twice has the same callers both times. Where two rings
 * overlap, both sets of callers are recorded, so the assumption can be checked. This table counts the failures of each
 * call site, and the stitcher stops at a site that fails often. It is a cache of fixed size and holds no references.
 */
enum { SCORE_BITS = 13 };

struct site_scores {
	struct site_score {
		uint16_t tag;
		uint16_t seen;	       /* Times that the call was in its slot again, with its caller in the ring. */
		uint16_t other_caller; /* Those in which the caller was another. */
		uint16_t remade;       /* Those in which some older call was another, so this one was made anew. */
	} entries[1 << SCORE_BITS];
	uint64_t doubts; /* Grows whenever site_often_has_other_caller() turns true for any site. */
};

enum sighting { SIGHTING_UNCHANGED, SIGHTING_REMADE, SIGHTING_OTHER_CALLER };

enum {
	/* Scores are halved here, so that they follow the phases of a program. */
	SCORE_MEMORY = 4096,
	/* A site is not trusted once more than one sighting in so many has gone against it. */
	OTHER_CALLER_ODDS = 20,
	REMADE_ODDS = 5
};

/*
 * The key of a call site. It is unseeded, since a recording must always give the same stacks. Each event is scored
 * apart, since the failures depend on its period.
 */
ALWAYS_INLINE uint32_t site_key(uint64_t event, uint64_t address)
{
	return (uint32_t)((address + event * UINT64_C(0xd6e8feb86659fd93)) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

ALWAYS_INLINE bool score_has_other_callers(const struct site_score *score)
{
	return UNLIKELY(score->other_caller) && score->other_caller * OTHER_CALLER_ODDS > score->seen;
}

ALWAYS_INLINE void site_scores_count(struct site_scores *scores, uint32_t site, enum sighting sighting)
{
	struct site_score *score = &scores->entries[site >> (32 - SCORE_BITS)];

	if (UNLIKELY(score->tag != (uint16_t)site)) {
		/* A site that has failed keeps its entry, unless the new site fails too. */
		if (sighting == SIGHTING_UNCHANGED && score->remade)
			return;
		*score = (struct site_score){.tag = (uint16_t)site};
	}
	if (sighting != SIGHTING_UNCHANGED)
		score->remade++;
	if (sighting == SIGHTING_OTHER_CALLER) {
		const bool was_trusted = !score_has_other_callers(score);

		score->other_caller++;
		scores->doubts += was_trusted && score_has_other_callers(score);
	}
	if (UNLIKELY(++score->seen == SCORE_MEMORY)) {
		score->seen /= 2;
		score->remade /= 2;
		score->other_caller /= 2;
	}
}

/* Whether finding this call in its slot again is too often a coincidence. */
ALWAYS_INLINE bool site_is_often_remade(const struct site_scores *scores, uint32_t site)
{
	const struct site_score *score = &scores->entries[site >> (32 - SCORE_BITS)];

	return score->remade * REMADE_ODDS > score->seen && score->tag == (uint16_t)site;
}

/* Whether the caller below this call too often changes between samples. */
ALWAYS_INLINE bool site_often_has_other_caller(const struct site_scores *scores, uint32_t site)
{
	const struct site_score *score = &scores->entries[site >> (32 - SCORE_BITS)];

	return score_has_other_callers(score) && score->tag == (uint16_t)site;
}

#endif
