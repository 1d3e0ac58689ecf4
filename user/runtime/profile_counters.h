/* Coverage counters, which threads share without a lock, and which no source line asks for. */
#pragma once

#include "symbols/image.h"
#include "x86/decode.h"

/* All zero for an image that has none. */
struct profile_counters {
    uint64_t start, end; /* where Go 1.20 and later keep them, as linked */
    unsigned size;       /* elsewhere they are like any other global of this size */
};

struct profile_counters profile_counters_find(const struct image *image);

/* `data` is the link-time address that the instruction touches, or 0 if that is not known. */
bool profile_counters_may_hold(const struct profile_counters *counters,
                               const struct rw_extent *extent, uint64_t data);
