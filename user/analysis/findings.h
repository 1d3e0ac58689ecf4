/* Turns snapshots into races, and tells the listener of each one that is new or has changed. */
#pragma once

#include "analysis/correlator.h"
#include "analysis/creation_stacks.h"
#include "analysis/rechecker.h"
#include "analysis/running_test.h"
#include "analysis/sharing.h"
#include "model/run.h"

enum race_change {
    RACE_FOUND,   /* or confirmed, after being only possible */
    RACE_AMENDED, /* with a creation stack */
};

typedef void race_listener(void *context, const struct race *race, enum race_change change);

/* What became of the overlaps at one held site. Kept only if there are suppressions. */
struct site_overlaps {
    const struct site *site;
    unsigned suppressed;
    bool reported;
};

/* Start with all up to `correlator` set, and the rest zero. */
struct findings {
    struct run *run;
    struct function_scanner *scanner;
    struct policy *policy;
    struct creation_stacks creation_stacks;
    struct rechecker rechecker;
    race_listener *listener;
    void *listener_context;

    struct correlator correlator;
    struct sharing sharing;
    struct running_test test;
    VEC(struct site_overlaps) sites;
};

void findings_add(struct findings *findings, const struct rw_snapshot *snapshot);
/* Drops all that points into a module, none of whose stores may be probed any more. */
void findings_forget(struct findings *findings, const struct module *module);
/* Leaves the shared addresses in the run. Take the probes out first, and free the policy after. */
void findings_free(struct findings *findings);
