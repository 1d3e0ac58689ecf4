/* What a run has seen of a race that was known before it. Strings are interned. */
#pragma once

#include "model/race.h"

#define MOST_RECHECKS 1000

struct recheck_side {
    /* As it was reported. The frame is all zero for a side that had no stack. */
    enum access_kind kind;
    struct frame frame;

    bool is_found;  /* in this build */
    uint64_t sites; /* at which it can be held; with none, `runs` are of a witness beside it */
    uint32_t line;  /* of those; 0 if the statement was not found, and they are its function's */
    uint64_t runs, holds;
    uint64_t waits; /* holds that the other side seems to have waited out */
};

struct recheck {
    struct recheck_side sides[2];
    uint64_t race_id; /* of the race that it was seen as, or 0 */
    enum verdict verdict;
};

typedef VEC(struct recheck) recheck_vec;

/* Of several processes, the first of these stands. */
enum recheck_result {
    RECHECK_STILL_THERE,
    RECHECK_POSSIBLE, /* seen, and not confirmed */
    RECHECK_NOT_SEEN,
    RECHECK_NOT_EXERCISED,
};

#define RECHECK_RESULT_COUNT (RECHECK_NOT_EXERCISED + 1)

bool recheck_side_is_known(const struct recheck_side *side);
enum recheck_result recheck_result(const struct recheck *recheck);
/* Whether it was not seen, and its sides were seen to wait for each other. */
bool recheck_is_ordered(const struct recheck *recheck);
size_t rechecks_count(const recheck_vec *rechecks, enum recheck_result result);

/* Adds up those of the same two places, and frees `other`. */
void rechecks_merge(recheck_vec *rechecks, recheck_vec *other);
