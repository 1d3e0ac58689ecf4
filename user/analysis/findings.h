/* Turns snapshots into races, and tells the listener of each one that is new or has changed. */
#pragma once

#include "analysis/correlator.h"
#include "analysis/creation_stacks.h"
#include "model/run.h"

enum race_change {
    RACE_FOUND,   /* or confirmed, after being only possible */
    RACE_AMENDED, /* with a creation stack */
};

typedef void race_listener(void *context, const struct race *race, enum race_change change);

/* What became of the overlaps at one held store. Kept only if there are suppressions. */
struct store_history {
    const struct store *store;
    unsigned suppressed;
    bool reported;
};

/* Start with all up to `correlator` set, and the rest zero. */
struct findings {
    struct run *run;
    const struct process *process;
    struct plan *plan;
    struct creation_stacks creation_stacks;
    race_listener *listener;
    void *listener_context;

    struct correlator correlator;
    VEC(struct store_history) histories;
};

void findings_add(struct findings *findings, const struct rw_snapshot *snapshot);
/* Drops all that points into a module, none of whose stores may be probed any more. */
void findings_forget(struct findings *findings, const struct module *module);
/* Leaves the shared addresses in the run. Take the probes out first, and free the plan after. */
void findings_free(struct findings *findings);
