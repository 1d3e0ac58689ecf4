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

struct purse {
    double share; /* of one CPU */
    int64_t turn_ns;
    int64_t balance_ns, earned_ns, spent_ns[EXPENSE_COUNT];
};

void purse_earn(struct purse *purse, int64_t elapsed_ns);
void purse_spend(struct purse *purse, enum expense expense, int64_t cost_ns);

bool purse_is_in_credit(const struct purse *purse);
/* So deep in debt that running turns must end. */
bool purse_is_overdrawn(const struct purse *purse);
