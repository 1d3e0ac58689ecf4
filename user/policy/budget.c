#include "policy/budget.h"

#include "base/util.h"
#include "policy/tunables.h"

static double weight_of(const struct budget *budget, enum account account)
{
    const double *worths = budget->worths;
    double spin =
        CLAMP(worths[ACCOUNT_SPIN] * SPIN_WEIGHT_FOR_WORTH, LEAST_HOLD_WEIGHT, MOST_SPIN_WEIGHT);
    if (account == ACCOUNT_SPIN)
        return spin;
    if (account == ACCOUNT_PARK && budget->knows_races)
        return spin * KNOWN_RACE_PARK_RATIO;
    if (account == ACCOUNT_PARK)
        return CLAMP(spin * worths[ACCOUNT_PARK] / (worths[ACCOUNT_SPIN] ?: 1), LEAST_HOLD_WEIGHT,
                     spin * MOST_PARK_RATIO);
    static const double survey_weights[] = {
        [SURVEY_SWEEPING] = SWEEP_WEIGHT,
        [SURVEY_BEHIND] = BEHIND_WEIGHT,
        [SURVEY_FOLLOWING] = FOLLOWING_WEIGHT,
        [SURVEY_GLEANING] = GLEANING_WEIGHT,
    };
    /* Each probe interrupts every core, so on many cores a search costs more beside a hold. */
    double cores = budget->pace / budget->share;
    return survey_weights[budget->stage] / MAX(cores / CORES_TO_SLOW_SURVEY, 1);
}

/* Less the reserve, and what is put by for the next spell of watching. */
static int64_t free_balance_ns(const struct budget *budget, enum account account)
{
    bool saves = account == ACCOUNT_SPIN && budget->is_between_spells;
    return budget->balance_ns[account] - budget->reserve_ns[account] -
           (saves ? (int64_t)(budget->pace * SPELL_SAVING_TIME) : 0);
}

static int64_t room_in(const struct budget *budget, enum account account)
{
    return MAX((int64_t)(budget->pace * SAVING_TIME), LEAST_SAVINGS) -
           free_balance_ns(budget, account);
}

void budget_init(struct budget *budget, double share)
{
    *budget = (struct budget){.share = share, .pace = share};
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        budget->earned_ns += budget->balance_ns[account] = room_in(budget, account);
}

/* Of the accounts that have room, which are those in use. */
static double open_weight(const struct budget *budget)
{
    double weight = 0;
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        weight += room_in(budget, account) > 0 ? weight_of(budget, account) : 0;
    return weight;
}

void budget_earn(struct budget *budget, int64_t elapsed_ns, int64_t target_cpu_ns)
{
    if (elapsed_ns <= 0)
        return;
    int64_t income_ns = (int64_t)(budget->share * (double)MAX(elapsed_ns, target_cpu_ns));
    budget->earned_ns += income_ns;
    budget->pace = (double)income_ns / (double)elapsed_ns;

    double repayment = CLAMP((double)budget->debt_ns / (budget->pace * REPAYMENT_TIME),
                             LEAST_REPAYMENT, MOST_REPAYMENT);
    int64_t repaid_ns = MIN(budget->debt_ns, (int64_t)((double)income_ns * repayment));
    budget->debt_ns -= repaid_ns;
    income_ns -= repaid_ns;

    /* Each round either hands out all that is left, or fills an account. */
    for (int round = 0; round < ACCOUNT_COUNT; round++) {
        double weight = open_weight(budget), pool_ns = (double)income_ns;
        for (int account = 0; account < ACCOUNT_COUNT; account++) {
            if (room_in(budget, account) <= 0)
                continue;
            int64_t paid_ns = MIN(room_in(budget, account),
                                  (int64_t)(pool_ns * weight_of(budget, account) / weight));
            budget->balance_ns[account] += paid_ns;
            income_ns -= paid_ns;
        }
    }
}

void budget_charge(struct budget *budget, enum account account, int64_t cost_ns)
{
    budget->balance_ns[account] -= cost_ns;
}

void budget_assign(struct budget *budget, enum account account, int64_t cost_ns)
{
    budget_charge(budget, account, cost_ns);
    budget_forgive(budget, cost_ns);
}

void budget_forgive(struct budget *budget, int64_t cost_ns)
{
    budget->assigned_ns += cost_ns;
}

void budget_borrow(struct budget *budget, int64_t cost_ns)
{
    budget->debt_ns += cost_ns;
}

void budget_charge_overhead(struct budget *budget, int64_t cost_ns)
{
    int64_t assigned_ns = MIN(cost_ns, budget->assigned_ns);
    budget->assigned_ns -= assigned_ns;
    budget_charge_all(budget, cost_ns - assigned_ns);
}

void budget_charge_all(struct budget *budget, int64_t cost_ns)
{
    double weight = open_weight(budget);
    if (weight == 0) {
        budget_charge(budget, ACCOUNT_SURVEY, cost_ns);
        return;
    }
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        if (room_in(budget, account) > 0)
            budget_charge(budget, account,
                          (int64_t)((double)cost_ns * weight_of(budget, account) / weight));
    }
}

void budget_advance(struct budget *budget, enum account account, int64_t credit_ns)
{
    budget->balance_ns[account] = MAX(budget->balance_ns[account], credit_ns);
}

void budget_reserve(struct budget *budget, enum account account, int64_t advance_ns)
{
    if (account != ACCOUNT_SURVEY)
        budget->reserve_ns[account] = (int64_t)((double)advance_ns * RESERVED_SHARE);
}

void budget_end_reserves(struct budget *budget)
{
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        budget->balance_ns[account] -=
            CLAMP(budget->balance_ns[account], 0, budget->reserve_ns[account]);
        budget->reserve_ns[account] = 0;
    }
}

bool budget_has_reserve(const struct budget *budget, enum account account)
{
    return budget->reserve_ns[account] && budget->balance_ns[account] > 0;
}

bool budget_has_advance(const struct budget *budget, enum account account)
{
    return room_in(budget, account) < -WORTH_WAKING_FOR;
}

bool budget_in_credit(const struct budget *budget, enum account account)
{
    return free_balance_ns(budget, account) > 0;
}

int64_t budget_hold_credit_ns(const struct budget *budget, enum account account)
{
    return budget->balance_ns[account] + (int64_t)(budget->share * OVERDRAFT_TIME);
}

int64_t budget_wait_ns(const struct budget *budget, enum account account)
{
    int64_t lacking_ns = WORTH_WAKING_FOR - free_balance_ns(budget, account);
    if (lacking_ns <= 0)
        return 0;
    double pace = budget->pace * weight_of(budget, account) / open_weight(budget);
    return (int64_t)MIN((double)lacking_ns / pace, (double)SECOND);
}
