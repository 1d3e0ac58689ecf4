/* Seeded chance. */
#pragma once

#include <math.h>

#include "base/units.h"
#include "base/util.h"

/* In [0, 1). */
static inline double roll(uint64_t *seed)
{
    return (double)(random_next(seed) >> 11) * 0x1p-53;
}

/* A whole number next to `mean`, and that on average. */
static inline uint32_t roll_around(uint64_t *seed, double mean)
{
    return (uint32_t)(mean + roll(seed));
}

/* The time to the next of some events that come at random, so many a second. */
static inline int64_t roll_wait_ns(uint64_t *seed, double rate)
{
    return (int64_t)MIN(-log(1 - roll(seed)) / rate * SECOND, 1e18);
}
