/* Decides when to scan stacks for functions that have run. As profiles, they thin out. */
#pragma once

#include "policy/budget.h"
#include "policy/probe_queue.h"

/* Start with the first three set, and the rest zero. */
struct stack_scans {
    const struct executor *executor;
    struct budget *budget;
    struct probe_queue *probes;

    int64_t due_ns, gap_ns;
};

void stack_scans_advance(struct stack_scans *scans, int64_t now_ns);
