/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_LINES_H
#define PFA_OBJECT_LINES_H

#include "object/place.h"

struct lines;

/*
 * The source position of an instruction, as place_levels() gives it, in the object's arena. NULL if it is unknown.
 * Opens the object's debug information on first use, and reads each unit when it is first hit.
 */
const struct source_level *lines_lookup(struct place *place);

/*
 * For an object that was hit. If lines will be wanted, a worker starts on the system's debug file for it, which is
 * compressed and so slow to read. An object's own debug information is quick to read, and takes no memory until then.
 */
void lines_expect_object(const pfa_dso *dso);

/* Lets a worker get ahead of lines_lookup(). False if that is no use for any place of this object. */
bool lines_expect(const struct place *place);

/* Accepts NULL. */
void lines_free(struct lines *lines);

#endif
