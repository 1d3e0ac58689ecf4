/* What must hold however the weights are tuned. */
#include "policy/hold_queue.h"

#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

static const struct observation busy = {.hits = 100000, .watched_ns = SECOND};
static const struct observation rare = {.hits = 1, .watched_ns = 2 * SECOND};

/* Adds each store's turns to its place in `taken`. */
static void take_turns(struct turns *turns, int count, const struct store *stores, int *taken)
{
    while (count--) {
        struct store *store = turns_next(turns, ACCOUNT_SPIN);
        assert_non_null(store);
        turns_end(turns, store, 1, 100 * MICROSECOND);
        taken[store - stores]++;
    }
}

static void every_store_keeps_getting_turns(void **state)
{
    (void)state;
    struct turns turns = {.max_pause_ns = MILLISECOND};
    struct store stores[12] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
        struct observation seen = busy;
        seen.shared_hits = i % 4 == 1 ? seen.hits : 0;
        seen.private_hits = i % 4 == 2 ? seen.hits : 0;
        stores[i].code_class = i / 4;
        turns_observe(&turns, &stores[i], &seen);
        stores[i].running->in_known_race = i % 4 == 3;
    }
    for (int period = 0; period < 3; period++) {
        int taken[ARRAY_SIZE(stores)] = {0};
        take_turns(&turns, 50000, stores, taken);
        for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
            assert_true(taken[i] > 0);
    }
    turns_free(&turns);
}

static void likelier_stores_get_more_turns(void **state)
{
    (void)state;
    enum {
        ORDINARY,
        SHARED,
        PRIVATE,
        LIBRARY,
        KNOWN,
        COUNT
    };
    struct turns turns = {.max_pause_ns = MILLISECOND};
    struct store stores[COUNT] = {[LIBRARY].code_class = CODE_CLASS_STANDARD_LIBRARY};
    for (int i = 0; i < COUNT; i++) {
        struct observation seen = busy;
        seen.shared_hits = i == SHARED || i == KNOWN ? seen.hits : 0;
        seen.private_hits = i == PRIVATE ? seen.hits : 0;
        turns_observe(&turns, &stores[i], &seen);
    }
    stores[KNOWN].running->in_known_race = true;

    int taken[COUNT] = {0};
    take_turns(&turns, 200, stores, taken);
    assert_true(taken[SHARED] > taken[ORDINARY] && taken[SHARED] > taken[KNOWN]);
    assert_true(taken[ORDINARY] > taken[LIBRARY] && taken[ORDINARY] > taken[PRIVATE]);
    turns_free(&turns);
}

static void a_store_has_one_turn_at_a_time_and_none_once_retired(void **state)
{
    (void)state;
    struct turns turns = {.max_pause_ns = MILLISECOND};
    struct store store = {0};
    assert_null(turns_next(&turns, ACCOUNT_SPIN));
    turns_observe(&turns, &store, &busy);
    turns_observe(&turns, &store, &busy);
    assert_ptr_equal(turns_next(&turns, ACCOUNT_SPIN), &store);
    assert_null(turns_next(&turns, ACCOUNT_SPIN));
    turns_end(&turns, &store, 0, 0);
    assert_ptr_equal(turns_next(&turns, ACCOUNT_SPIN), &store);
    turns_end(&turns, &store, 1, 0);
    store.retired = true;
    assert_null(turns_next(&turns, ACCOUNT_SPIN));
    turns_free(&turns);
}

static void a_latecomer_neither_waits_long_nor_takes_over(void **state)
{
    (void)state;
    struct turns turns = {.max_pause_ns = MILLISECOND};
    struct store stores[2] = {0};
    turns_observe(&turns, &stores[0], &busy);
    take_turns(&turns, 10000, stores, (int[2]){0});

    int taken[2] = {0};
    turns_observe(&turns, &stores[1], &busy);
    take_turns(&turns, 200, stores, taken);
    assert_true(taken[0] > 0 && taken[1] >= taken[0]);
    turns_free(&turns);
}

static void rare_stores_get_the_long_holds(void **state)
{
    (void)state;
    struct turns turns = {.max_pause_ns = 200 * MILLISECOND};
    struct store seldom = {0}, often = {0};
    turns_observe(&turns, &seldom, &rare);
    turns_observe(&turns, &often, &busy);
    assert_int_equal(turns_hold_ns(&turns, &seldom), turns.max_pause_ns);
    assert_in_range(turns_hold_ns(&turns, &often), 1, RW_SPIN_MAX_NS);
    assert_ptr_equal(turns_next(&turns, ACCOUNT_PARK), &seldom);
    assert_null(turns_next(&turns, ACCOUNT_PARK));
    assert_ptr_equal(turns_next(&turns, ACCOUNT_SPIN), &often);

    turns_end(&turns, &seldom, 1, 0);
    turns_observe(&turns, &seldom, &busy);
    assert_null(turns_next(&turns, ACCOUNT_PARK));
    assert_ptr_equal(turns_next(&turns, ACCOUNT_SPIN), &seldom);
    turns_free(&turns);
}

static void no_hold_passes_its_limit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct turns turns = {.max_pause_ns = (50 * MICROSECOND) << random_next(&seed) % 14};
        struct store store = {.never_park = round % 2};
        int64_t limit_ns = MIN(turns.max_pause_ns, store.never_park ? RW_SPIN_MAX_NS : INT64_MAX);
        assert_in_range(turns_hold_ns(&turns, &store), 1, limit_ns);
        struct observation seen = {.hits = UINT64_C(1) << random_next(&seed) % 20};
        seen.watched_ns = random_next(&seed) % (10 * SECOND);
        turns_observe(&turns, &store, &seen);
        assert_in_range(turns_hold_ns(&turns, &store), 1, limit_ns);
        turns_free(&turns);
    }
}

static void only_holds_that_are_short_and_well_apart_come_several_to_a_turn(void **state)
{
    (void)state;
    const struct observation moderate = {.hits = 100, .watched_ns = SECOND};
    struct turns turns = {.max_pause_ns = MILLISECOND};
    struct store stores[3] = {0};
    turns_observe(&turns, &stores[0], &busy);
    turns_observe(&turns, &stores[1], &moderate);
    turns_observe(&turns, &stores[2], &rare);
    for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
        assert_int_equal(turns_extra_holds(&turns, &stores[i]) > 0, i == 1);
    turns.max_pause_ns = SECOND;
    assert_int_equal(turns_extra_holds(&turns, &stores[1]), 0);
    turns_free(&turns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_store_keeps_getting_turns),
        cmocka_unit_test(likelier_stores_get_more_turns),
        cmocka_unit_test(only_holds_that_are_short_and_well_apart_come_several_to_a_turn),
        cmocka_unit_test(a_store_has_one_turn_at_a_time_and_none_once_retired),
        cmocka_unit_test(a_latecomer_neither_waits_long_nor_takes_over),
        cmocka_unit_test(rare_stores_get_the_long_holds),
        cmocka_unit_test(no_hold_passes_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
