#include "sim/simulation.h"

#include "base/util.h"
#include "sim/kernel.h"

static const struct reading *take_reading(struct target *target, const struct meter *meter,
                                          int64_t now_ns)
{
    const struct model *model = target->model;
    struct reading *reading = &target->reading;
    reading->time_ns = now_ns;
    reading->target_cpu_ns = (int64_t)(model->cores * (double)now_ns) + reading->spun_ns +
                             (int64_t)target->stats->cost_traps_ns;
    reading->threads = (size_t)model->threads;
    reading->has_switch_rates = true;
    reading->switch_rate = model->switches / SECOND;
    bool switch_often = reading->switch_rate / model->threads > meter_high_switch_rate(meter);
    reading->closed_switch_rate = switch_often ? reading->switch_rate : 0;
    return reading;
}

static struct policy *create_policy(const struct model *model, struct meter *meter,
                                    struct kernel *kernel, uint64_t seed)
{
    bool no_uprobes = model->uprobes == UPROBES_NONE;
    return policy_create(&(struct policy_setup){
        .executor = {kernel_execute, kernel},
        .meter = meter,
        .seed = seed,
        .max_pause_ns = MIN(model->max_pause_ns, no_uprobes ? TRAP_HOLD : INT64_MAX),
        .longest_spin_ns = LONGEST_SPIN,
        .batches = MOST_BATCHES,
        .watches = no_uprobes ? MOST_WATCHES : 0,
        .no_uprobes = no_uprobes,
        .uses_tracefs = model->uprobes == UPROBES_TRACEFS,
    });
}

static void play(struct target *target, struct kernel *kernel, struct policy *policy,
                 struct meter *meter, struct simulation *result)
{
    const struct model *model = target->model;
    const struct stats *stats = target->stats;
    int64_t now_ns = target->reading.time_ns, rest_ns = MILLISECOND;
    while ((int64_t)stats->elapsed_ns < model->time_ns) {
        now_ns += rest_ns;
        kernel_run_until(kernel, policy, now_ns);
        target->reading.own_cpu_ns += model->step_ns;
        meter_read(meter, take_reading(target, meter, now_ns));
        result->overspent_ns =
            MAX(result->overspent_ns,
                (int64_t)(stats_cost_ns(stats) - stats->loading_ns - stats->budget_ns));

        target->reading.is_watching = meter->watching.on;
        for (enum account account = 0; account < ACCOUNT_COUNT; account++)
            target->credit_ns[account] = meter_hold_credit_ns(meter, account);
        struct conditions conditions = {
            .now_ns = now_ns,
            .is_watching = meter->watching.on,
            .may_probe = model->uprobes != UPROBES_NONE,
            .is_clearing = kernel_is_clearing(kernel),
        };
        rest_ns = policy_advance(policy, &conditions);
    }
    kernel_withdraw(kernel, policy);
    meter_read(meter, take_reading(target, meter, now_ns + 1));
}

static void count_sites(const struct module *program, struct simulation *result)
{
    for (size_t number = 0; number < program->code.function_count; number++) {
        const struct code_function *function = &program->code.functions[number];
        result->sites_unprobed += !function->scanned;
        for (uint32_t i = 0; i < function->site_count; i++) {
            const struct site *site = &function->sites[i];
            result->sites_unprobed += !site->was_probed && site->state != SITE_RETIRED;
            result->sites_unheld += site->store->group && !site->store->looks_private &&
                                    !(site->history && site->history->holds);
        }
    }
    result->sites_left_probed = program->code.probed_sites;
}

static void count_races(const struct target *target, struct simulation *result)
{
    const struct model *model = target->model;
    for (size_t i = 0; i < model->running.count; i++) {
        result->races += model->running.items[i].is_race;
        if (!target->found_ns[i])
            continue;
        result->races_found++;
        result->first_race_ns = MIN(result->first_race_ns, target->found_ns[i] - model->loading_ns);
    }
}

struct simulation simulate(const struct model *model, uint64_t seed)
{
    struct simulation result = {.first_race_ns = INT64_MAX};
    struct target target = {
        .model = model,
        .stats = &result.stats,
        .seed = seed,
        .is_armed_first = model->uprobes == UPROBES_NONE,
        .reading = {.time_ns = model->loading_ns, .own_cpu_ns = model->loading_ns},
        .found_ns = xcalloc(model->running.count, sizeof(int64_t)),
    };
    struct module program;
    program_create(&program, model, &target.seed);
    result.stats.functions_known = program.code.function_count;

    struct meter meter;
    meter_init(&meter, &(struct meter_setup){.share = model->budget,
                                             .cpu_quota = 1,
                                             .prices = model->prices,
                                             .stats = &result.stats});
    meter_start(&meter, take_reading(&target, &meter, model->loading_ns));
    struct kernel *kernel = kernel_create(&target, &program);
    struct policy *policy = create_policy(model, &meter, kernel, seed);
    policy_add_modules(policy, &(struct code_module *){&program.code}, 1);
    policy_note_headroom(policy, UINT64_MAX);
    if (model->is_launched && model->uprobes != UPROBES_NONE)
        policy_prime(policy, model->loading_ns);
    if (model->is_launched)
        meter_begin_start_up(&meter, model->loading_ns);

    play(&target, kernel, policy, &meter, &result);
    result.longest_hold_ns = target.longest_hold_ns;
    count_sites(&program, &result);
    count_races(&target, &result);

    policy_destroy(policy);
    kernel_destroy(kernel);
    program_free(&program);
    vec_free(&target.holds);
    vec_free(&target.near_misses);
    vec_free(&target.racing);
    free(target.found_ns);
    return result;
}

static int compare_words(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct simulation simulate_median(const struct model *model)
{
    /* Every figure is a word, and none is negative. */
    union figures {
        struct simulation simulation;
        uint64_t words[sizeof(struct simulation) / sizeof(uint64_t)];
    } median;
    size_t count = (size_t)model->runs;
    AUTO_FREE union figures *runs = xcalloc(count, sizeof(*runs));
    AUTO_FREE uint64_t *column = xcalloc(count, sizeof(*column));
    for (size_t run = 0; run < count; run++)
        runs[run].simulation = simulate(model, (uint64_t)model->seed + run);
    for (size_t word = 0; word < ARRAY_SIZE(median.words); word++) {
        for (size_t run = 0; run < count; run++)
            column[run] = runs[run].words[word];
        qsort(column, count, sizeof(*column), compare_words);
        median.words[word] = column[count / 2];
    }
    return median.simulation;
}
