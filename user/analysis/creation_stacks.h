/*
 * Where threads and goroutines were started. A thread's stack is that of its very creation. Go
 * keeps only the `go` statement itself, so once a race is confirmed its callers are sampled the
 * next time that it runs.
 */
#pragma once

#include "policy/policy.h"
#include "probe/thread_starts.h"
#include "program/function_scan.h"

/* Start with the first three set, and the rest zero. */
struct creation_stacks {
    struct function_scanner *scanner;
    struct policy *policy;
    struct thread_starts *thread_starts;
    bool halted; /* no probe may be placed */
    VEC(struct go_statement *) go_statements;
};

/* Take the probes out first. */
void creation_stacks_free(struct creation_stacks *creation_stacks);
void creation_stacks_forget(struct creation_stacks *creation_stacks, const struct module *module);

/* Fills in `created_at` if the access is a native thread's, and that thread's start was seen. */
void creation_stacks_recall(const struct creation_stacks *creation_stacks,
                            const struct rw_snapshot *snapshot, struct access *access);

void creation_stacks_request(struct creation_stacks *creation_stacks, const struct race *race);
/* Completes the race's creation stacks that an RW_EVENT_STACK fits. Returns whether any did. */
bool creation_stacks_amend(const struct creation_stacks *creation_stacks,
                           const struct rw_snapshot *snapshot, struct race *race);
