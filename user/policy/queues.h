/* Between a store and the record that the BPF programs keep of it while it is probed. */
#pragma once

#include "analysis/sharing.h"
#include "model/stats.h"
#include "policy/hold_queue.h"
#include "policy/probe_queue.h"

/* What the parts of the sampler that place probes have in common. */
struct plan {
    struct catalog catalog;
    struct turns turns;
    struct sharing sharing;
    struct budget *budget;
    struct stats *stats;
    uint64_t random;
};

static inline uint64_t store_address(const struct store *store)
{
    return store->address + store->module->bias;
}

static inline uint64_t store_probe_address(const struct store *store)
{
    return store_address(store) - store->lead;
}

void site_bind(struct plan *plan, struct store *store, struct rw_site *site);
/* Moves the site's counts to the store. `watched_ns` is the time in which they were gathered. */
void site_collect(struct plan *plan, struct store *store, int64_t watched_ns);
void site_unbind(struct plan *plan, struct store *store);

/* Notes that a watchpoint saw the store write the variable that the user asked about. */
void site_note_writer(struct plan *plan, struct store *store);
/* Counts holds at a running store, which end its turn. */
void site_note_holds(struct plan *plan, struct store *store, unsigned holds);
