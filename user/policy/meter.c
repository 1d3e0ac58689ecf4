#include "policy/meter.h"

#include "base/clock.h"
#include "base/util.h"

/* The CPU time of a running thread advances in steps. */
#define GAUGE_INTERVAL (200 * MILLISECOND)
#define GAUGE_INTERVAL_PER_THREAD (500 * MICROSECOND) /* the kernel adds up every thread */
#define USUAL_USE_TIME SECOND
#define SAMPLES_REMEMBERED 1000

#define WATCHING_SHARE 0.4 /* of the income, at most, for slower context switches */
/* The kernel keeps its perf hooks in the scheduler for so long after the last event is closed. */
#define MARK_LINGERS SECOND

#define LINK_CLOSING_NS 100000
#define PROBE_IN_A_MAPPING_NS 300 /* see sampler/open_counter.h */

static struct reading take_reading(const struct meter *meter, int64_t now_ns)
{
    const struct bpf_session *bpf = meter->bpf;
    const struct rw_shared *shared = bpf->programs->shared;
    uint64_t samples = SHARED_LOAD(shared->samples);
    return (struct reading){
        .time_ns = now_ns,
        .target_cpu_ns = meter->last.target_cpu_ns,
        .own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID),
        .traps_ns = (int64_t)SHARED_LOAD(shared->traps) * bpf->prices.trap_ns +
                    (int64_t)samples * bpf->prices.interrupt_ns + meter->patching_ns,
        .spun_ns = (int64_t)SHARED_LOAD(shared->spun_ns),
        .parked_ns = (int64_t)bpf->hold_settings.counts.long_parks_ns,
        .short_parks_ns = (int64_t)bpf->hold_settings.counts.short_parks_ns,
        .disarming_ns = (int64_t)bpf->hold_settings.counts.disarming_ns,
        .timed_switches_ns = (int64_t)bpf->profiler.switches * bpf->prices.timed_switch_ns,
        .samples = samples,
        .string_samples = SHARED_LOAD(shared->string_samples),
        .slowed_string_samples = SHARED_LOAD(shared->slowed_string_samples),
    };
}

void meter_init(struct meter *meter, const struct process *process, struct budget *budget,
                struct stats *stats)
{
    *meter = (struct meter){.budget = budget, .stats = stats};
    meter->gauged =
        (struct reading){.time_ns = clock_now(), .target_cpu_ns = process_cpu_ns(process)};
}

void meter_start(struct meter *meter)
{
    struct bpf_session *bpf = meter->bpf;
    meter->began_ns = clock_now();
    meter->last = take_reading(meter, meter->began_ns);
    meter->last.target_cpu_ns = process_cpu_ns(bpf->request.process);
    meter->cores = (double)(meter->last.target_cpu_ns - meter->gauged.target_cpu_ns) /
                   (double)(meter->began_ns - meter->gauged.time_ns);
    bpf->hold_settings.signs.usual_cores = meter->cores;
    meter->gauged = meter->last;
    meter->watching.on = bpf->watching;
    meter->stats->loading_ns = meter->last.own_cpu_ns;
    budget_borrow(meter->budget, meter->last.own_cpu_ns);
}

static void gauge_target(struct meter *meter, struct reading *now)
{
    now->target_cpu_ns = MAX(process_cpu_ns(meter->bpf->request.process), now->target_cpu_ns);
    int64_t elapsed_ns = now->time_ns - meter->gauged.time_ns;
    int64_t used_ns = now->target_cpu_ns - meter->gauged.target_cpu_ns;
    meter->stats->target_cpu_ns += used_ns;

    /* Spins and traps run on the target's clock, and must not earn the means for more. */
    used_ns -= now->spun_ns - meter->gauged.spun_ns + now->traps_ns - meter->gauged.traps_ns;
    meter->cores = MAX((double)used_ns / (double)elapsed_ns, 0);
    meter->gauged = *now;

    struct stall_signs *signs = &meter->bpf->hold_settings.signs;
    double weight = MIN((double)elapsed_ns / USUAL_USE_TIME, 1);
    signs->usual_cores = signs->usual_cores * (1 - weight) + meter->cores * weight;
}

/*
 * Nothing shows whether the other threads got on with their work during a hold: they may have spun
 * on its lock, or crawled through a `rep movs`. So a hold is charged as if it stopped them all. The
 * usual figure counts, since a program that holds slow down must not make them cheaper.
 */
static double cores_beside_holder(const struct meter *meter)
{
    return MAX(meter->bpf->hold_settings.signs.usual_cores - 1, 0);
}

static void charge_holds(struct meter *meter, const struct reading *now)
{
    int64_t spun_ns =
        now->spun_ns - meter->last.spun_ns + now->short_parks_ns - meter->last.short_parks_ns;
    int64_t parked_ns = now->parked_ns - meter->last.parked_ns;
    int64_t disarming_ns = now->disarming_ns - meter->last.disarming_ns;
    int64_t spin_stall_ns =
        (int64_t)((double)(spun_ns + disarming_ns) * cores_beside_holder(meter));
    int64_t park_stall_ns = (int64_t)((double)parked_ns * cores_beside_holder(meter));
    budget_charge(meter->budget, ACCOUNT_SPIN, spun_ns + spin_stall_ns);
    budget_charge(meter->budget, ACCOUNT_PARK, parked_ns + park_stall_ns);
    meter->stats->cost_stalls_ns += spin_stall_ns + park_stall_ns;
}

/* The share of its time that an armed thread loses in `rep movs`, by where timer samples land. */
static double string_loss(struct meter *meter, const struct reading *now)
{
    const struct reading *last = &meter->last;
    double added = (double)(now->string_samples - last->string_samples) *
                   (meter->bpf->prices.string_slowdown - 1);
    meter->armed_samples += (double)(now->samples - last->samples) + added;
    meter->lost_samples +=
        (double)(now->slowed_string_samples - last->slowed_string_samples) + added;
    if (meter->armed_samples > SAMPLES_REMEMBERED) {
        meter->armed_samples /= 2;
        meter->lost_samples /= 2;
    }
    return meter->lost_samples / MAX(meter->armed_samples, 1);
}

/* Beside uprobe holds there is one, for --watch, and it only finds the stores for them. */
enum account meter_lookout_account(const struct meter *meter)
{
    return meter->bpf->request.uprobe_slots ? ACCOUNT_SURVEY : ACCOUNT_SPIN;
}

/* A watchpoint sampler is armed for far longer than it holds. */
static void charge_lookouts(struct meter *meter, const struct reading *now)
{
    const struct bpf_session *bpf = meter->bpf;
    int64_t armed_ns = 0;
    for (unsigned slot = 0; slot < bpf->request.slots; slot++) {
        int64_t taken_ns = watchpoints_take_armed_ns(bpf->watchpoints[slot]);
        armed_ns += slot < bpf->request.uprobe_slots ? 0 : taken_ns;
    }
    int64_t any_armed_ns = MIN(armed_ns, now->time_ns - meter->last.time_ns);
    int64_t stall_ns = (int64_t)((double)any_armed_ns * meter->cores * string_loss(meter, now));
    int64_t switches_ns =
        (int64_t)((double)armed_ns * bpf->thread_stats.switch_rate) * bpf->prices.armed_switch_ns;
    budget_charge(meter->budget, meter_lookout_account(meter), stall_ns + switches_ns);
    meter->stats->cost_stalls_ns += stall_ns;
    meter->stats->cost_switches_ns += switches_ns;
}

static void charge_watching(struct meter *meter, const struct reading *now)
{
    struct bpf_session *bpf = meter->bpf;
    int64_t elapsed_ns = now->time_ns - meter->last.time_ns;
    int64_t timed_ns = now->timed_switches_ns - meter->last.timed_switches_ns;
    budget_charge(meter->budget, ACCOUNT_SURVEY, timed_ns);
    meter->stats->cost_switches_ns += timed_ns;
    if (!thread_stats_has_rates(&bpf->thread_stats))
        return;

    struct duty_cycle_terms terms = {
        .income = meter->budget->pace * WATCHING_SHARE,
        .cost = bpf_session_watching_cost(bpf),
        .ending_ns =
            (int64_t)(bpf->thread_stats.switch_rate * MARK_LINGERS) * bpf->prices.marked_switch_ns,
    };
    /* A start-up comes only once, and has had an advance. */
    if (!bpf->hold_settings.signs.starting)
        budget_charge_all(meter->budget, duty_cycle_advance(&meter->watching, &terms, elapsed_ns));
    if (bpf->watching)
        meter->stats->cost_switches_ns +=
            (int64_t)(terms.cost * (double)elapsed_ns) + (meter->watching.on ? 0 : terms.ending_ns);
    else if (terms.cost > terms.income)
        meter->stats->unwatched_ns += elapsed_ns;
}

static void publish(const struct meter *meter)
{
    const struct rw_shared *shared = meter->bpf->programs->shared;
    const struct hold_counts *counts = &meter->bpf->hold_settings.counts;
    const struct reading *last = &meter->last;
    struct stats *stats = meter->stats;
    stats->elapsed_ns = last->time_ns - meter->began_ns;
    stats->budget_ns = (uint64_t)((double)meter->budget->earned_ns / BUDGET_AIM);
    stats->cost_traps_ns = last->traps_ns;
    stats->cost_holds_ns = last->spun_ns + last->short_parks_ns + last->parked_ns;
    stats->cost_own_ns = last->own_cpu_ns - stats->loading_ns;
    stats->holds = SHARED_LOAD(shared->holds);
    stats->holds_late = counts->late;
    stats->holds_parked = counts->parked;
    stats->holds_cut_short = counts->cut_short;
    stats->events_lost = SHARED_LOAD(shared->events_lost);
}

void meter_read(struct meter *meter, int64_t now_ns)
{
    struct reading now = take_reading(meter, now_ns), last = meter->last;
    charge_holds(meter, &now);
    charge_lookouts(meter, &now);
    charge_watching(meter, &now);
    budget_charge_overhead(meter->budget,
                           now.own_cpu_ns - last.own_cpu_ns + now.traps_ns - last.traps_ns);
    int64_t threads = (int64_t)meter->bpf->thread_stats.entries.count;
    if (now_ns - meter->gauged.time_ns >= MAX(GAUGE_INTERVAL, threads * GAUGE_INTERVAL_PER_THREAD))
        gauge_target(meter, &now);
    int64_t elapsed_ns = now_ns - last.time_ns;
    budget_earn(meter->budget, elapsed_ns, (int64_t)(meter->cores * (double)elapsed_ns));
    meter->last = now;
    publish(meter);
}

static int64_t hold_time_ns(const struct meter *meter, enum account account)
{
    return (int64_t)((double)budget_hold_credit_ns(meter->budget, account) /
                     (1 + cores_beside_holder(meter)));
}

void meter_allow_holds(const struct meter *meter)
{
    struct rw_shared *shared = meter->bpf->programs->shared;
    bpf_session_watch(meter->bpf, meter->watching.on);
    SHARED_STORE(shared->spin_credit_ns, hold_time_ns(meter, ACCOUNT_SPIN));
    SHARED_STORE(shared->park_credit_ns, hold_time_ns(meter, ACCOUNT_PARK));
}

void meter_stop_watching(struct meter *meter)
{
    meter->watching.on = false;
    bpf_session_watch(meter->bpf, false);
}

/* Each probe that goes in or out interrupts every CPU that is running the target. */
static int64_t interrupts_ns(const struct meter *meter, size_t probes)
{
    return (int64_t)((double)probes * meter->cores) * meter->bpf->prices.interrupt_ns;
}

int64_t meter_note_attaching(struct meter *meter, enum account account, size_t probes)
{
    int64_t cost_ns = interrupts_ns(meter, probes);
    meter->patching_ns += cost_ns;
    budget_assign(meter->budget, account, cost_ns);

    int64_t deposit_ns =
        LINK_CLOSING_NS + (int64_t)probes * meter->bpf->prices.removal_ns + cost_ns;
    budget_charge(meter->budget, account, deposit_ns);
    return deposit_ns;
}

void meter_note_closing(struct meter *meter, size_t probes, int64_t deposit_ns)
{
    meter->patching_ns += interrupts_ns(meter, probes);
    budget_forgive(meter->budget, deposit_ns);
}

int64_t meter_note_mappings(struct meter *meter, size_t probes)
{
    int64_t cost_ns = (int64_t)probes * PROBE_IN_A_MAPPING_NS;
    meter->patching_ns += cost_ns;
    return cost_ns;
}
