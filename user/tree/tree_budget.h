/*
 * One budget for the samplers of a tree. It earns as that of one process does: on the CPU time of
 * those that are sampled, or on the clock if that is more. Each sampler keeps within a portion of
 * its own, so the balance only decides whether another one can be afforded.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tree_budget {
    double share;
    int64_t advance_ns; /* the first balance, and the most */
    int64_t balance_ns;
    int64_t base_ns, cost_ns; /* in all: what it has earned on, and spent */
};

/* One sampler's, since the last review. */
struct tree_usage {
    int64_t target_cpu_ns;
    double portion; /* set by the review: of the budget that it would have alone */
};

void tree_budget_init(struct tree_budget *budget, double share, bool is_launched);
void tree_budget_charge(struct tree_budget *budget, int64_t cost_ns);
/* `following_ns` is what it has cost to find the processes meanwhile. */
void tree_budget_review(struct tree_budget *budget, int64_t elapsed_ns, int64_t following_ns,
                        struct tree_usage *usages, size_t count);
/* Whether there is room for one more sampler beside so many. */
bool tree_budget_allows(const struct tree_budget *budget, size_t samplers);
