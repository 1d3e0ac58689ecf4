#include "model/digest.h"

#include "base/util.h"
#include "unit/recording/sample_run.h"
#include "unit/unit.h"

#define NATIVE_ID 0xabc
#define SUPPRESSED_ID 0x5ca1ab1e
#define GO_ID 0xfedcba9876543210

static void add(struct digest *digest, struct run run)
{
    digest_add(digest, &run);
}

static struct digest sample_digest(void)
{
    struct digest digest = {0};
    add(&digest, sample_run());
    digest_finish(&digest);
    return digest;
}

static void recordings_of_one_process_are_added_up(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    struct run earlier = sample_run();
    earlier.info.started_unix_ns -= 60 * SECOND;
    earlier.stats.threads = 11;
    earlier.stats.unsampled = "libc.so.6 libm.so.6 libc.so libm.so.6";
    earlier.complete = false;
    add(&digest, earlier);
    digest_finish(&digest);

    assert_int_equal(digest.origins.count, 1);
    assert_int_equal(digest.origins.items[0].recordings, 2);
    assert_false(digest_is_complete(&digest));
    assert_int_equal(digest.stats.holds, 2 * 640);
    assert_int_equal(digest.stats.threads, 11);
    assert_string_equal(digest.stats.unsampled, "libc.so.6 libm.so.6 libc.so");
    assert_int_equal(digest.stats.stores_known, 10783);
    const struct race *race = &digest_find(&digest, GO_ID)->race;
    assert_int_equal(race->count, 24);
    assert_int_equal(race->first_seen_ns, 1300 * MILLISECOND);
    assert_int_equal(race->last_seen_ns, 89 * SECOND);
    assert_int_equal(race->sightings.count, 2);
    assert_int_equal(race->sightings.items[1].count, 6);
    digest_free(&digest);
}

static void any_difference_makes_another_process(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    for (size_t i = 0; i < 7; i++) {
        struct run run = sample_run();
        struct run_info *info = &run.info;
        const char **names[] = {&info->host,      &info->executable, &info->build_id,
                                &info->container, &info->pod,        &info->pod_namespace};
        if (i < ARRAY_SIZE(names))
            *names[i] = "other";
        else
            info->pid++;
        add(&digest, run);
    }
    assert_int_equal(digest.origins.count, 8);
    assert_int_equal(digest_count_hosts(&digest, digest_find(&digest, GO_ID)), 2);
    assert_null(digest_common_info(&digest).host);
    assert_true(digest_common_info(&digest).budget == 0.02);
    digest_free(&digest);
}

static void the_best_evidence_stays_with_its_process(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    struct run better = sample_run();
    struct race *race = &better.races.items[0];
    better.info.host = "web-2";
    race->verdict = race->sightings.items[0].verdict = VERDICT_CONFIRMED;
    race->reason = NULL;
    race->accesses[0].stack.items[0].line = race->sightings.items[0].frames[0].line = 99;
    add(&digest, better);
    add(&digest, sample_run());

    const struct finding *finding = digest_find(&digest, NATIVE_ID);
    assert_int_equal(finding->origin, 1);
    assert_null(finding->race.reason);
    assert_int_equal(finding->race.accesses[0].stack.items[0].line, 99);
    assert_int_equal(finding->race.sightings.items[0].frames[0].line, 99);
    assert_int_equal(finding->race.sightings.items[1].count, 2);
    assert_int_equal(finding->occurrences.items[0].verdict, VERDICT_POSSIBLE);
    assert_int_equal(finding->occurrences.items[1].verdict, VERDICT_CONFIRMED);
    assert_int_equal(digest_find(&digest, GO_ID)->origin, 0);
    digest_free(&digest);
}

static void random_runs_merge_to_their_sums(void **state)
{
    (void)state;
    enum {
        IDS = 40,
        PIDS = 9
    };
    uint64_t seed = 1, counts[IDS][PIDS] = {0};
    enum verdict verdicts[IDS] = {0};
    struct digest digest = {0};
    for (int round = 0; round < 400; round++) {
        struct run run = {.info.pid = random_next(&seed) % PIDS};
        for (int i = 0; i < 5; i++) {
            struct race race = sample_native_race();
            race.id = random_next(&seed) % IDS;
            race.count = 1 + random_next(&seed) % 1000;
            race.verdict = random_next(&seed) % 50 == 0;
            race.sightings.items[0].frames[0].line = 1 + random_next(&seed) % 100;
            counts[race.id][run.info.pid] += race.count;
            verdicts[race.id] = MAX(verdicts[race.id], race.verdict);
            vec_push(&run.races, race);
        }
        add(&digest, run);
        if (round % 37 == 0)
            digest_finish(&digest);
    }
    digest_finish(&digest);

    assert_int_equal(digest.findings.count, IDS);
    vec_for_each (finding, &digest.findings) {
        uint64_t id = finding->race.id, total = 0;
        assert_int_equal(finding->race.verdict, verdicts[id]);
        assert_in_range(finding->race.sightings.count, 1, RACE_MAX_MERGED_SIGHTINGS);
        for (int pid = 0; pid < PIDS; pid++)
            total += counts[id][pid];
        assert_int_equal(finding->race.count, total);
        vec_for_each (each, &finding->occurrences) {
            assert_int_equal(each->count, counts[id][digest.origins.items[each->origin].info.pid]);
            assert_true(each == finding->occurrences.items || each[-1].origin < each->origin);
        }
    }
    digest_free(&digest);
}

static void counts_stop_at_the_top(void **state)
{
    (void)state;
    struct digest digest = sample_digest();
    struct run run = sample_run();
    run.races.items[1].count = run.stats.holds = UINT64_MAX;
    run.races.items[1].first_seen_ns = INT64_MAX;
    add(&digest, run);
    digest_finish(&digest);
    assert_int_equal(digest_find(&digest, GO_ID)->race.count, UINT64_MAX);
    assert_int_equal(digest.stats.holds, UINT64_MAX);
    digest_free(&digest);
}

static struct shared_variable shared_variable_at(uint32_t line, double rate, uint64_t race_id)
{
    struct shared_variable shared = {.variable = "n", .rate = rate, .holds = 2, .race_id = race_id};
    shared_variable_add_accessor(&shared,
                                 &(struct accessor){sample_frame("f", "a.c", line), ACCESS_WRITE});
    return shared;
}

static void shared_variables_merge_by_writer_and_stay_bounded(void **state)
{
    (void)state;
    struct digest digest = {0};
    for (uint32_t round = 0; round < 2 * DIGEST_MAX_SHARED_VARIABLES; round++) {
        struct run run = sample_run();
        vec_push(&run.variables, shared_variable_at(1, round % 7, GO_ID));
        vec_push(&run.variables,
                 shared_variable_at(2 + round, round, round == 9 ? SUPPRESSED_ID : 0));
        add(&digest, run);
    }
    digest_finish(&digest);
    assert_int_equal(digest.variables.count, DIGEST_MAX_SHARED_VARIABLES);
    const struct shared_variable *racy = &digest.variables.items[0], *hottest = racy + 1;
    assert_int_equal(racy->verdict, VERDICT_CONFIRMED);
    assert_int_equal(racy->holds, 4 * DIGEST_MAX_SHARED_VARIABLES);
    assert_true(racy->rate == 6 && hottest->rate == 2 * DIGEST_MAX_SHARED_VARIABLES - 1);
    assert_true(vec_last(&digest.variables)->rate == 9 && !vec_last(&digest.variables)->race_id);
    digest_free(&digest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recordings_of_one_process_are_added_up),
        cmocka_unit_test(any_difference_makes_another_process),
        cmocka_unit_test(the_best_evidence_stays_with_its_process),
        cmocka_unit_test(random_runs_merge_to_their_sums),
        cmocka_unit_test(counts_stop_at_the_top),
        cmocka_unit_test(shared_variables_merge_by_writer_and_stay_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
