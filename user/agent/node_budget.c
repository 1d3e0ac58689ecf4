#include "agent/node_budget.h"

#include "base/clock.h"
#include "base/util.h"

#define OVERDRAFT_TIME (300 * SECOND)

static int64_t income_ns(const struct purse *purse, int64_t time_ns)
{
    return (int64_t)(purse->share * (double)time_ns);
}

void purse_earn(struct purse *purse, int64_t elapsed_ns)
{
    purse->earned_ns += income_ns(purse, elapsed_ns);
    /* Saving for longer would mean a burst later. */
    purse->balance_ns =
        MIN(purse->balance_ns + income_ns(purse, elapsed_ns), income_ns(purse, purse->turn_ns));
}

void purse_spend(struct purse *purse, enum expense expense, int64_t cost_ns)
{
    purse->spent_ns[expense] += cost_ns;
    purse->balance_ns -= cost_ns;
}

bool purse_is_in_credit(const struct purse *purse)
{
    return purse->balance_ns >= 0;
}

bool purse_is_overdrawn(const struct purse *purse)
{
    return purse->balance_ns < -income_ns(purse, OVERDRAFT_TIME);
}
