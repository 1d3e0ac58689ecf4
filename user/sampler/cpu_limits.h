/*
 * A target that has one CPU, or a quota of less than one. A spin would keep the partner from
 * running, or burn the quota, so every hold becomes a park.
 */
#pragma once

#include "probe/bpf_session.h"

/* Start with all zero. */
struct cpu_limits {
    int64_t review_ns;
    uint64_t holds, parks; /* when parking was last seen to be possible */
};

/* The share of a core that the budget is a share of, when the target uses less. */
double cpu_limits_budget_scale(const struct process *process);

/* Call it often. Fails if holds can only harm. */
struct error *cpu_limits_review(struct cpu_limits *cpu_limits, struct bpf_session *bpf,
                                int64_t now_ns);
