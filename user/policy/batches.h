/*
 * The uprobes in the target. They come in batches, since attaching one costs as much as attaching
 * dozens, and a batch goes as a whole. One that stays within its hit limit stays in for a while.
 * One that passes it is closed at once by the executor: its sites that ran then get probes of their
 * own, a permit at a time, and the rest go back to their queue.
 */
#pragma once

#include "policy/meter.h"
#include "policy/queues.h"

enum purpose {
    PURPOSE_NONE,
    PURPOSE_SURVEY,
    PURPOSE_PERMIT,
    PURPOSE_STACK,   /* goes after its first hit, unless its site is lasting */
    PURPOSE_CLOSING, /* has no site any more */
    PURPOSE_COUNT,
};

struct batch {
    enum purpose purpose;
    enum account account; /* which pays for it, also while it closes */
    site_vec sites;
    int64_t attached_ns, spare_until_ns, reported_ns, deposit_ns, removal_ns;
    uint32_t hits;
    int64_t recent_cost_ns; /* of standing, since the last review */
    bool is_remote;         /* from any code that has been seen to run */
    bool is_leaving;        /* by our order, for the reason in `ending` */
    enum outcome ending;
};

/* Start with the first five set, and the rest zero. */
struct batches {
    const struct executor *executor;
    struct queues *queues;
    struct meter *meter;
    unsigned capacity;
    bool uses_tracefs;

    struct batch batches[MOST_BATCHES];
    unsigned used; /* none from here on has ever been */
    unsigned counts[PURPOSE_COUNT];
    size_t probes;
    int64_t removal_ns; /* about what taking them all out would take */
    int64_t reviewed_ns;
};

void batches_free(struct batches *batches);

/* Whether there is room for another batch. If not, this makes some for later. */
bool batches_make_room(struct batches *batches, enum purpose purpose, int64_t now_ns);
/* For sites of one module that have had SITE_GETS_PROBE. Those that get none are released. */
void batches_attach(struct batches *batches, enum purpose purpose, struct site *const *sites,
                    const struct permit *permits, size_t count);

void batches_note_report(struct batches *batches, unsigned number,
                         const struct batch_report *report);
/* Takes out what is too dear or too much, and lets the rest stand for longer. */
void batches_review(struct batches *batches, int64_t now_ns);

/* These two are for the batch of a site that is probed. */
bool batches_have_lock(const struct batches *batches, const struct site *site);
void batches_detach_site(struct batches *batches, const struct site *site);

/* Shares it out among the accounts whose batches stand. */
void batches_charge_stall(struct batches *batches, int64_t stall_ns);
void batches_detach_module(struct batches *batches, const struct code_module *module);
