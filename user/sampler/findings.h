/* Turns snapshots into races, and tells the listener of each one that is new or has changed. */
#pragma once

#include "detect/correlator.h"
#include "model/run.h"
#include "sampler/creations.h"

enum race_change {
    RACE_FOUND,   /* or confirmed, after being only possible */
    RACE_AMENDED, /* with a creation stack */
};

typedef void race_listener(void *context, const struct race *race, enum race_change change);

/* Start with all up to `correlator` set, and the rest zero. */
struct findings {
    struct run *run;
    const struct process *process;
    struct plan *plan;
    struct creations creations;
    race_listener *listener;
    void *listener_context;

    struct correlator correlator;
};

void findings_add(struct findings *findings, const struct rw_snapshot *snapshot);
/* Take the probes out first. */
void findings_free(struct findings *findings);
