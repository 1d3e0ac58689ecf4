/* A site is what the policy knows of one store instruction. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "policy/code.h"

struct store; /* the executor's own record of it */

enum site_state {
    SITE_QUEUED,    /* never seen to run; waits for a tripwire */
    SITE_TRIPWIRE,  /* never seen to run; probed */
    SITE_WAITING,   /* has run; waits for a permit, and the probe that comes with it */
    SITE_STANDING,  /* has run; waits for a permit, with its probe still in */
    SITE_PERMITTED, /* has run; will be held when it runs again */
    SITE_RETIRED,
};

enum site_event {
    SITE_GETS_PROBE,
    SITE_RUNS,
    SITE_GETS_PERMIT,
    SITE_IS_HELD,
    SITE_LOSES_PROBE,
    SITE_RETIRES,
};

/* Hits of a site, seen over some time. */
struct observation {
    uint64_t hits, shared_hits, private_hits;
    int64_t watched_ns;
};

/* What is kept only for the few sites that run. */
struct site_history {
    struct site *site;
    struct observation seen;
    uint32_t holds; /* in this run */
    double pass;    /* the cost of its permits so far, over its weight */
};

struct site {
    /* Set by the executor, which leaves the rest zero. */
    const struct store *store;
    struct code_module *module;
    uint32_t function;      /* its number in the module */
    uint32_t probe_offset;  /* from the start of the module's first page */
    uint32_t earlier_holds; /* in earlier runs of this build */
    uint16_t size;          /* of what it writes */
    uint8_t code_class;
    bool is_global;
    bool never_park; /* a parked thread stops after the store, which leaves a value half written */
    bool in_tight_loop;

    uint8_t state;
    bool was_probed;
    bool in_known_race;           /* a confirmed one */
    uint32_t probe;               /* BATCH_SITES * its batch + its place there */
    struct site_history *history; /* once it has run */
};

typedef VEC(struct site *) site_vec;

/* The only way in which a site's state changes. */
void site_change(struct site *site, enum site_event event);
