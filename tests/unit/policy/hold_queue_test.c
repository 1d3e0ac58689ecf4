/* What must hold however the weights are tuned. */
#include "policy/hold_queue.h"

#include "base/units.h"
#include "base/util.h"
#include "unit/unit.h"

#define LONGEST_SPIN (5 * MILLISECOND)

static const struct observation busy = {.hits = 100000, .watched_ns = SECOND};
static const struct observation rare = {.hits = 1, .watched_ns = 2 * SECOND};

static struct code_module module;

static struct hold_queue queue_for(int64_t max_pause_ns)
{
    return (struct hold_queue){.max_pause_ns = max_pause_ns, .longest_spin_ns = LONGEST_SPIN};
}

static void observe(struct hold_queue *queue, struct site *site, const struct observation *seen)
{
    site->module = &module;
    site_change(site, SITE_RUNS);
    hold_queue_observe(queue, site, seen);
}

/* Adds each site's permits to its place in `taken`. */
static void give_permits(struct hold_queue *queue, int count, const struct site *sites, int *taken)
{
    while (count--) {
        struct site *site = hold_queue_next(queue, ACCOUNT_SPIN);
        assert_non_null(site);
        hold_queue_charge(queue, site, 1);
        taken[site - sites]++;
    }
}

static void every_site_keeps_getting_permits(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[12] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
        struct observation seen = busy;
        seen.shared_hits = i % 4 == 1 ? seen.hits : 0;
        seen.private_hits = i % 4 == 2 ? seen.hits : 0;
        sites[i].code_class = i / 4;
        observe(&queue, &sites[i], &seen);
        sites[i].in_known_race = i % 4 == 3;
    }
    for (int period = 0; period < 3; period++) {
        int taken[ARRAY_SIZE(sites)] = {0};
        give_permits(&queue, 50000, sites, taken);
        for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
            assert_true(taken[i] > 0);
    }
    hold_queue_free(&queue);
}

static void likelier_sites_get_more_permits(void **state)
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
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[COUNT] = {[LIBRARY].code_class = CODE_CLASS_STANDARD_LIBRARY};
    for (int i = 0; i < COUNT; i++) {
        struct observation seen = busy;
        seen.shared_hits = i == SHARED || i == KNOWN ? seen.hits : 0;
        seen.private_hits = i == PRIVATE ? seen.hits : 0;
        observe(&queue, &sites[i], &seen);
    }
    sites[KNOWN].in_known_race = true;

    int taken[COUNT] = {0};
    give_permits(&queue, 200, sites, taken);
    assert_true(taken[SHARED] > taken[ORDINARY] && taken[SHARED] > taken[KNOWN]);
    assert_true(taken[ORDINARY] > taken[LIBRARY] && taken[ORDINARY] > taken[PRIVATE]);
    hold_queue_free(&queue);
}

static void a_site_has_one_permit_at_a_time_and_none_once_retired(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site site = {0};
    assert_null(hold_queue_next(&queue, ACCOUNT_SPIN));
    observe(&queue, &site, &busy);
    observe(&queue, &site, &busy);
    const enum site_event endings[] = {SITE_LOSES_PROBE, SITE_IS_HELD, SITE_RETIRES};
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &site);
        if (site.state == SITE_WAITING)
            site_change(&site, SITE_GETS_PROBE);
        site_change(&site, SITE_GETS_PERMIT);
        assert_null(hold_queue_next(&queue, ACCOUNT_SPIN));
        site_change(&site, endings[i]);
    }
    site_change(&site, SITE_LOSES_PROBE);
    assert_null(hold_queue_next(&queue, ACCOUNT_SPIN));
    hold_queue_free(&queue);
}

static void a_latecomer_neither_waits_long_nor_takes_over(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[2] = {0};
    observe(&queue, &sites[0], &busy);
    give_permits(&queue, 10000, sites, (int[2]){0});

    int taken[2] = {0};
    observe(&queue, &sites[1], &busy);
    give_permits(&queue, 200, sites, taken);
    assert_true(taken[0] > 0 && taken[1] >= taken[0]);
    hold_queue_free(&queue);
}

static void holds_in_earlier_runs_count_against_a_site(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[2] = {{.earlier_holds = 1000}};
    observe(&queue, &sites[0], &busy);
    observe(&queue, &sites[1], &busy);
    int taken[2] = {0};
    give_permits(&queue, 20, sites, taken);
    assert_true(taken[1] > 2 * taken[0]);
    assert_int_equal(sites[0].history->holds, taken[0]);
    hold_queue_free(&queue);
}

static void rare_sites_get_the_long_holds(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site seldom = {0}, often = {0};
    observe(&queue, &seldom, &rare);
    observe(&queue, &often, &busy);
    assert_int_equal(hold_queue_permit(&queue, &seldom).hold_ns, queue.max_pause_ns);
    assert_in_range(hold_queue_permit(&queue, &often).hold_ns, 1, LONGEST_SPIN);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_PARK), &seldom);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &often);

    site_change(&often, SITE_RETIRES);
    assert_null(hold_queue_next(&queue, ACCOUNT_SPIN));
    observe(&queue, &seldom, &busy);
    assert_null(hold_queue_next(&queue, ACCOUNT_PARK));
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &seldom);
    hold_queue_free(&queue);
}

static void no_hold_passes_its_limit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct hold_queue queue = queue_for((50 * MICROSECOND) << random_next(&seed) % 14);
        struct site site = {.never_park = round % 2};
        int64_t limit_ns = MIN(queue.max_pause_ns, site.never_park ? LONGEST_SPIN : INT64_MAX);
        struct permit first = hold_queue_first_permit(&queue, &site);
        assert_in_range(first.hold_ns, 1, limit_ns);
        assert_in_range(first.fallback_ns, 1, MIN(limit_ns, LONGEST_SPIN));
        struct observation seen = {.hits = UINT64_C(1) << random_next(&seed) % 20};
        seen.watched_ns = random_next(&seed) % (10 * SECOND);
        observe(&queue, &site, &seen);
        assert_in_range(hold_queue_permit(&queue, &site).hold_ns, 1, limit_ns);
        hold_queue_free(&queue);
    }
}

static void only_holds_that_are_short_and_well_apart_come_several_to_a_permit(void **state)
{
    (void)state;
    const struct observation moderate = {.hits = 100, .watched_ns = SECOND};
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[3] = {0};
    observe(&queue, &sites[0], &busy);
    observe(&queue, &sites[1], &moderate);
    observe(&queue, &sites[2], &rare);
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
        assert_int_equal(hold_queue_permit(&queue, &sites[i]).holds > 1, i == 1);
    queue.max_pause_ns = SECOND;
    assert_int_equal(hold_queue_permit(&queue, &sites[1]).holds, 1);
    hold_queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_site_keeps_getting_permits),
        cmocka_unit_test(likelier_sites_get_more_permits),
        cmocka_unit_test(only_holds_that_are_short_and_well_apart_come_several_to_a_permit),
        cmocka_unit_test(a_site_has_one_permit_at_a_time_and_none_once_retired),
        cmocka_unit_test(a_latecomer_neither_waits_long_nor_takes_over),
        cmocka_unit_test(holds_in_earlier_runs_count_against_a_site),
        cmocka_unit_test(rare_sites_get_the_long_holds),
        cmocka_unit_test(no_hold_passes_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
