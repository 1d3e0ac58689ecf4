/*
 * The uprobes in the target. They come in batches, since attaching one costs as much as attaching
 * dozens, and a batch goes as a whole. One that stays within its hit limit stays in, as
 * tripwires. One that passes it is closed at once by the guard: its stores that ran then get probes
 * of their own, a turn at a time, and the rest go back to the catalog.
 */
#pragma once

#include "policy/meter.h"
#include "policy/queues.h"
#include "probe/programs.h"
#include "probe/uprobe/links.h"

enum purpose {
    PURPOSE_NONE,
    PURPOSE_SURVEY,
    PURPOSE_TURN,
    PURPOSE_STACK,   /* goes after its first hit */
    PURPOSE_CLOSING, /* holds no store any more */
};

struct batch {
    enum purpose purpose;
    enum account account; /* which pays for it */
    store_vec stores;
    int64_t attached_ns, collected_ns, deposit_ns, removal_ns;
    uint32_t hits_collected;
    int64_t recent_cost_ns; /* of standing, since the last review */
    bool is_remote;         /* from any code that has been seen to run */
    bool evicted;           /* not for being hit */
};

/* Start with the first six set, and the rest zero. */
struct batches {
    const struct programs *programs;
    struct links *links;
    pid_t pid;
    struct plan *plan;
    struct meter *meter;
    int open_counter;

    struct batch batches[RW_BATCHES];
    unsigned used; /* none from here on has ever been */
    unsigned counts[PURPOSE_CLOSING + 1];
    size_t probes;
    int64_t removal_ns; /* about what taking them all out would take */
    int64_t reviewed_ns;
};

/* Takes every probe out, and waits for that. Sampling can go on afterwards. */
void batches_clear(struct batches *batches);

/* Whether there is room for another batch. If not, this makes some for later. */
bool batches_make_room(struct batches *batches, enum purpose purpose);
/* Probes stores of one module. Those that the kernel refuses are retired. */
void batches_attach(struct batches *batches, enum purpose purpose, struct store *const *stores,
                    size_t count);
/* Lets a probed store be held once. */
void batches_permit(struct batches *batches, struct store *store);

/* Gathers the hits since the last call, and deals with batches that have been closed. */
void batches_collect(struct batches *batches, int64_t now_ns);
/* Shares it out among the accounts whose batches stand. */
void batches_charge_stall(struct batches *batches, int64_t stall_ns);
void batches_close_gone_modules(struct batches *batches);
