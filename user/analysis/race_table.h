/*
 * Gathers overlaps into the parts of races: one for each id that an overlap has by itself, with the
 * pairs of lines that it was seen at as its sightings. An overlap that may be judged again gets a
 * part for its own pair of instructions, since each may come out differently.
 */
#pragma once

#include "analysis/overlap.h"

enum news {
    NEWS_NONE,
    NEWS_WRITER, /* of a bug that is known */
    NEWS_RACE,   /* the bug is new, or has just been confirmed */
};

/* Takes all that the overlap owns, and returns its part, which lasts until the next call. */
struct race *race_table_add(race_vec *races, struct overlap *overlap, enum news *news);
