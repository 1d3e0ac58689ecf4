/* Two accesses that were seen at once, as far as they are understood. */
#pragma once

#include "analysis/verdict.h"

struct overlap {
    struct access accesses[2]; /* as in struct race */
    struct judgement judgement;
    enum race_kind kind;
    int64_t time_ns, held_ns;
    /* These only if it is not dropped. Neither stack is empty then. */
    key_vec keys;
    struct pending *pending;
};

static inline void overlap_free(struct overlap *overlap)
{
    access_free(&overlap->accesses[0]);
    access_free(&overlap->accesses[1]);
    vec_free(&overlap->keys);
    pending_free(overlap->pending);
}
