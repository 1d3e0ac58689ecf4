/*
 * All that passes between the policy and its executor, which is the sampler or the simulator.
 * model/outcomes.h lists how orders end. An order may come while a report is being made.
 */
#pragma once

#include "policy/site.h"

#define MOST_BATCHES 1024
#define BATCH_SITES 128
#define MOST_WATCHES 3
#define FOR_EVER (INT64_MAX / 2)

/*
 * Leave to hold a thread at a site. A hit uses it if the account for that length of hold has credit
 * (see meter_hold_credit_ns()), a debug register is free, and there is another thread.
 */
struct permit {
    int64_t hold_ns;
    const struct site *reader; /* if set: hold at the store's lock, and hand over to this load */
    int64_t fallback_ns;       /* a spin to make instead of a park that has no credit; or 0 */
    int64_t look_ns;           /* to go on watching after the first hold */
    int64_t delay_ns;      /* before it can be used; a hit that comes sooner makes that for ever */
    bool takes_shared;     /* meanwhile: at an address that another thread has stored to */
    bool takes_foreign;    /* or in an object that another thread is busy with */
    uint16_t word;         /* of a wide access: the one to watch first */
    uint8_t holds;         /* 0 is no permit */
    uint8_t skip, spacing; /* hits to let by first, and after each hold */
    bool spares_slot;      /* a park must leave the last debug register to others */
    bool needs_look;       /* each hold has a look, and so cannot use that last one */
    bool is_urgent;        /* but it may, as its site is promising and has few runs to offer */
};

enum order_kind {
    ORDER_SCAN,          /* find the sites and callees of `function` */
    ORDER_FIND_READERS,  /* add to `found` up to `count` new loads of what the first site writes */
    ORDER_FIND_READS,    /* the same, in `function`, of what any such site writes */
    ORDER_FIND_LOCK,     /* add to `found` the site ahead of the first one's lock, or NULL */
    ORDER_ATTACH,        /* probe `sites` as `batch`, with `permits`, until `hit_limit` */
    ORDER_ATTACH_STACK,  /* the same, to hold nothing, and send one stack */
    ORDER_PERMIT,        /* give the first of `sites`, which is probed, the first of `permits` */
    ORDER_RAISE_LIMIT,   /* let `batch` go on to `hit_limit`, unless it has passed the last one */
    ORDER_DETACH,        /* `batch` */
    ORDER_START_PROFILE, /* take timer samples */
    ORDER_STOP_PROFILE,
    ORDER_SCAN_STACKS, /* add to `functions` those that some of the target's stacks name */
    /* These use debug register `watch`, for `time_ns` or until `hit_limit`. */
    ORDER_LEARN_ADDRESS,  /* find where the first of `sites` writes */
    ORDER_WATCH_ADDRESS,  /* watch that, and hold the threads that write it from the site */
    ORDER_WATCH_VARIABLE, /* find a site that writes the user's variable */
};

struct order {
    enum order_kind kind;
    struct function_ref function;
    unsigned batch, watch;
    struct site *const *sites;
    const struct permit *permits;
    size_t count;
    site_vec *found;
    function_ref_vec *functions;
    uint32_t hit_limit;
    uint32_t spare_hits; /* more, which come evenly over `time_ns` */
    int64_t time_ns;
};

/* What comes of an order at once. Only attaching can fail. */
struct result {
    enum {
        RESULT_DONE,
        RESULT_REFUSED,  /* some site cannot be probed */
        RESULT_DEFERRED, /* none is to blame */
    } status;
    int64_t began_ns;
    int64_t cpu_ns;      /* racewatch's, in all its threads */
    int64_t patching_ns; /* of that, placing probes; taking them out will be about as slow */
};

struct executor {
    struct result (*execute)(void *context, const struct order *order);
    void *context;
};

static inline struct result order_issue(const struct executor *executor, struct order order)
{
    return executor->execute(executor->context, &order);
}

/* What a site has done since its last report. */
struct site_report {
    uint32_t hits, repeat_hits, shared_hits, near_hits, foreign_hits, private_hits, holds;
    int64_t held_ns;
};

/* Of a hold, and the look after it, during which another thread came. */
struct near_miss {
    struct site *site;
    int64_t gap_ns;               /* after the hold; 0 if it came during it */
    struct site *const *partners; /* where threads came from, as far as those are sites */
    size_t partner_count;
};

enum overlap_result {
    OVERLAP_NEW_RACE, /* or a stronger verdict */
    OVERLAP_KNOWN_RACE,
    OVERLAP_HARMLESS,
};

/* Of each batch that has been attached, before each step, until it is gone. */
struct batch_report {
    enum batch_state {
        BATCH_GONE,
        BATCH_OPEN,
        BATCH_CLOSING, /* its sites are reported for the last time */
    } state;
    uint32_t hits;       /* since it was attached */
    uint32_t file_opens; /* by any process, since the last report */
    int64_t time_ns;
    int64_t passed_ns;               /* when it passed its hit limit, which closes it; or 0 */
    const struct site_report *sites; /* in order; NULL if it is open and has no new hits */
};

/* Of a debug register whose order has ended. */
struct watch_report {
    bool has_address;    /* ORDER_LEARN_ADDRESS has found one */
    struct site *writer; /* that ORDER_WATCH_VARIABLE has found, or NULL */
    struct site_report site;
    int64_t watched_ns, cpu_ns;
};
