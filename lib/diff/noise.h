/* SPDX-License-Identifier: MIT */
#ifndef PFA_DIFF_NOISE_H
#define PFA_DIFF_NOISE_H

#include "counts/weight.h"

#include <perfanalysis/diff.h>
#include <stdbool.h>

/* Decides whether sampling noise could explain a change. doc/diff.md gives the rule and its grounds. */

enum side { OLD, NEW, SIDES };

/* What is known of the samples of one event on one side. */
struct sampling {
	struct weight total;
	double period_squares; /* The sum of the squares of their periods. */
	double even_squares;   /* What that would be if the samples of each row had equal periods. */
};

void sampling_add_row(struct sampling *sampling, struct weight row);

struct noise_model {
	struct sampling sides[SIDES];
	bool normalizes;
};

/* What old periods are multiplied by. */
double noise_scale(const struct noise_model *model);

/* `comparisons` is the number of changes that are judged together, of which any could be a false alarm. */
pfa_diff_change judge_change(const struct noise_model *model, const struct weight weights[SIDES], size_t comparisons);

#endif
