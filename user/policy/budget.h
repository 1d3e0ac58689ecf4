/*
 * Turns `--budget` into time that may be spent. Income is a share of the CPU time that the target
 * uses, or of the clock if that is more. It is split between accounts, so that no activity starves
 * another; what a full account cannot take goes to the rest. An activity may start while its
 * account is in credit, and pays afterwards, so a costly one is followed by a longer rest.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum account {
    ACCOUNT_SURVEY, /* finding the stores that run */
    ACCOUNT_SPIN,   /* short holds */
    ACCOUNT_PARK,   /* long holds */
    ACCOUNT_COUNT,
};

enum survey_stage {
    SURVEY_SWEEPING,
    SURVEY_BEHIND,    /* code that is known to run waits to be probed */
    SURVEY_FOLLOWING, /* what that code leads to does */
    SURVEY_GLEANING,  /* what is left is the standard library, or has had tripwires before */
};

struct budget {
    double share;
    double pace; /* income in each nanosecond of late */
    enum survey_stage stage;
    bool knows_races;             /* to recheck, so that any park is worth making */
    bool is_between_spells;       /* of watching, in which a hold is worth far more */
    double worths[ACCOUNT_COUNT]; /* of the latest holds, as odds.h reckons it */
    int64_t earned_ns, debt_ns;
    int64_t assigned_ns; /* charged or forgiven, and yet to be seen in the overhead */
    int64_t balance_ns[ACCOUNT_COUNT];
    int64_t reserve_ns[ACCOUNT_COUNT]; /* of that, in a start-up: for stores that are new */
};

void budget_init(struct budget *budget, double share);
void budget_earn(struct budget *budget, int64_t elapsed_ns, int64_t target_cpu_ns);
void budget_charge(struct budget *budget, enum account account, int64_t cost_ns);
/* Charges an account for a cost that is also part of the overhead, which is then that much less. */
void budget_assign(struct budget *budget, enum account account, int64_t cost_ns);
/* Leaves a cost that is part of the overhead uncharged. */
void budget_forgive(struct budget *budget, int64_t cost_ns);
/* For a large cost that comes once. It is paid off from part of the income, so sampling goes on. */
void budget_borrow(struct budget *budget, int64_t cost_ns);
/* For what no one activity is known to have caused. Accounts pay in proportion to their income. */
void budget_charge_all(struct budget *budget, int64_t cost_ns);
/* The same, less what has been assigned or forgiven. */
void budget_charge_overhead(struct budget *budget, int64_t cost_ns);
/* Raises the balance to `credit_ns`, on top of the share, for a start-up that comes only once. */
void budget_advance(struct budget *budget, enum account account, int64_t credit_ns);
/* Keeps part of such an advance back, and fills that up again from the income. */
void budget_reserve(struct budget *budget, enum account account, int64_t advance_ns);
/* What is left of the reserves is forfeit. */
void budget_end_reserves(struct budget *budget);

bool budget_has_advance(const struct budget *budget, enum account account);
bool budget_has_reserve(const struct budget *budget, enum account account);
bool budget_in_credit(const struct budget *budget, enum account account);
/* What holds may still take. It reaches into debt, so that a rare store is not passed up. */
int64_t budget_hold_credit_ns(const struct budget *budget, enum account account);
/* About how long until the account has credit enough to wake for. */
int64_t budget_wait_ns(const struct budget *budget, enum account account);
