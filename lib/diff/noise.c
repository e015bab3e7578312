/* SPDX-License-Identifier: MIT */
#include "diff/noise.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.01

void sampling_add_row(struct sampling *sampling, struct weight row)
{
	if (row.samples > 0)
		sampling->even_squares += (double)row.period * (double)row.period / (double)row.samples;
}

double noise_scale(const struct noise_model *model)
{
	const uint64_t old_total = model->sides[OLD].total.period, new_total = model->sides[NEW].total.period;

	return model->normalizes && old_total > 0 && new_total > 0 ? (double)new_total / (double)old_total : 1;
}

/*
 * How much period one independent observation of a row stands for. With a fixed period it is that period. In
 * frequency mode periods vary and the large ones make the noise, so each counts in proportion to its size.
 */
static double effective_period(const struct sampling *sampling, struct weight row)
{
	if (sampling->total.period == 0)
		return 0;

	const double of_table = sampling->period_squares / (double)sampling->total.period;

	if (row.period == 0 || row.samples == 0)
		return of_table;

	const double spread = MAX(sampling->period_squares / sampling->even_squares, 1);

	return MAX(of_table, spread * (double)row.period / (double)row.samples);
}

static double log_likelihood_term(double count, double expected)
{
	return count > 0 ? count * log(count / expected) : 0;
}

/* Without a change each observation falls on a side as a tossed coin does. This is Chernoff's bound for both tails. */
static double chance_of(const struct noise_model *model, const struct weight weights[SIDES])
{
	const double period = MAX(effective_period(&model->sides[OLD], weights[OLD]),
				  effective_period(&model->sides[NEW], weights[NEW]));

	if (!(period > 0))
		return 1;

	const double old_count = (double)weights[OLD].period / period, new_count = (double)weights[NEW].period / period;
	const double scale = noise_scale(model), old_expected = (old_count + new_count) / (1 + scale);

	return 2 * exp(-log_likelihood_term(old_count, old_expected) -
		       log_likelihood_term(new_count, old_expected * scale));
}

static double as_percentage(double part, double whole)
{
	if (whole > 0)
		return 100 * part / whole;
	return part > 0 ? (double)INFINITY : 0;
}

pfa_diff_change judge_change(const struct noise_model *model, const struct weight weights[SIDES], size_t comparisons)
{
	const double scale = noise_scale(model), old_period = scale * (double)weights[OLD].period;
	const double difference = (double)weights[NEW].period - old_period;
	/* Scaling leaves rounding errors where shares are equal. */
	const double absolute = model->normalizes && fabs(difference) < 1e-14 * old_period ? 0 : difference;
	const double chance = fmin((double)MAX(comparisons, 1) * chance_of(model, weights), 1);

	return (pfa_diff_change){
		.old_samples = weights[OLD].samples,
		.new_samples = weights[NEW].samples,
		.old_period = weights[OLD].period,
		.new_period = weights[NEW].period,
		.absolute = absolute,
		.relative = as_percentage(absolute, old_period),
		.percent = as_percentage(absolute, scale * (double)model->sides[OLD].total.period),
		.chance = chance,
		.flags = chance < FALSE_ALARM_RATE ? PFA_CHANGE_BEYOND_NOISE : 0,
	};
}
