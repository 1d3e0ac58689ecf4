/* A store in the target, and what sampling has learned of it. */
#pragma once

#include "abi.h"
#include "base/vec.h"
#include "model/evidence.h"

struct module;

/* Hits of a store, seen over some time. */
struct observation {
    uint64_t hits, shared_hits, private_hits;
    int64_t watched_ns;
};

struct store {
    uint64_t address; /* of the instruction, as linked */
    struct module *module;
    struct rw_extent extent;
    int32_t resume_offset;
    uint16_t lead, base_slot; /* as in struct rw_site */
    uint32_t function;        /* its number in the module */
    uint32_t earlier_holds;   /* in earlier runs of this build */
    uint8_t code_class;
    bool never_park; /* a parked thread stops after the store, which leaves a value half written */
    bool in_tight_loop;
    bool retired; /* the kernel refused it, no page was left for it, or its module has gone */
    bool taken;   /* from the catalog, to be surveyed */
    bool was_probed;
    struct rw_site *site;    /* while it is probed */
    struct running *running; /* once it has been hit */
};

/* What is kept only for the few stores that run. */
struct running {
    struct store *store;
    struct observation seen;
    uint32_t holds;
    bool has_turn;      /* granted, and not yet used */
    bool in_known_race; /* a confirmed one */
    double pass;        /* the cost of its turns so far, over its weight */
};

typedef VEC(struct store *) store_vec;
