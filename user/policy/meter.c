#include "policy/meter.h"

#include "base/util.h"
#include "policy/tunables.h"

void meter_init(struct meter *meter, const struct meter_setup *setup)
{
    *meter = (struct meter){
        .full_share = setup->share * BUDGET_AIM * CLAMP(setup->cpu_quota, SMALLEST_CPU_QUOTA, 1),
        .prices = setup->prices,
        .stats = setup->stats,
        .gauged = {.time_ns = setup->time_ns, .target_cpu_ns = setup->target_cpu_ns},
    };
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        meter->advances_ns[account] = (int64_t)(setup->share * START_UP_CREDIT_TIME);
    meter->advances_ns[ACCOUNT_SPIN] = MIN(meter->advances_ns[ACCOUNT_SPIN], MOST_SPIN_ADVANCE);
    if (setup->launch_pauses_ns)
        meter->advances_ns[ACCOUNT_PARK] = setup->launch_pauses_ns;
    budget_init(&meter->budget, meter->full_share);
}

void meter_start(struct meter *meter, const struct reading *now)
{
    meter->began_ns = now->time_ns;
    meter->cores = meter->usual_cores = (double)(now->target_cpu_ns - meter->gauged.target_cpu_ns) /
                                        (double)(now->time_ns - meter->gauged.time_ns);
    meter->gauged = meter->last = *now;
    meter->watching.on = now->is_watching;
    meter->stats->loading_ns = now->own_cpu_ns;
    budget_borrow(&meter->budget, now->own_cpu_ns);
}

void meter_begin_start_up(struct meter *meter, int64_t now_ns)
{
    meter->is_starting = true;
    meter->start_up_end_ns = now_ns + START_UP_TIME;
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        budget_advance(&meter->budget, account, meter->advances_ns[account]);
    meter_prolong_start_up(meter);
}

void meter_prolong_start_up(struct meter *meter)
{
    if (!meter->start_up_end_ns)
        return;
    meter->start_up_end_ns = MAX(meter->start_up_end_ns, meter->last.time_ns + START_UP_TIME);
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        budget_reserve(&meter->budget, account, meter->advances_ns[account]);
}

void meter_set_portion(struct meter *meter, double portion)
{
    meter->budget.share = meter->full_share * portion;
}

bool meter_wants_target_cpu(const struct meter *meter, const struct reading *now)
{
    return now->time_ns - meter->gauged.time_ns >=
           MAX(meter->is_starting ? START_UP_GAUGE_INTERVAL : GAUGE_INTERVAL,
               (int64_t)now->threads * GAUGE_INTERVAL_PER_THREAD);
}

static void gauge_target(struct meter *meter, const struct reading *now, int64_t traps_ns)
{
    struct reading before = meter->gauged;
    int64_t elapsed_ns = now->time_ns - before.time_ns;
    /* A process that has gone reads as 0. */
    int64_t used_ns = MAX(now->target_cpu_ns - before.target_cpu_ns, 0);
    meter->stats->target_cpu_ns += used_ns;
    meter->gauged = *now;
    meter->gauged.target_cpu_ns = before.target_cpu_ns + used_ns;

    /* Spins and traps run on the target's clock, and must not earn the means for more. */
    used_ns -= now->spun_ns - before.spun_ns + traps_ns - meter->gauged_traps_ns;
    meter->gauged_traps_ns = traps_ns;
    meter->cores = MAX((double)used_ns / (double)elapsed_ns, 0);
    double weight = MIN((double)elapsed_ns / USUAL_USE_TIME, 1);
    meter->usual_cores = meter->usual_cores * (1 - weight) + meter->cores * weight;
}

/* The usual figure counts, since a program that holds slow down must not make them cheaper. */
static double cores_beside_holder(const struct meter *meter)
{
    return MAX(meter->usual_cores - 1, 0);
}

/* A hold is taken to stop all of those, but for the threads that were seen to go on working. */
static void charge_holds(struct meter *meter, const struct reading *now)
{
    const struct reading *last = &meter->last;
    int64_t spun_ns = now->spun_ns - last->spun_ns + now->short_parks_ns - last->short_parks_ns;
    int64_t parked_ns = now->parked_ns - last->parked_ns;
    double others_ns = (double)spun_ns * cores_beside_holder(meter);
    int64_t spin_stall_ns =
        (int64_t)CLAMP(others_ns - (double)(now->worked_ns - last->worked_ns),
                       others_ns * LEAST_STALL_SHARE, others_ns * MOST_STALL_SHARE);
    int64_t park_stall_ns = (int64_t)((double)parked_ns * cores_beside_holder(meter));
    budget_charge(&meter->budget, ACCOUNT_SPIN, spun_ns + spin_stall_ns);
    budget_charge(&meter->budget, ACCOUNT_PARK, parked_ns + park_stall_ns);
    meter->stats->cost_holds_ns += spun_ns + parked_ns;
    meter->stats->cost_stalls_ns += spin_stall_ns + park_stall_ns;
}

static void count_string_samples(struct meter *meter, const struct reading *now)
{
    const struct reading *last = &meter->last;
    double added =
        (double)(now->string_samples - last->string_samples) * (meter->prices.string_slowdown - 1);
    meter->armed_samples += (double)(now->samples - last->samples) + added;
    meter->lost_samples +=
        (double)(now->slowed_string_samples - last->slowed_string_samples) + added;
    if (meter->armed_samples > SAMPLES_REMEMBERED) {
        meter->armed_samples /= 2;
        meter->lost_samples /= 2;
    }
}

/* The cores lost to `rep movs` while a watchpoint is armed, by where timer samples land. */
static double string_loss(const struct meter *meter)
{
    return meter->cores * meter->lost_samples / MAX(meter->armed_samples, 1);
}

/* A watchpoint is armed for far longer than it holds. */
static void charge_watches(struct meter *meter, const struct reading *now)
{
    int64_t armed_ns = now->armed_ns - meter->last.armed_ns;
    int64_t any_armed_ns = MIN(armed_ns, now->time_ns - meter->last.time_ns);
    count_string_samples(meter, now);
    int64_t stall_ns = (int64_t)((double)any_armed_ns * string_loss(meter));
    int64_t switches_ns =
        (int64_t)((double)armed_ns * now->switch_rate) * meter->prices.armed_switch_ns;
    budget_charge(&meter->budget, meter->watch_account, stall_ns + switches_ns);
    meter->stats->cost_stalls_ns += stall_ns;
    meter->stats->cost_switches_ns += switches_ns;
}

static void charge_profiles(struct meter *meter, const struct reading *now)
{
    int64_t timed_ns = ((int64_t)now->timed_switches - (int64_t)meter->last.timed_switches) *
                       meter->prices.timed_switch_ns;
    budget_charge(&meter->budget, ACCOUNT_SURVEY, timed_ns);
    meter->stats->cost_switches_ns += timed_ns;
}

/* Any perf event on a thread slows its context switches, armed or not. */
static void charge_watching(struct meter *meter, const struct reading *now)
{
    const struct prices *prices = &meter->prices;
    int64_t elapsed_ns = now->time_ns - meter->last.time_ns;
    struct duty_cycle_terms terms = {
        .cost = now->closed_switch_rate * (double)prices->marked_switch_ns +
                (now->switch_rate - now->closed_switch_rate) * (double)prices->open_switch_ns,
        .ending_ns = (int64_t)(now->switch_rate * MARK_LINGERS) * prices->marked_switch_ns,
    };
    bool is_dear = terms.cost > meter->budget.pace * WATCHING_SHARE;
    terms.income = meter->budget.pace * (is_dear ? SPELLS_SHARE : WATCHING_SHARE);
    /* A start-up comes only once, and has had an advance. */
    if (!meter->is_starting)
        budget_charge_all(&meter->budget, duty_cycle_advance(&meter->watching, &terms, elapsed_ns));
    meter->budget.is_between_spells = is_dear && !meter->watching.on;
    if (now->is_watching)
        meter->stats->cost_switches_ns +=
            (int64_t)(terms.cost * (double)elapsed_ns) + (meter->watching.on ? 0 : terms.ending_ns);
    else if (is_dear)
        meter->stats->unwatched_ns += elapsed_ns;
}

void meter_read(struct meter *meter, const struct reading *now)
{
    struct stats *stats = meter->stats;
    int64_t elapsed_ns = now->time_ns - meter->last.time_ns;
    int64_t traps_ns = (int64_t)now->traps * meter->prices.trap_ns +
                       (int64_t)now->samples * meter->prices.interrupt_ns + meter->patching_ns;
    meter->is_starting = now->time_ns < meter->start_up_end_ns;
    if (!meter->is_starting)
        budget_end_reserves(&meter->budget);

    charge_holds(meter, now);
    charge_watches(meter, now);
    charge_profiles(meter, now);
    if (now->has_switch_rates)
        charge_watching(meter, now);
    budget_charge_overhead(&meter->budget, now->own_cpu_ns - meter->last.own_cpu_ns + traps_ns -
                                               (int64_t)stats->cost_traps_ns);
    if (meter_wants_target_cpu(meter, now))
        gauge_target(meter, now, traps_ns);
    budget_earn(&meter->budget, elapsed_ns, (int64_t)(meter->cores * (double)elapsed_ns));

    meter->last = *now;
    stats->elapsed_ns = now->time_ns - meter->began_ns;
    stats->budget_ns = (uint64_t)((double)meter->budget.earned_ns / BUDGET_AIM);
    stats->cost_traps_ns = traps_ns;
    stats->cost_own_ns = now->own_cpu_ns - stats->loading_ns;
}

int64_t meter_hold_credit_ns(const struct meter *meter, enum account account)
{
    return (int64_t)((double)budget_hold_credit_ns(&meter->budget, account) /
                     (1 + cores_beside_holder(meter)));
}

int64_t meter_longest_hold_ns(const struct meter *meter)
{
    int64_t credit_ns = budget_hold_credit_ns(&meter->budget, ACCOUNT_PARK);
    return meter->is_starting ? MAX(credit_ns / START_UP_PARKS, ORDINARY_HOLD) : INT64_MAX;
}

int64_t meter_look_ns(const struct meter *meter)
{
    /* A look keeps its debug register, which every store of a short test is waiting for. */
    if (meter->is_starting)
        return SHORTEST_LOOK;
    double loss =
        string_loss(meter) + meter->last.switch_rate * (double)meter->prices.armed_switch_ns;
    return MAX((int64_t)(LOOK_COST / MAX(loss, (double)LOOK_COST / LONGEST_LOOK)), SHORTEST_LOOK);
}

double meter_high_switch_rate(const struct meter *meter)
{
    /* On half of the income, and in no more than every other step. */
    double hold_rate = MIN(meter->budget.pace / ORDINARY_HOLD, 1.0 / SPENDING_REST) / 2;
    return hold_rate * REOPENING_COST /
           (double)(meter->prices.open_switch_ns - meter->prices.marked_switch_ns);
}

void meter_note_work(struct meter *meter, int64_t cpu_ns)
{
    int64_t loading_ns = MAX(cpu_ns - LONGEST_WORK, 0);
    budget_forgive(&meter->budget, loading_ns);
    budget_borrow(&meter->budget, loading_ns);
}

/* Each probe that goes in or out interrupts every CPU that is running the target. */
static int64_t interrupts_ns(const struct meter *meter, size_t probes)
{
    return (int64_t)((double)probes * meter->cores) * meter->prices.interrupt_ns;
}

int64_t meter_note_attaching(struct meter *meter, enum account account, size_t probes)
{
    int64_t cost_ns = interrupts_ns(meter, probes);
    meter->patching_ns += cost_ns;
    budget_assign(&meter->budget, account, cost_ns);

    int64_t deposit_ns = LINK_CLOSING_COST + (int64_t)probes * meter->prices.removal_ns + cost_ns;
    budget_charge(&meter->budget, account, deposit_ns);
    return deposit_ns;
}

void meter_note_closing(struct meter *meter, size_t probes, int64_t deposit_ns)
{
    meter->patching_ns += interrupts_ns(meter, probes);
    budget_forgive(&meter->budget, deposit_ns);
}

int64_t meter_note_mappings(struct meter *meter, size_t probes)
{
    int64_t cost_ns = (int64_t)probes * PROBE_MAPPING_COST;
    meter->patching_ns += cost_ns;
    return cost_ns;
}
