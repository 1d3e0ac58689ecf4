#include "model/recheck.h"

#include "unit/unit.h"

static struct recheck with_runs(uint64_t writes, uint64_t reads)
{
    return (struct recheck){
        .sides = {
            {ACCESS_WRITE, {.function = "set"}, .is_found = true, .runs = writes, .holds = writes},
            {ACCESS_READ, {.function = "get"}, .is_found = true, .runs = reads},
        }};
}

static struct recheck merged(struct recheck first, struct recheck second)
{
    recheck_vec all = {0}, other = {0};
    vec_push(&all, first);
    vec_push(&other, second);
    rechecks_merge(&all, &other);
    assert_int_equal(all.count, 1);
    first = all.items[0];
    vec_free(&all);
    return first;
}

static enum recheck_result result_of(struct recheck recheck)
{
    return recheck_result(&recheck);
}

static void both_sides_must_run_in_one_process_and_one_be_held(void **state)
{
    (void)state;
    struct recheck unheld = with_runs(1, 1);
    unheld.sides[0].holds = 0;
    assert_int_equal(result_of(unheld), RECHECK_NOT_EXERCISED);
    assert_int_equal(result_of(with_runs(1, 1)), RECHECK_NOT_SEEN);
    assert_int_equal(result_of(merged(with_runs(1, 0), with_runs(0, 1))), RECHECK_NOT_EXERCISED);
    assert_int_equal(merged(with_runs(5, 0), with_runs(2, 1)).sides[0].holds, 2);
    assert_int_equal(merged(with_runs(5, 1), with_runs(2, 1)).sides[0].holds, 7);
}

static void one_process_that_has_the_race_decides(void **state)
{
    (void)state;
    struct recheck possible = with_runs(0, 0), confirmed = with_runs(0, 0);
    possible.race_id = confirmed.race_id = 1;
    confirmed.verdict = VERDICT_CONFIRMED;
    assert_int_equal(result_of(merged(with_runs(9, 9), possible)), RECHECK_POSSIBLE);
    assert_int_equal(result_of(merged(confirmed, possible)), RECHECK_STILL_THERE);
    assert_int_equal(result_of(merged(possible, confirmed)), RECHECK_STILL_THERE);
}

static void it_is_ordered_only_if_each_side_has_waited(void **state)
{
    (void)state;
    struct recheck recheck = with_runs(900, 900);
    recheck.sides[0].waits = 100;
    assert_false(recheck_is_ordered(&recheck));
    recheck.sides[1].waits = 2;
    assert_true(recheck_is_ordered(&recheck));
    recheck.race_id = 1;
    assert_false(recheck_is_ordered(&recheck));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_sides_must_run_in_one_process_and_one_be_held),
        cmocka_unit_test(one_process_that_has_the_race_decides),
        cmocka_unit_test(it_is_ordered_only_if_each_side_has_waited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
