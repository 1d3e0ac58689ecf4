/* A site is what the policy knows of one store or load. */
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
    SITE_LOSES_PERMIT,
    SITE_LOSES_PROBE,
    SITE_RETIRES,
};

/* Hits of a site, seen over some time. */
struct observation {
    uint64_t hits, repeat_hits, shared_hits, near_hits, foreign_hits, private_hits;
    int64_t watched_ns;
};

/* What its holds have shown. odds.h explains. */
struct odds {
    float looks, near_misses, exposure;
};

/* What is kept only for the few sites that run. */
struct site_history {
    struct site *site;
    struct observation seen;
    uint32_t holds;        /* in this run */
    uint32_t recent_holds; /* since the latest test began */
    struct odds odds;
    int64_t partner_gap_ns; /* how soon another thread came, of late; 0 if none has */
    struct site *partner;   /* where the latest did, if that is a site of the same module */
    float as_partner;       /* the chance of meeting a site to whose address it came; 0 if none */
    struct site *reader, *lock; /* for handovers (odds.h), in the same module; or NULL */
    bool meets_unlocked;        /* a partner of its own seems to take no lock */
    bool has_raced;
    bool leads_to_readers; /* it waits in readers.h */
    uint8_t stage;         /* under which it is counted, in queues.c */
    float spin_worth, park_worth;
};

struct site {
    /* Set by the executor, which leaves the rest zero. */
    const struct store *store;
    struct code_module *module;
    uint32_t function;     /* its number in the module */
    uint32_t probe_offset; /* from the start of the module's first page */
    struct odds earlier;   /* from earlier runs of this build */
    uint16_t size;         /* of what it touches */
    uint8_t code_class;
    bool is_locked; /* its own function seems to have taken a lock */
    bool is_load;
    bool is_global;  /* or was seen to touch one */
    bool never_park; /* a parked thread stops after the store, which leaves a value half written */
    bool in_tight_loop;
    bool is_lock;    /* it is probed only beside a store's permit, and is otherwise retired */
    bool is_lasting; /* a call whose probe is to stay after its first hit */

    uint8_t state;
    bool was_probed, is_aimed_at;
    uint32_t probe;               /* BATCH_SITES * its batch + its place there */
    struct site_history *history; /* once it has run */
};

typedef VEC(struct site *) site_vec;

/* These four are for sites that have run. The gap between its runs is 0 if it is not known. */
int64_t site_gap_ns(const struct site *site);
/* How often it runs between two runs of `other`. */
int64_t site_runs_between(const struct site *site, const struct site *other);
/* Whether another thread has been seen at one of its addresses. */
bool site_is_shared(const struct site *site);
/*
 * Whether it runs only now and then, and has written in an object that another is busy with. Few
 * runs may do that, so one that shares is taken to, until it has been watched for a while.
 */
bool site_writes_foreign(const struct site *site);
/* Whether nothing suggests that it runs under a lock. */
bool site_seems_unlocked(const struct site *site);

/* The only way in which a site's state changes. */
void site_change(struct site *site, enum site_event event);
