/* How far sampling got with some lines of source, and why no further. */
#pragma once

#include <stdio.h>

#include "model/race.h"

/* In order: a line is at the furthest that any of its sites has reached. */
enum stage {
    STAGE_NOT_SCANNED,
    STAGE_RUNTIME,
    STAGE_UNSAFE,
    STAGE_NO_SITE,
    STAGE_NOT_PROBED,
    STAGE_NOT_RUN,
    STAGE_PRIVATE,
    STAGE_RETIRED,
    STAGE_NOT_HELD,
    STAGE_HELD,
    STAGE_RACED,
};

/* Of one line's stores, or its loads; or up to STAGE_NO_SITE, of all that was asked about in a
 * function. */
struct explained {
    const char *module, *function, *file; /* interned */
    uint32_t line;
    bool is_load, is_shared;
    enum stage stage;
    uint64_t runs, holds;
};

typedef VEC(struct explained) explanation;

/* Adds it to what is known of the same line. */
void explanation_add(explanation *lines, struct explained added);
/* Sorts the lines. */
void explanation_write(FILE *out, explanation *lines);
