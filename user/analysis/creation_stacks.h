/*
 * Where threads and goroutines were started. A thread's stack is that of its very creation. Go
 * keeps only the `go` statement itself, so once a race is confirmed its callers are sampled the
 * next time that it runs.
 */
#pragma once

#include "probe/thread_starts.h"
#include "sampler/batches.h"

/* Start with `batches` and `births` set, and the rest zero. */
struct creations {
    struct batches *batches;
    struct births *births;
    bool halted; /* no probe may be placed */
    store_vec go_statements;
};

/* Take the probes out first. */
void creations_free(struct creations *creations);
void creations_forget(struct creations *creations, const struct module *module);

/* Fills in `created_at` if the access is a native thread's, and that thread's start was seen. */
void creations_recall(const struct creations *creations, const struct rw_snapshot *snapshot,
                      struct access *access);

void creations_request(struct creations *creations, const struct race *race);
/* Completes the race's creation stacks that an RW_EVENT_STACK fits. Returns whether any did. */
bool creations_amend(const struct creations *creations, const struct rw_snapshot *snapshot,
                     struct race *race);
