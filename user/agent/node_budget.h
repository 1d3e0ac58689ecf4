/*
 * The node's budget. What a turn will cost is known only afterwards, so one may start whenever
 * nothing is owed, and a costly one is followed by a rest.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum expense {
    EXPENSE_AGENT,
    EXPENSE_LOADING,
    EXPENSE_SAMPLING,
    EXPENSE_COUNT,
};

struct node_budget {
    double share; /* of one CPU */
    int64_t turn_ns;
    int64_t balance_ns, earned_ns, spent_ns[EXPENSE_COUNT];
};

void node_budget_earn(struct node_budget *budget, int64_t elapsed_ns);
void node_budget_spend(struct node_budget *budget, enum expense expense, int64_t cost_ns);

bool node_budget_is_in_credit(const struct node_budget *budget);
/* So deep in debt that running turns must end. */
bool node_budget_is_overdrawn(const struct node_budget *budget);
