#include "sampler/meter.h"

#include "base/util.h"
#include "sampler/batches.h"

#define SAMPLE_COST_NS 7000
#define GAUGE_INTERVAL                                                        \
    (200 * MILLISECOND) /* the CPU time of a running thread advances in steps \
                         */
#define USUAL_USE_TIME SECOND

static struct reading take_reading(const struct meter *meter, int64_t now_ns)
{
    const struct rw_shared *shared = meter->rig->programs->shared;
    return (struct reading){
        .time_ns = now_ns,
        .target_cpu_ns = meter->last.target_cpu_ns,
        .own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID),
        .traps_ns = (int64_t)(SHARED_LOAD(shared->traps) * TRAP_COST_NS +
                              SHARED_LOAD(shared->samples) * SAMPLE_COST_NS),
        .spun_ns = (int64_t)SHARED_LOAD(shared->spun_ns),
        .parked_ns = (int64_t)meter->rig->ambush_setting.counts.parked_ns,
    };
}

void meter_init(struct meter *meter, const struct process *process, struct budget *budget,
                struct stats *stats)
{
    *meter = (struct meter){.budget = budget, .stats = stats};
    meter->gauged =
        (struct reading){.time_ns = clock_now(), .target_cpu_ns = process_cpu_ns(process)};
}

void meter_start(struct meter *meter, struct rig *rig)
{
    meter->rig = rig;
    meter->began_ns = clock_now();
    meter->last = take_reading(meter, meter->began_ns);
    meter->last.target_cpu_ns = process_cpu_ns(rig->request.process);
    meter->cores = (double)(meter->last.target_cpu_ns - meter->gauged.target_cpu_ns) /
                   (double)(meter->began_ns - meter->gauged.time_ns);
    rig->ambush_setting.signs.usual_cores = meter->cores;
    meter->gauged = meter->last;
    meter->stats->loading_ns = meter->last.own_cpu_ns;
}

static void gauge_target(struct meter *meter, struct reading *now)
{
    now->target_cpu_ns = MAX(process_cpu_ns(meter->rig->request.process), now->target_cpu_ns);
    int64_t elapsed_ns = now->time_ns - meter->gauged.time_ns;
    int64_t used_ns = now->target_cpu_ns - meter->gauged.target_cpu_ns;
    meter->stats->target_cpu_ns += used_ns;

    /* Spins and traps run on the target's clock, and must not earn the means for more. */
    used_ns -= now->spun_ns - meter->gauged.spun_ns + now->traps_ns - meter->gauged.traps_ns;
    meter->cores = (double)used_ns / (double)elapsed_ns;
    meter->gauged = *now;

    struct stall_signs *signs = &meter->rig->ambush_setting.signs;
    double weight = MIN((double)elapsed_ns / USUAL_USE_TIME, 1);
    signs->usual_cores = signs->usual_cores * (1 - weight) + meter->cores * weight;
}

static void publish(const struct meter *meter)
{
    const struct rw_shared *shared = meter->rig->programs->shared;
    const struct ambush_counts *counts = &meter->rig->ambush_setting.counts;
    const struct reading *last = &meter->last;
    struct stats *stats = meter->stats;
    stats->elapsed_ns = last->time_ns - meter->began_ns;
    stats->budget_ns = meter->budget->earned_ns;
    stats->cost_traps_ns = last->traps_ns;
    stats->cost_holds_ns = last->spun_ns + last->parked_ns;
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
    budget_charge(meter->budget, ACCOUNT_SPIN, now.spun_ns - last.spun_ns);
    budget_charge(meter->budget, ACCOUNT_PARK, now.parked_ns - last.parked_ns);
    budget_charge_overhead(meter->budget,
                           now.own_cpu_ns - last.own_cpu_ns + now.traps_ns - last.traps_ns);
    if (now_ns - meter->gauged.time_ns >= GAUGE_INTERVAL)
        gauge_target(meter, &now);
    int64_t elapsed_ns = now_ns - last.time_ns;
    budget_earn(meter->budget, elapsed_ns, (int64_t)(meter->cores * (double)elapsed_ns));
    meter->last = now;
    publish(meter);
}

void meter_allow_holds(const struct meter *meter)
{
    struct rw_shared *shared = meter->rig->programs->shared;
    SHARED_STORE(shared->spin_credit_ns, budget_hold_credit_ns(meter->budget, ACCOUNT_SPIN));
    SHARED_STORE(shared->park_credit_ns, budget_hold_credit_ns(meter->budget, ACCOUNT_PARK));
}
