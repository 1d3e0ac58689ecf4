/* Finds where to stop a thread ahead of a store that cannot take a probe itself. */
#pragma once

#include "x86/scan.h"

struct led_store {
    const struct scanned *store;
    const struct instruction *neighbour; /* from which the store surely follows */
    struct rw_extent extent;             /* by the registers there; RW_IP is still the store's */
};

typedef VEC(struct led_store) led_store_vec;

/* Give it the store and its extent. `earliest` is the first step that may be the neighbour. */
bool neighbour_find(const struct scanned *earliest, struct led_store *led);
/* Of a function's vector, string and locked stores, those that have such a neighbour. */
led_store_vec neighbours_find(const struct scan *scan);
