/* What must hold however the weights are tuned. */
#include "policy/hold_queue.h"

#include "base/units.h"
#include "base/util.h"
#include "policy/odds.h"
#include "unit/unit.h"

#define LONGEST_SPIN (5 * MILLISECOND)

static const struct observation busy = {.hits = 100000, .watched_ns = SECOND};
static const struct observation rare = {.hits = 1, .watched_ns = 2 * SECOND};

static struct code_function functions[32];
static struct code_module module = {.functions = functions};

static struct hold_queue queue_for(int64_t max_pause_ns)
{
    memset(functions, 0, sizeof(functions));
    return (struct hold_queue){
        .max_pause_ns = max_pause_ns, .longest_spin_ns = LONGEST_SPIN, .look_ns = 20 * MILLISECOND};
}

static void observe(struct hold_queue *queue, struct site *site, const struct observation *seen)
{
    site->module = &module;
    site->function = site->function ?: queue->histories.count + 1;
    site_change(site, SITE_RUNS);
    hold_queue_observe(queue, site, seen);
}

/* Adds each site's permits to `taken`. A partner comes after its place in `gaps_ns`, unless 0. */
static void give_permits(struct hold_queue *queue, int count, const struct site *sites,
                         const int64_t *gaps_ns, int *taken)
{
    while (count--) {
        struct site *site = hold_queue_next(queue, ACCOUNT_SPIN);
        assert_non_null(site);
        hold_queue_charge(queue, site, 1, MILLISECOND);
        if (gaps_ns && gaps_ns[site - sites])
            hold_queue_note_near_miss(queue, site, gaps_ns[site - sites]);
        taken[site - sites]++;
    }
}

static void every_site_keeps_getting_permits(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[12] = {0};
    int64_t gaps_ns[ARRAY_SIZE(sites)] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
        struct observation seen = busy;
        seen.shared_hits = i % 4 == 1 ? seen.hits : 0;
        seen.private_hits = i % 4 == 2 ? seen.hits : 0;
        gaps_ns[i] = i % 4 == 3 ? MICROSECOND : 0;
        sites[i].code_class = i / 4;
        observe(&queue, &sites[i], &seen);
    }
    for (int period = 0; period < 3; period++) {
        int taken[ARRAY_SIZE(sites)] = {0};
        give_permits(&queue, 50000, sites, gaps_ns, taken);
        for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
            assert_true(taken[i] > 0);
    }
    hold_queue_free(&queue);
}

static void likelier_sites_go_first(void **state)
{
    (void)state;
    enum {
        SHARED,
        ORDINARY,
        LIBRARY,
        PRIVATE,
        COUNT
    };
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[COUNT] = {[LIBRARY].code_class = CODE_CLASS_STANDARD_LIBRARY};
    for (int i = COUNT; i-- > 0;) {
        struct observation seen = busy;
        seen.repeat_hits = seen.hits;
        seen.shared_hits = i == SHARED ? seen.hits : 0;
        seen.private_hits = i == PRIVATE ? seen.hits : 0;
        observe(&queue, &sites[i], &seen);
    }
    for (int i = 0; i < COUNT; i++) {
        assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &sites[i]);
        site_change(&sites[i], SITE_RETIRES);
    }
    hold_queue_free(&queue);
}

static void holds_go_where_looks_have_seen_another_thread(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[20] = {0};
    const int64_t gaps_ns[ARRAY_SIZE(sites)] = {[7] = 5 * MILLISECOND};
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
        observe(&queue, &sites[i], &busy);
    int taken[ARRAY_SIZE(sites)] = {0};
    give_permits(&queue, 2 * ARRAY_SIZE(sites), sites, gaps_ns, taken);
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
        assert_true(i == 7 ? taken[i] >= 15 : taken[i] <= 1);
    hold_queue_free(&queue);
}

/* One that always comes just after the hold has been waiting for it. */
static void a_partner_that_is_blocked_loses_to_one_that_is_slow(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[2] = {0};
    observe(&queue, &sites[0], &busy);
    observe(&queue, &sites[1], &busy);
    int taken[2] = {0};
    give_permits(&queue, 60, sites, (int64_t[]){MICROSECOND, 5 * MILLISECOND}, taken);
    assert_true(taken[1] > 2 * taken[0]);
    hold_queue_free(&queue);
}

static void the_unlocked_side_of_a_pair_goes_first_and_a_locked_pair_last(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[3] = {{.is_locked = true}, {.is_locked = true}, {.is_load = true}};
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
        observe(&queue, &sites[i], &busy);
    sites[1].history->meets_unlocked = true;
    hold_queue_note_partner(&queue, &sites[2], &sites[1]);
    int taken[3] = {0};
    give_permits(&queue, 60, sites, (int64_t[]){MILLISECOND, MILLISECOND, MILLISECOND}, taken);
    assert_true(taken[1] > 2 * taken[0] && taken[2] > 2 * taken[1]);
    hold_queue_free(&queue);
}

static void a_load_is_held_only_where_a_store_was_seen_until_it_is_a_partner(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site load = {.is_load = true};
    observe(&queue, &load, &rare);
    struct permit first = hold_queue_first_permit(&queue, &load);
    struct permit later = hold_queue_permit(&queue, &load, ACCOUNT_SPIN);
    assert_true(first.takes_shared && first.delay_ns == FOR_EVER);
    assert_true(later.takes_shared && later.delay_ns == FOR_EVER);
    hold_queue_note_partner(&queue, &load, NULL);
    assert_int_equal(hold_queue_permit(&queue, &load, ACCOUNT_SPIN).delay_ns, 0);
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
    const enum site_event endings[] = {SITE_LOSES_PROBE, SITE_LOSES_PERMIT, SITE_RETIRES};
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

static void holds_in_earlier_runs_count_against_a_site(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[2] = {{.earlier = {.looks = 4}}};
    observe(&queue, &sites[0], &busy);
    observe(&queue, &sites[1], &busy);
    int taken[2] = {0};
    give_permits(&queue, 6, sites, NULL, taken);
    assert_true(taken[1] > 2 * taken[0]);
    assert_int_equal(sites[0].history->holds, taken[0]);
    hold_queue_free(&queue);
}

static void long_holds_go_to_rare_sites_and_to_those_with_slow_partners(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site seldom = {0}, often = {0};
    observe(&queue, &seldom, &rare);
    observe(&queue, &often, &busy);
    assert_int_equal(hold_queue_permit(&queue, &seldom, ACCOUNT_PARK).hold_ns, queue.max_pause_ns);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_PARK), &seldom);
    site_change(&seldom, SITE_RETIRES);
    assert_null(hold_queue_next(&queue, ACCOUNT_PARK));

    hold_queue_note_near_miss(&queue, &often, 20 * MILLISECOND);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_PARK), &often);
    assert_true(hold_queue_permit(&queue, &often, ACCOUNT_PARK).hold_ns > 20 * MILLISECOND);
    /* It still gets the short ones that it would without long pauses. */
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &often);
    assert_in_range(hold_queue_permit(&queue, &often, ACCOUNT_SPIN).hold_ns, 1, LONGEST_SPIN);
    hold_queue_free(&queue);
}

static void a_quick_partner_does_not_keep_a_rare_site_from_long_holds(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site site = {0};
    observe(&queue, &site, &rare);
    for (int hold = 0; hold < 10; hold++) {
        hold_queue_charge(&queue, &site, 1, MILLISECOND);
        hold_queue_note_near_miss(&queue, &site, MICROSECOND);
    }
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_PARK), &site);
    assert_true(hold_queue_permit(&queue, &site, ACCOUNT_PARK).hold_ns > LONGEST_SPIN);
    hold_queue_free(&queue);
}

static void a_longer_pause_does_not_slow_the_first_round_of_words(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site site = {.size = 320, .never_park = true};
    observe(&queue, &site, &(struct observation){.hits = 200, .watched_ns = SECOND});
    for (unsigned word = 0; word < site_words(&site); word++) {
        assert_int_equal(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).hold_ns, MILLISECOND);
        hold_queue_charge(&queue, &site, 1, MILLISECOND);
    }
    assert_true(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).hold_ns > MILLISECOND);
    hold_queue_free(&queue);
}

static void assert_is_within_limits(struct permit permit, const struct hold_queue *queue,
                                    const struct site *site)
{
    int64_t limit_ns = MIN(queue->max_pause_ns, site->never_park ? LONGEST_SPIN : INT64_MAX);
    assert_in_range(permit.hold_ns, 1, limit_ns);
    assert_in_range(permit.fallback_ns, 1, MIN(limit_ns, LONGEST_SPIN));
    assert_true(permit.holds == 1 || permit.hold_ns <= MILLISECOND);
    assert_false(site->never_park && permit.look_ns);
}

static void no_hold_passes_its_limit_and_no_go_value_gets_a_look(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct hold_queue queue = queue_for((50 * MICROSECOND) << random_next(&seed) % 14);
        struct site site = {.never_park = round % 2, .size = random_next(&seed)};
        struct observation seen = {.hits = UINT64_C(1) << random_next(&seed) % 20};
        seen.watched_ns = random_next(&seed) % (10 * SECOND);
        observe(&queue, &site, &seen);
        assert_is_within_limits(hold_queue_first_permit(&queue, &site), &queue, &site);
        for (int step = 0; step < 4; step++) {
            enum account account = step % 2 ? ACCOUNT_PARK : ACCOUNT_SPIN;
            assert_is_within_limits(hold_queue_permit(&queue, &site, account), &queue, &site);
            hold_queue_charge(&queue, &site, 1, MILLISECOND);
            if (random_next(&seed) % 2)
                hold_queue_note_near_miss(&queue, &site, random_next(&seed) % (30 * MILLISECOND));
        }
        hold_queue_free(&queue);
    }
}

static void the_holds_of_a_wide_store_take_its_words_in_turn(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site site = {.size = 43 * 8, .never_park = true};
    observe(&queue, &site, &(struct observation){.hits = 200, .watched_ns = SECOND});
    for (unsigned word = 0; word < 43;) {
        struct permit permit = hold_queue_permit(&queue, &site, ACCOUNT_SPIN);
        assert_int_equal(permit.word, word);
        hold_queue_charge(&queue, &site, permit.holds, permit.holds * MILLISECOND);
        word += permit.holds;
    }
    hold_queue_free(&queue);
}

static void a_wide_store_gets_a_short_hold_and_a_look_at_each_word(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site site = {.size = 43 * 8};
    observe(&queue, &site, &(struct observation){.hits = 200, .watched_ns = SECOND});
    int permits = 0;
    for (; site.history->holds < 43; permits++) {
        struct permit permit = hold_queue_permit(&queue, &site, ACCOUNT_SPIN);
        assert_true(permit.needs_look && permit.hold_ns < MILLISECOND);
        hold_queue_charge(&queue, &site, permit.holds, permit.holds * permit.hold_ns);
    }
    assert_in_range(permits, 2, 10);
    assert_float_equal(site.history->odds.looks, 1, 0.01);
    hold_queue_free(&queue);
}

static void only_a_slow_store_that_is_not_rare_waits_for_a_foreign_object(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site slow = {0}, fast = {0}, seldom = {0};
    observe(&queue, &seldom,
            &(struct observation){.hits = 2, .foreign_hits = 1, .watched_ns = SECOND});
    observe(&queue, &slow,
            &(struct observation){.hits = 50, .foreign_hits = 1, .watched_ns = SECOND});
    observe(&queue, &fast,
            &(struct observation){.hits = 5000, .foreign_hits = 1, .watched_ns = SECOND});
    assert_true(hold_queue_permit(&queue, &slow, ACCOUNT_SPIN).takes_foreign);
    hold_queue_charge(&queue, &slow, 0, 0);
    int waits = 0;
    for (int i = 0; i < 100; i++) {
        struct permit permit = hold_queue_permit(&queue, &slow, ACCOUNT_SPIN);
        waits += permit.takes_foreign && permit.delay_ns == FOR_EVER;
        assert_int_equal(hold_queue_permit(&queue, &fast, ACCOUNT_SPIN).delay_ns, 0);
        assert_int_equal(hold_queue_permit(&queue, &seldom, ACCOUNT_SPIN).delay_ns, 0);
    }
    assert_in_range(waits, 50, 99);
    hold_queue_free(&queue);
}

static void a_slow_store_that_shares_waits_too_until_it_has_been_watched_for_a_while(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site site = {0};
    struct observation seen = {.hits = 5, .shared_hits = 2, .watched_ns = 100 * MILLISECOND};
    observe(&queue, &site, &seen);
    assert_true(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).takes_foreign);
    for (int i = 0; i < 30; i++)
        observe(&queue, &site, &seen);
    assert_false(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).takes_foreign);
    hold_queue_free(&queue);
}

static void a_busy_reader_of_a_rare_store_is_not_the_side_to_hold(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site of_rare = {.is_load = true}, of_busy = {.is_load = true}, other = {0}, seldom = {0};
    observe(&queue, &of_rare, &busy);
    observe(&queue, &of_busy, &busy);
    observe(&queue, &other, &busy);
    observe(&queue, &seldom, &rare);
    site_change(&seldom, SITE_RETIRES);
    hold_queue_note_partner(&queue, &of_rare, &seldom);
    hold_queue_note_partner(&queue, &of_busy, &other);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &of_busy);
    site_change(&of_busy, SITE_RETIRES);
    assert_ptr_equal(hold_queue_next(&queue, ACCOUNT_SPIN), &other);
    hold_queue_free(&queue);
}

static void holds_spread_over_functions_before_they_spread_in_one(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site sites[11] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
        sites[i].function = i < 10 ? 1 : 2;
        observe(&queue, &sites[i], &busy);
    }
    int taken[ARRAY_SIZE(sites)] = {0};
    give_permits(&queue, 2, sites, NULL, taken);
    assert_int_equal(taken[10], 1);
    hold_queue_free(&queue);
}

static void a_rare_site_has_looks_before_it_is_parked_on_the_off_chance(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site site = {0};
    observe(&queue, &site, &rare);
    assert_in_range(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).hold_ns, 1, MILLISECOND);
    hold_queue_charge(&queue, &site, 4, 4 * MILLISECOND);
    assert_int_equal(hold_queue_permit(&queue, &site, ACCOUNT_SPIN).hold_ns, queue.max_pause_ns);
    hold_queue_free(&queue);
}

static void only_an_unlocked_reader_of_a_slow_locked_word_suggests_a_handover(void **state)
{
    (void)state;
    for (int sort = 0; sort < 32; sort++) {
        struct hold_queue queue = queue_for(MILLISECOND);
        struct site store = {.is_locked = !(sort & 1), .never_park = sort & 2};
        struct site partner = {.is_load = !(sort & 4), .is_locked = sort & 8};
        observe(&queue, &store, sort & 16 ? &busy : &rare);
        observe(&queue, &partner, &busy);
        assert_int_equal(odds_suggest_handover(&store, &partner), sort == 0);
        hold_queue_free(&queue);
    }
}

static void handovers_follow_holds_in_vain_and_end_with_a_race(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(200 * MILLISECOND);
    struct site store = {.is_locked = true}, load = {.is_load = true}, lock = {.is_lock = true};
    observe(&queue, &store, &rare);
    store.history->reader = &load;
    store.history->lock = &lock;
    assert_null(hold_queue_permit(&queue, &store, ACCOUNT_SPIN).reader);

    give_permits(&queue, 3, &store, (int64_t[]){MICROSECOND}, (int[1]){0});
    struct permit permit = hold_queue_permit(&queue, &store, ACCOUNT_SPIN);
    assert_ptr_equal(permit.reader, &load);
    assert_in_range(permit.hold_ns, MILLISECOND, LONGEST_SPIN);
    assert_null(hold_queue_permit(&queue, &store, ACCOUNT_PARK).reader);

    float worth = store.history->spin_worth;
    for (int lapsed = 0; lapsed < 10; lapsed++)
        hold_queue_charge(&queue, &store, 0, 0);
    assert_true(store.history->spin_worth < worth / 4);

    hold_queue_note_overlap(&queue, &store, OVERLAP_NEW_RACE);
    assert_null(hold_queue_permit(&queue, &store, ACCOUNT_SPIN).reader);
    hold_queue_free(&queue);
}

static void a_few_shared_hits_among_many_say_less_than_a_large_share(void **state)
{
    (void)state;
    struct hold_queue queue = queue_for(MILLISECOND);
    struct site reused = {0}, shared = {0};
    observe(&queue, &reused,
            &(struct observation){.hits = 100, .shared_hits = 1, .watched_ns = SECOND});
    observe(&queue, &shared,
            &(struct observation){.hits = 100, .shared_hits = 40, .watched_ns = SECOND});
    assert_true(shared.history->spin_worth > 4 * reused.history->spin_worth);
    hold_queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_site_keeps_getting_permits),
        cmocka_unit_test(likelier_sites_go_first),
        cmocka_unit_test(holds_go_where_looks_have_seen_another_thread),
        cmocka_unit_test(a_partner_that_is_blocked_loses_to_one_that_is_slow),
        cmocka_unit_test(the_unlocked_side_of_a_pair_goes_first_and_a_locked_pair_last),
        cmocka_unit_test(a_load_is_held_only_where_a_store_was_seen_until_it_is_a_partner),
        cmocka_unit_test(a_site_has_one_permit_at_a_time_and_none_once_retired),
        cmocka_unit_test(holds_in_earlier_runs_count_against_a_site),
        cmocka_unit_test(long_holds_go_to_rare_sites_and_to_those_with_slow_partners),
        cmocka_unit_test(a_quick_partner_does_not_keep_a_rare_site_from_long_holds),
        cmocka_unit_test(a_longer_pause_does_not_slow_the_first_round_of_words),
        cmocka_unit_test(no_hold_passes_its_limit_and_no_go_value_gets_a_look),
        cmocka_unit_test(the_holds_of_a_wide_store_take_its_words_in_turn),
        cmocka_unit_test(a_wide_store_gets_a_short_hold_and_a_look_at_each_word),
        cmocka_unit_test(only_a_slow_store_that_is_not_rare_waits_for_a_foreign_object),
        cmocka_unit_test(a_slow_store_that_shares_waits_too_until_it_has_been_watched_for_a_while),
        cmocka_unit_test(a_busy_reader_of_a_rare_store_is_not_the_side_to_hold),
        cmocka_unit_test(holds_spread_over_functions_before_they_spread_in_one),
        cmocka_unit_test(a_rare_site_has_looks_before_it_is_parked_on_the_off_chance),
        cmocka_unit_test(only_an_unlocked_reader_of_a_slow_locked_word_suggests_a_handover),
        cmocka_unit_test(handovers_follow_holds_in_vain_and_end_with_a_race),
        cmocka_unit_test(a_few_shared_hits_among_many_say_less_than_a_large_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
