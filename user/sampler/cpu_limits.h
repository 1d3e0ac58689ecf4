/*
 * A target that has one CPU, or a quota of less than one. A spin would keep the partner from
 * running, or burn the quota, so every hold becomes a park.
 */
#pragma once

#include "model/stats.h"
#include "probe/uprobe_hold.h"

/* Start with the first three set, and the rest zero. */
struct cpu_limits {
    const struct process *process;
    const struct stats *stats;
    struct hold_settings *hold_settings;

    int64_t review_ns;
    uint64_t holds, parks; /* when parking was last seen to be possible */
};

/* Call it often. Fails if holds can only harm. */
struct error *cpu_limits_review(struct cpu_limits *limits, int64_t now_ns);
