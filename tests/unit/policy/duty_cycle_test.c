#include "policy/duty_cycle.h"

#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

#define TICK (50 * MILLISECOND)
#define INCOME 0.006

struct history {
    int64_t on_ns, cost_ns, taken_ns;
    unsigned spells;
};

static void advance(struct duty_cycle *duty, double cost, int64_t time_ns, struct history *history)
{
    struct duty_cycle_terms terms = {INCOME, cost, (int64_t)(cost * SECOND / 2)};
    for (int64_t now = 0; now < time_ns; now += TICK) {
        bool was_on = duty->on;
        int64_t taken_ns = duty_cycle_advance(duty, &terms, TICK);
        assert_in_range(taken_ns, 0, INCOME * TICK);
        history->taken_ns += taken_ns;
        history->on_ns += was_on ? TICK : 0;
        history->cost_ns += was_on ? (int64_t)(cost * TICK) + (duty->on ? 0 : terms.ending_ns) : 0;
        history->spells += duty->on && !was_on;
    }
}

static void an_affordable_cost_is_always_borne(void **state)
{
    (void)state;
    struct history history = {0};
    advance(&(struct duty_cycle){0}, INCOME * 0.9, 100 * SECOND, &history);
    assert_int_equal(history.on_ns, 100 * SECOND - TICK);
    assert_in_range(history.taken_ns, history.cost_ns, INCOME * 92 * SECOND);
}

static void a_dear_cost_is_paid_for_before_it_is_borne(void **state)
{
    (void)state;
    for (int times = 2; times <= 32; times *= 2) {
        struct duty_cycle duty = {0};
        struct history history = {0};
        for (int second = 0; second < 1000; second++) {
            advance(&duty, INCOME * times, SECOND, &history);
            assert_true(history.cost_ns <= history.taken_ns + INCOME * times * TICK);
        }
        assert_true(history.spells > 5);
        assert_true(history.on_ns > 1000 * SECOND / times / 2);
    }
}

static void a_load_that_keeps_changing_stays_within_the_income(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct duty_cycle duty = {0};
    struct history history = {0};
    for (int phase = 0; phase < 2000; phase++) {
        double cost = INCOME * (double)(random_next(&seed) % 100) / 20;
        advance(&duty, cost, TICK * (int64_t)(1 + random_next(&seed) % 100), &history);
        assert_true(history.cost_ns <= history.taken_ns + INCOME * 3 * SECOND);
    }
    assert_true(history.on_ns > 1000 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_affordable_cost_is_always_borne),
        cmocka_unit_test(a_dear_cost_is_paid_for_before_it_is_borne),
        cmocka_unit_test(a_load_that_keeps_changing_stays_within_the_income),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
