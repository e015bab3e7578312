/* SPDX-License-Identifier: MIT */
#include "diff/rows.h"

static bool change_is_shown(const pfa_diff_change *change, const struct diff_style *style)
{
	return (change->percent >= style->least_percent || -change->percent >= style->least_percent) &&
	       (!style->hides_noise || (change->flags & PFA_CHANGE_BEYOND_NOISE));
}

bool row_is_shown(const pfa_diff *diff, size_t table, size_t row, const struct diff_style *style)
{
	const pfa_diff_change *children = pfa_diff_row_change(diff, table, row, PFA_MEASURE_CHILDREN);

	if (style->hides_new_rows && children->old_samples == 0)
		return false;
	return change_is_shown(pfa_diff_row_change(diff, table, row, PFA_MEASURE_SELF), style) ||
	       change_is_shown(children, style);
}

const char *value_name(const pfa_diff_value *value)
{
	return value->flags & PFA_DIFF_VALUE_OVERLOADED ? value->signature : value->text;
}
