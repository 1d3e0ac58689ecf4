/*
 * Gathers overlaps into races.
 *
 * A race is named after the functions that write. So a missing lock is one race however many fields
 * it covers and however many places read them, and its id outlasts moved lines and addresses. The
 * pairs of lines that it was seen at are kept as its sightings.
 */
#pragma once

#include "analysis/verdict.h"

struct overlap {
    struct access accesses[2]; /* as in struct race; neither stack is empty */
    struct judgement judgement;
    enum race_kind kind;
    int64_t time_ns, held_ns;
};

uint64_t race_id_of(const struct access accesses[2]);

/*
 * Takes the overlap's accesses, and returns its race, which lasts until the next call. `is_news` is
 * set if the race is new, or has just been confirmed.
 */
struct race *race_table_add(race_vec *races, struct overlap *overlap, bool *is_news);
