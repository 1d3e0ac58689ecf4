/* Whose turn it is, and when one may start. */
#include "agent/node_budget.h"
#include "agent/run_queue.h"
#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

static pid_t take_turn(struct run_queue *queue, int64_t now_ns, bool goes_well)
{
    struct process_id next;
    if (!run_queue_begin_turn(queue, now_ns, &next))
        return 0;
    run_queue_end_turn(queue, next, goes_well, now_ns);
    return next.pid;
}

static void workloads_share_equally_however_they_restart_or_multiply(void **state)
{
    (void)state;
    struct run_queue queue = {0};
    int turns[5] = {0};
    for (int64_t round = 1; round <= 300; round++) {
        run_queue_offer(&queue, "steady", (struct process_id){1, 1}, round * SECOND);
        run_queue_offer(&queue, "restarts", (struct process_id){2, round}, round * SECOND);
        run_queue_offer(&queue, "replicas", (struct process_id){3, 1}, round * SECOND);
        run_queue_offer(&queue, "replicas", (struct process_id){4, 1}, round * SECOND);
        run_queue_drop_absent(&queue, round * SECOND);
        turns[take_turn(&queue, round * SECOND, true)]++;
    }
    assert_memory_equal(turns, ((int[]){0, 100, 100, 50, 50}), sizeof(turns));
    assert_int_equal(queue.members.count, 4);
    run_queue_drop_absent(&queue, 86400 * SECOND);
    assert_int_equal(queue.members.count + queue.workloads.count, 0);
    run_queue_free(&queue);
}

static void a_process_never_has_two_turns_at_once(void **state)
{
    (void)state;
    struct run_queue queue = {0};
    struct process_id only = {1, 1}, next;
    run_queue_offer(&queue, "a", only, SECOND);
    assert_true(run_queue_begin_turn(&queue, SECOND, &next));
    run_queue_drop_absent(&queue, 86400 * SECOND);
    run_queue_offer(&queue, "a", only, 86401 * SECOND);
    assert_false(run_queue_begin_turn(&queue, 86401 * SECOND, &next));
    run_queue_end_turn(&queue, only, true, 86401 * SECOND);
    assert_int_equal(take_turn(&queue, 86401 * SECOND, true), 1);
    run_queue_free(&queue);
}

static void refusals_double_the_wait_up_to_an_hour(void **state)
{
    (void)state;
    struct run_queue queue = {0};
    int64_t now_ns = SECOND;
    run_queue_offer(&queue, "a", (struct process_id){1, 1}, now_ns);
    for (int i = 0; i < 12; i++) {
        assert_int_equal(take_turn(&queue, now_ns, false), 1);
        now_ns += MIN(10 << i, 3600) * SECOND;
        assert_int_equal(take_turn(&queue, now_ns - 1, false), 0);
    }
    assert_int_equal(take_turn(&queue, now_ns, true), 1);
    assert_int_equal(take_turn(&queue, now_ns, true), 1);
    run_queue_free(&queue);
}

static void spending_follows_the_budget_to_within_one_turn(void **state)
{
    (void)state;
    struct node_budget budget = {.share = 0.05, .turn_ns = 30 * SECOND};
    uint64_t seed = 1;
    for (int second = 0; second < 100000; second++) {
        node_budget_earn(&budget, SECOND);
        if (node_budget_is_in_credit(&budget))
            node_budget_spend(&budget, EXPENSE_SAMPLING, random_next(&seed) % (3 * SECOND));
        assert_in_range(budget.spent_ns[EXPENSE_SAMPLING] - budget.earned_ns + SECOND, 0,
                        4 * SECOND);
        assert_false(node_budget_is_overdrawn(&budget));
    }
}

static void an_idle_week_saves_no_more_than_one_turn(void **state)
{
    (void)state;
    struct node_budget budget = {.share = 0.5, .turn_ns = 10 * SECOND};
    node_budget_earn(&budget, 7 * 86400 * SECOND);
    node_budget_spend(&budget, EXPENSE_LOADING, 5 * SECOND + 1);
    assert_false(node_budget_is_in_credit(&budget));
    node_budget_spend(&budget, EXPENSE_LOADING, 150 * SECOND);
    assert_true(node_budget_is_overdrawn(&budget));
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
