/* Whose turn it is, and when one may start. */
#include "agent/node_budget.h"
#include "agent/run_queue.h"
#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

static pid_t take_turn(struct rota *rota, int64_t now_ns, bool goes_well)
{
    struct process_id next;
    if (!rota_begin_turn(rota, now_ns, &next))
        return 0;
    rota_end_turn(rota, next, goes_well, now_ns);
    return next.pid;
}

static void workloads_share_equally_however_they_restart_or_multiply(void **state)
{
    (void)state;
    struct rota rota = {0};
    int turns[5] = {0};
    for (int64_t round = 1; round <= 300; round++) {
        rota_offer(&rota, "steady", (struct process_id){1, 1}, round * SECOND);
        rota_offer(&rota, "restarts", (struct process_id){2, round}, round * SECOND);
        rota_offer(&rota, "replicas", (struct process_id){3, 1}, round * SECOND);
        rota_offer(&rota, "replicas", (struct process_id){4, 1}, round * SECOND);
        rota_drop_absent(&rota, round * SECOND);
        turns[take_turn(&rota, round * SECOND, true)]++;
    }
    assert_memory_equal(turns, ((int[]){0, 100, 100, 50, 50}), sizeof(turns));
    assert_int_equal(rota.members.count, 4);
    rota_drop_absent(&rota, 86400 * SECOND);
    assert_int_equal(rota.members.count + rota.workloads.count, 0);
    rota_free(&rota);
}

static void a_process_never_has_two_turns_at_once(void **state)
{
    (void)state;
    struct rota rota = {0};
    struct process_id only = {1, 1}, next;
    rota_offer(&rota, "a", only, SECOND);
    assert_true(rota_begin_turn(&rota, SECOND, &next));
    rota_drop_absent(&rota, 86400 * SECOND);
    rota_offer(&rota, "a", only, 86401 * SECOND);
    assert_false(rota_begin_turn(&rota, 86401 * SECOND, &next));
    rota_end_turn(&rota, only, true, 86401 * SECOND);
    assert_int_equal(take_turn(&rota, 86401 * SECOND, true), 1);
    rota_free(&rota);
}

static void refusals_double_the_wait_up_to_an_hour(void **state)
{
    (void)state;
    struct rota rota = {0};
    int64_t now_ns = SECOND;
    rota_offer(&rota, "a", (struct process_id){1, 1}, now_ns);
    for (int i = 0; i < 12; i++) {
        assert_int_equal(take_turn(&rota, now_ns, false), 1);
        now_ns += MIN(10 << i, 3600) * SECOND;
        assert_int_equal(take_turn(&rota, now_ns - 1, false), 0);
    }
    assert_int_equal(take_turn(&rota, now_ns, true), 1);
    assert_int_equal(take_turn(&rota, now_ns, true), 1);
    rota_free(&rota);
}

static void spending_follows_the_budget_to_within_one_turn(void **state)
{
    (void)state;
    struct purse purse = {.share = 0.05, .turn_ns = 30 * SECOND};
    uint64_t seed = 1;
    for (int second = 0; second < 100000; second++) {
        purse_earn(&purse, SECOND);
        if (purse_is_in_credit(&purse))
            purse_spend(&purse, EXPENSE_SAMPLING, random_next(&seed) % (3 * SECOND));
        assert_in_range(purse.spent_ns[EXPENSE_SAMPLING] - purse.earned_ns + SECOND, 0, 4 * SECOND);
        assert_false(purse_is_overdrawn(&purse));
    }
}

static void an_idle_week_saves_no_more_than_one_turn(void **state)
{
    (void)state;
    struct purse purse = {.share = 0.5, .turn_ns = 10 * SECOND};
    purse_earn(&purse, 7 * 86400 * SECOND);
    purse_spend(&purse, EXPENSE_LOADING, 5 * SECOND + 1);
    assert_false(purse_is_in_credit(&purse));
    purse_spend(&purse, EXPENSE_LOADING, 150 * SECOND);
    assert_true(purse_is_overdrawn(&purse));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workloads_share_equally_however_they_restart_or_multiply),
        cmocka_unit_test(a_process_never_has_two_turns_at_once),
        cmocka_unit_test(refusals_double_the_wait_up_to_an_hour),
        cmocka_unit_test(spending_follows_the_budget_to_within_one_turn),
        cmocka_unit_test(an_idle_week_saves_no_more_than_one_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
