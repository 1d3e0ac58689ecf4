/* A store, or a load, as a probe must know it. policy/site.h has what is learned of it. */
#pragma once

#include "program/modules.h"

struct store {
    uint64_t address; /* of the instruction, as linked */
    struct module *module;
    struct rw_extent extent;
    int32_t resume_offset;
    uint32_t function;        /* its number in the module */
    uint16_t lead, base_slot; /* as in struct rw_site */
    uint8_t lead_length;      /* of the probed instruction, if a thread may park after it */
    bool never_park, in_tight_loop, is_load, is_locked, is_global, is_atomic;
    bool is_call, resumes_through_slot;
    bool is_lock;        /* it takes the mutex at `extent`, and is no store */
    bool reports_callee; /* it is a call to where `extent` points, and no store */
};

static inline uint64_t store_address(const struct store *store)
{
    return store->address + store->module->bias;
}

static inline uint64_t store_probe_address(const struct store *store)
{
    return store_address(store) - store->lead;
}

/* Whether a hooking library might copy its probe. */
static inline bool store_is_hookable(const struct store *store)
{
    const struct module *module = store->module;
    return store->address - store->lead - module->functions[store->function].start <
           module->entries[store->function].hookable_bytes;
}
