/* What must hold of the whole policy, in any program and however it is tuned. */
#include "sim/simulation.h"

#include "sim/dice.h"
#include "unit/unit.h"

#define MODELS "tests/sim/models/"
#define PROGRAMS 24

static struct model read_model(const char *path)
{
    struct model model = {0};
    assert_ok(model_read_file(&model, path));
    return model;
}

/* Evenly in the logarithm. */
static double roll_between(uint64_t *seed, double least, double most)
{
    return least * pow(most / least, roll(seed));
}

static struct model random_model(uint64_t seed)
{
    struct model model = read_model(MODELS "machine.model");
    model.uprobes = (int)(seed % 3);
    model.cores = roll_between(&seed, 0.1, 64);
    model.threads = ceil(model.cores * roll_between(&seed, 1, 30)) + 1;
    model.switches = model.cores * roll_between(&seed, 100, 50000);
    model.budget = roll_between(&seed, 0.01, 0.2) / MAX(model.cores / 4, 1);
    model.max_pause_ns = (int64_t)roll_between(&seed, 0.5 * MILLISECOND, 500 * MILLISECOND);
    model.deferred = roll(&seed) / 10;
    for (int code_class = 0; code_class < CODE_CLASS_RUNTIME; code_class++) {
        model.code[code_class] = (struct model_code){
            .functions = 40, .sites = 3, .bytes = 300, .calls = 3, .refused = roll(&seed) / 10};
        for (int group = 0; group < 2; group++)
            vec_push(&model.running, (struct model_running){
                                         .code_class = code_class,
                                         .functions = 2,
                                         .sites = 1.5,
                                         .rate = roll_between(&seed, 20, 1e6),
                                         .rate_spread = 3,
                                         .burst = roll_between(&seed, 1, 5),
                                         .seen = roll_between(&seed, 1e-5, 0.1),
                                         .shared = roll(&seed),
                                         .private = roll(&seed) / 2,
                                         .partner = roll_between(&seed, 1, 1e5),
                                         .is_locked = roll(&seed) < 0.5,
                                         .is_race = roll(&seed) < 0.3,
                                     });
    }
    assert_ok(model_check(&model));
    return model;
}

static void a_seed_gives_one_result(void **state)
{
    (void)state;
    struct model model = read_model(MODELS "caddy.model");
    struct simulation first = simulate(&model, 1), again = simulate(&model, 1);
    struct simulation other = simulate(&model, 2);
    assert_memory_equal(&first, &again, sizeof(first));
    assert_memory_not_equal(&first, &other, sizeof(first));
    model_free(&model);
}

static void fitted_models_come_within_a_factor_of_two_of_the_real_servers(void **state)
{
    (void)state;
    const char *const paths[] = {MODELS "caddy.model", MODELS "mariadb.model"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        struct model model = read_model(paths[i]);
        struct simulation median = simulate_median(&model);
        double holds = model.measured_holds * (double)median.stats.elapsed_ns / SECOND;
        assert_in_range(median.stats.holds, holds / 2, holds * 2);
        int64_t first_ns = model.measured_first_race_ns;
        if (first_ns)
            assert_in_range(median.first_race_ns, first_ns / 2, first_ns * 2);
        model_free(&model);
    }
}

static uint64_t sum(const struct stats *stats, enum outcome first, enum outcome last)
{
    uint64_t total = 0;
    while (first <= last)
        total += stats->outcomes[first++];
    return total;
}

/* An activity pays afterwards, so at any moment the cost may be ahead by what is under way. */
static void the_budget_is_never_overspent(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        struct model model = random_model(seed);
        model.time_ns = 120 * SECOND;
        struct simulation result = simulate(&model, seed);
        int64_t a_second_ns = (int64_t)(result.stats.budget_ns / 120);
        int64_t longest_holds_ns = (int64_t)((double)model.max_pause_ns * MAX(model.cores, 1));
        assert_in_range(result.overspent_ns, 0, 2 * a_second_ns + longest_holds_ns);
        assert_in_range(stats_cost_ns(&result.stats), 1, result.stats.budget_ns + longest_holds_ns);
        assert_in_range(result.longest_hold_ns, 0, model.max_pause_ns);

        assert_int_equal(result.stats.outcomes[OUTCOME_batch_attached],
                         sum(&result.stats, OUTCOME_batch_hot, OUTCOME_batch_withdrawn));
        assert_int_equal(result.sites_left_probed, 0);
        model_free(&model);
    }
}

/* Also where the kernel refuses some, and attaching fails now and then. */
static void no_site_starves(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        struct model model = random_model(seed);
        /* Debug registers try one site at a time. */
        model.time_ns = (model.uprobes == UPROBES_NONE ? 7200 : 900) * SECOND;
        struct simulation result = simulate(&model, seed);
        if (result.sites_unprobed || result.sites_unheld)
            fail_msg("seed %d: %d sites were never probed, and %d that run never held", (int)seed,
                     (int)result.sites_unprobed, (int)result.sites_unheld);
        model_free(&model);
    }
}

static void a_launched_program_does_not_wait_for_attaching_that_fails(void **state)
{
    (void)state;
    struct model model = read_model(MODELS "caddy.model");
    assert_ok(model_read_line(&model, "run launched time=1ms"));
    assert_true(simulate(&model, 1).stats.stores_probed > 10000);
    assert_ok(model_read_line(&model, "kernel deferred=100%"));
    assert_in_range(simulate(&model, 1).stats.outcomes[OUTCOME_batch_deferred], 1, 3);
    model_free(&model);
}

static struct stats two_minutes_on(const char *path, int cores)
{
    struct model model = read_model(path);
    AUTO_FREE char *program =
        xasprintf("program cores=%d threads=%d switches=%d", cores, 2 * cores + 4, 5000 * cores);
    assert_ok(model_read_line(&model, program));
    assert_ok(model_read_line(&model, "run time=120s runs=3"));
    struct stats stats = simulate_median(&model).stats;
    model_free(&model);
    assert_in_range(stats_cost_ns(&stats), 1, stats.budget_ns);
    return stats;
}

static void sixty_four_cores_get_ten_times_the_holds_of_two(void **state)
{
    (void)state;
    const char *const paths[] = {MODELS "caddy.model", MODELS "mariadb.model"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        assert_true(two_minutes_on(paths[i], 64).holds >= 10 * two_minutes_on(paths[i], 2).holds);
}

static void holds_that_stop_every_core_are_charged_for_all(void **state)
{
    (void)state;
    struct model model = read_model(MODELS "machine.model");
    assert_ok(model_read_line(&model, "program cores=64 threads=64"));
    assert_ok(model_read_line(&model, "code own functions=10 sites=1 bytes=100"));
    assert_ok(model_read_line(&model, "running class=own functions=5 sites=1 rate=10000 seen=10% "
                                      "partner=1000000 locked"));
    struct stats stats = simulate(&model, 1).stats;
    assert_true(stats.holds > 0 && stats.cost_stalls_ns > 60 * stats.cost_holds_ns);
    model_free(&model);
}

/* Such a store is permitted from the spins' account, whose busy sites must not keep the income. */
static void a_rare_store_gets_its_parks_among_busy_ones(void **state)
{
    (void)state;
    const char *const lines[] = {
        "program cores=0.4 threads=13 switches=3000",
        "code own functions=300 sites=2 bytes=300 calls=2",
        "running class=own functions=5 sites=3 rate=5000 seen=2% shared=40% partner=1000 locked",
        "running class=own functions=1 sites=1 rate=2 shared=100% partner=1 race",
        "code standard functions=900 sites=2 bytes=300 calls=2",
        "running class=standard functions=30 sites=3 rate=20000 spread=5 seen=1% shared=30%",
        "run budget=20% max-pause=200ms time=100s",
    };
    struct model model = read_model(MODELS "machine.model");
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_ok(model_read_line(&model, lines[i]));
    for (uint64_t seed = 0; seed < PROGRAMS; seed++)
        assert_int_equal(simulate(&model, seed).races_found, 1);
    model_free(&model);
}

static void a_model_that_cannot_be_played_is_refused(void **state)
{
    (void)state;
    struct model model = {0};
    assert_fails_with(model_check(&model), "include machine.model");
    assert_fails_with(model_read_file(&model, MODELS "none.model"), "cannot open");
    assert_fails_with(model_read_line(&model, "program cores=many"), "'many' is not a number");
    assert_fails_with(model_read_line(&model, "program kernels=2"), "'program kernels' is not");
    assert_fails_with(model_read_line(&model, "code mine sites=2"), "'mine' is not own");
    assert_ok(model_read_file(&model, MODELS "caddy.model"));
    assert_ok(model_read_line(&model, "running class=own functions=1000000 rate=1 # all\r\n"));
    assert_fails_with(model_check(&model), "more own functions run than there are");
    model_free(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_one_result),
        cmocka_unit_test(fitted_models_come_within_a_factor_of_two_of_the_real_servers),
        cmocka_unit_test(the_budget_is_never_overspent),
        cmocka_unit_test(no_site_starves),
        cmocka_unit_test(a_launched_program_does_not_wait_for_attaching_that_fails),
        cmocka_unit_test(sixty_four_cores_get_ten_times_the_holds_of_two),
        cmocka_unit_test(holds_that_stop_every_core_are_charged_for_all),
        cmocka_unit_test(a_rare_store_gets_its_parks_among_busy_ones),
        cmocka_unit_test(a_model_that_cannot_be_played_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
