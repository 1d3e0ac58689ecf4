#include "agent/node_budget.h"

#include "base/clock.h"
#include "base/util.h"

#define OVERDRAFT_TIME (300 * SECOND)

static int64_t income_ns(const struct node_budget *budget, int64_t time_ns)
{
    return (int64_t)(budget->share * (double)time_ns);
}

void node_budget_earn(struct node_budget *budget, int64_t elapsed_ns)
{
    budget->earned_ns += income_ns(budget, elapsed_ns);
    /* Saving for longer would mean a burst later. */
    budget->balance_ns =
        MIN(budget->balance_ns + income_ns(budget, elapsed_ns), income_ns(budget, budget->turn_ns));
}

void node_budget_spend(struct node_budget *budget, enum expense expense, int64_t cost_ns)
{
    budget->spent_ns[expense] += cost_ns;
    budget->balance_ns -= cost_ns;
}

bool node_budget_is_in_credit(const struct node_budget *budget)
{
    return budget->balance_ns >= 0;
}

bool node_budget_is_overdrawn(const struct node_budget *budget)
{
    return budget->balance_ns < -income_ns(budget, OVERDRAFT_TIME);
}
