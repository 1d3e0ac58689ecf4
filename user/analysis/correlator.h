/*
 * Pairs each partner with the thread that was held when it came. A spinning holder reports itself
 * after its partners and a parked one before them, and either may be lost on the way.
 */
#pragma once

#include "abi.h"
#include "base/vec.h"

typedef void overlap_handler(void *context, const struct rw_snapshot *holder,
                             const struct rw_snapshot *partner);

/* Start with `on_overlap` and `context` set, and the rest zero. */
struct correlator {
    overlap_handler *on_overlap;
    void *context;
    struct open_hold {
        __u64 serial;
        struct rw_snapshot *holder;
        VEC(struct rw_snapshot *) partners; /* that still wait for the holder */
    } holds[RW_SLOTS];
};

void correlator_add(struct correlator *correlator, const struct rw_snapshot *snapshot);
void correlator_free(struct correlator *correlator);
