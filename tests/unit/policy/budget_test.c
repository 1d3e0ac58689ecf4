/* What must hold however the weights and savings are tuned. */
#include "policy/budget.h"

#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

#define SHARE 0.02
#define TICK (10 * MILLISECOND)
#define EVERY_ACCOUNT ((1U << ACCOUNT_COUNT) - 1)

struct spending {
    int64_t total_ns, by_account_ns[ACCOUNT_COUNT];
};

/* The accounts in `busy` spend all that they may, in pieces of up to a millisecond. */
static struct spending spend(struct budget *budget, unsigned busy, int64_t time_ns, int cpus)
{
    struct spending spent = {0};
    uint64_t seed = 1;
    for (int64_t now = 0; now < time_ns; now += TICK) {
        budget_earn(budget, TICK, cpus * TICK);
        for (int account = 0; account < ACCOUNT_COUNT; account++) {
            while (busy & 1U << account && budget_in_credit(budget, account)) {
                int64_t cost_ns = 1 + random_next(&seed) % MILLISECOND;
                budget_charge(budget, account, cost_ns);
                spent.by_account_ns[account] += cost_ns;
                spent.total_ns += cost_ns;
            }
        }
    }
    return spent;
}

static void assert_near(int64_t found_ns, double expected_ns)
{
    assert_in_range(found_ns, expected_ns * 0.97, expected_ns * 1.03);
}

static void whichever_accounts_are_busy_spend_the_share_and_no_more(void **state)
{
    (void)state;
    for (unsigned busy = 1; busy <= EVERY_ACCOUNT; busy++) {
        struct budget budget;
        budget_init(&budget, SHARE);
        assert_near(spend(&budget, busy, 100 * SECOND, 1).total_ns, SHARE * 100 * SECOND);
        assert_near(budget.earned_ns, SHARE * 100 * SECOND);
    }
}

static void income_follows_the_larger_of_cpu_time_and_the_clock(void **state)
{
    (void)state;
    for (int cpus = 0; cpus <= 8; cpus += 4) {
        struct budget budget;
        budget_init(&budget, SHARE);
        assert_near(spend(&budget, EVERY_ACCOUNT, 100 * SECOND, cpus).total_ns,
                    SHARE * 100 * SECOND * MAX(cpus, 1));
    }
}

static void no_account_starves(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    for (int period = 0; period < 30; period++) {
        struct spending spent = spend(&budget, EVERY_ACCOUNT, 10 * SECOND, 1);
        for (int account = 0; account < ACCOUNT_COUNT; account++)
            assert_true(spent.by_account_ns[account] > spent.total_ns / 50);
    }
}

static void a_long_rest_is_not_followed_by_a_burst(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    spend(&budget, 0, 600 * SECOND, 1);
    assert_in_range(spend(&budget, EVERY_ACCOUNT, TICK, 1).total_ns, 1, SHARE * 3 * SECOND);
}

static void overhead_is_paid_from_the_share(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    int64_t spent_ns = 0;
    for (int second = 0; second < 100; second++) {
        budget_charge_overhead(&budget, SHARE * SECOND / 2);
        spent_ns += spend(&budget, EVERY_ACCOUNT, SECOND, 1).total_ns;
    }
    assert_near(spent_ns, SHARE * 50 * SECOND);
}

static void an_advance_is_paid_once_on_top_of_the_share(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    budget_advance(&budget, ACCOUNT_SURVEY, SECOND);
    budget_advance(&budget, ACCOUNT_SURVEY, SECOND);
    assert_near(spend(&budget, EVERY_ACCOUNT, 100 * SECOND, 1).total_ns,
                SECOND + SHARE * 100 * SECOND);
}

static void holds_may_overdraw_but_not_far(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    spend(&budget, EVERY_ACCOUNT, SECOND, 1);
    assert_false(budget_in_credit(&budget, ACCOUNT_SPIN));
    int64_t credit_ns = budget_hold_credit_ns(&budget, ACCOUNT_SPIN);
    assert_in_range(credit_ns, 1, SHARE * 3 * SECOND);
    budget_charge(&budget, ACCOUNT_SPIN, credit_ns);
    assert_true(budget_hold_credit_ns(&budget, ACCOUNT_SPIN) <= 0);
}

static void waiting_as_told_ends_in_credit(void **state)
{
    (void)state;
    const double shares[] = {0.001, SHARE, 1};
    for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
        struct budget budget;
        budget_init(&budget, shares[i]);
        spend(&budget, EVERY_ACCOUNT, SECOND, 1);
        budget_charge(&budget, ACCOUNT_PARK, shares[i] * 5 * SECOND);
        int64_t waited_ns = 0;
        for (int wakes = 0; !budget_in_credit(&budget, ACCOUNT_PARK); wakes++) {
            int64_t wait_ns = budget_wait_ns(&budget, ACCOUNT_PARK);
            assert_true(wait_ns > 0 && wakes < 100);
            budget_earn(&budget, wait_ns, 0);
            waited_ns += wait_ns;
        }
        assert_in_range(waited_ns, 5 * SECOND, 20 * SECOND);
    }
}

static void a_cost_is_charged_once_or_forgiven(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, 0.02);
    struct budget before = budget;
    budget_assign(&budget, ACCOUNT_SPIN, 3 * MILLISECOND);
    budget_forgive(&budget, SECOND);
    budget_charge_overhead(&budget, SECOND + 3 * MILLISECOND);
    assert_int_equal(budget.balance_ns[ACCOUNT_SPIN],
                     before.balance_ns[ACCOUNT_SPIN] - 3 * MILLISECOND);
    assert_int_equal(budget.balance_ns[ACCOUNT_SURVEY], before.balance_ns[ACCOUNT_SURVEY]);
}

static void parks_keep_up_with_spins_that_promise_little(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    budget.worths[ACCOUNT_SPIN] = 1e-3;
    budget.worths[ACCOUNT_PARK] = 1e-5;
    struct spending spent = spend(&budget, EVERY_ACCOUNT, 100 * SECOND, 1);
    assert_near(spent.by_account_ns[ACCOUNT_PARK], (double)spent.by_account_ns[ACCOUNT_SPIN]);
}

static void a_debt_is_paid_in_full_without_stopping_the_work(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    budget_borrow(&budget, SHARE * 10 * SECOND);
    int64_t early_ns = spend(&budget, EVERY_ACCOUNT, 10 * SECOND, 1).total_ns;
    assert_in_range(early_ns, SHARE * 5 * SECOND, SHARE * 9 * SECOND);
    assert_near(early_ns + spend(&budget, EVERY_ACCOUNT, 90 * SECOND, 1).total_ns,
                SHARE * 90 * SECOND);
}

static void a_large_debt_is_paid_sooner(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, SHARE);
    budget_borrow(&budget, SHARE * 30 * SECOND);
    assert_in_range(spend(&budget, EVERY_ACCOUNT, 60 * SECOND, 1).total_ns, SHARE * 30 * SECOND,
                    SHARE * 44 * SECOND);
}

static void holds_are_saved_for_a_spell_of_watching_but_not_without_end(void **state)
{
    (void)state;
    struct budget budget;
    budget_init(&budget, 0.02);
    budget.is_between_spells = true;
    assert_false(budget_in_credit(&budget, ACCOUNT_SPIN));
    assert_true(budget_in_credit(&budget, ACCOUNT_SURVEY));
    budget_earn(&budget, 60 * SECOND, 0);
    assert_true(budget_in_credit(&budget, ACCOUNT_SPIN));

    budget.is_between_spells = false;
    budget_charge(&budget, ACCOUNT_SPIN, 20 * MILLISECOND);
    assert_true(budget_in_credit(&budget, ACCOUNT_SPIN));
    budget_charge(&budget, ACCOUNT_SPIN, 100 * MILLISECOND);
    assert_false(budget_in_credit(&budget, ACCOUNT_SPIN));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cost_is_charged_once_or_forgiven),
        cmocka_unit_test(whichever_accounts_are_busy_spend_the_share_and_no_more),
        cmocka_unit_test(income_follows_the_larger_of_cpu_time_and_the_clock),
        cmocka_unit_test(no_account_starves),
        cmocka_unit_test(parks_keep_up_with_spins_that_promise_little),
        cmocka_unit_test(a_debt_is_paid_in_full_without_stopping_the_work),
        cmocka_unit_test(a_large_debt_is_paid_sooner),
        cmocka_unit_test(a_long_rest_is_not_followed_by_a_burst),
        cmocka_unit_test(overhead_is_paid_from_the_share),
        cmocka_unit_test(an_advance_is_paid_once_on_top_of_the_share),
        cmocka_unit_test(holds_may_overdraw_but_not_far),
        cmocka_unit_test(waiting_as_told_ends_in_credit),
        cmocka_unit_test(holds_are_saved_for_a_spell_of_watching_but_not_without_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
