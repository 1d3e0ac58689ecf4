#include "sim/target.h"

#include "policy/tunables.h"
#include "sim/dice.h"

/* As in include/abi.h and probe/thread_stats.h. */
#define SLOT_HITS 32
#define LOOK_TOUCHES 12
#define THREADS_ARMED_FIRST 24

static bool has_free_slot(const struct target *target, unsigned slots, int64_t now_ns)
{
    unsigned taken = 0;
    vec_for_each (hold, &target->holds)
        taken += hold->began_ns <= now_ns && now_ns < hold->ended_ns;
    return taken < slots;
}

static bool is_park(int64_t hold_ns)
{
    return hold_ns > LONGEST_SPIN;
}

static int64_t *credit_for(struct target *target, int64_t hold_ns)
{
    return &target->credit_ns[is_park(hold_ns) ? ACCOUNT_PARK : ACCOUNT_SPIN];
}

/* 0, with the outcome counted, if it is refused. */
static int64_t grant(struct target *target, const struct permit *permit, int64_t now_ns)
{
    int64_t hold_ns = permit->hold_ns;
    if (is_park(hold_ns) && *credit_for(target, hold_ns) <= 0)
        hold_ns = permit->fallback_ns;
    unsigned slots = MOST_WATCHES - (is_park(hold_ns) && permit->spares_slot);

    if (!hold_ns || *credit_for(target, hold_ns) <= 0)
        target->stats->outcomes[OUTCOME_hold_without_credit]++;
    else if (target->model->threads < 2)
        target->stats->outcomes[OUTCOME_hold_without_partner]++;
    else if (!target->is_armed_first && !has_free_slot(target, slots, now_ns))
        target->stats->outcomes[OUTCOME_hold_without_slot]++;
    else
        return hold_ns;
    return 0;
}

/* Partners that wait for a lock make the program go quiet, and those that do not end the hold. */
static int64_t length_of(const struct model_running *group, int64_t hold_ns)
{
    if (!group->partner)
        return hold_ns;
    int64_t enough_ns = group->is_locked ? (int64_t)(SECOND / group->partner) + SHORTEST_STALL
                                         : (int64_t)(SLOT_HITS * SECOND / group->partner);
    return MIN(hold_ns, enough_ns);
}

/* Every thread is taken to be as likely a partner as any other. */
static bool overlaps(struct target *target, const struct model_running *group, int64_t hold_ns)
{
    const struct model *model = target->model;
    int64_t armed_ns = MIN(hold_ns, group->lifetime_ns ?: INT64_MAX) -
                       (target->is_armed_first ? 0 : model->arming_ns);
    double partner = group->partner * MIN(THREADS_ARMED_FIRST / model->threads, 1);
    return target->reading.is_watching && !group->is_locked && partner > 0 &&
           roll_wait_ns(&target->seed, partner) < armed_ns;
}

/* Returns how long it lasted. A partner that has waited for a lock comes at once. */
static int64_t look(struct target *target, struct site *site, int64_t hold_ns, int64_t look_ns)
{
    const struct model_running *group = site->store->group;
    int64_t gap_ns = group->partner ? roll_wait_ns(&target->seed, group->partner) : INT64_MAX;
    if (gap_ns - hold_ns >= look_ns || gap_ns >= (group->lifetime_ns ?: INT64_MAX))
        return look_ns;
    vec_push(&target->near_misses,
             (struct near_miss){.site = site, .gap_ns = MAX(gap_ns - hold_ns, 0)});
    uint64_t touches =
        MIN(roll_around(&target->seed, group->partner * (double)look_ns / SECOND), LOOK_TOUCHES);
    target->reading.traps += touches;
    return MIN(look_ns, (int64_t)(LOOK_TOUCHES * SECOND / group->partner));
}

/* The cores that are still at work as a hold ends. Each partner that finds a lock taken stops. */
static double workers(const struct model *model, const struct model_running *group, int64_t hold_ns)
{
    double waiting = group->is_locked ? group->partner * (double)hold_ns / SECOND : 0;
    return MAX(model->cores - 1 - waiting, 0);
}

static int64_t hold(struct target *target, struct site *site, int64_t hold_ns, int64_t look_ns,
                    int64_t now_ns)
{
    const struct model *model = target->model;
    const struct model_running *group = site->store->group;
    int64_t length_ns = length_of(group, hold_ns);
    *credit_for(target, hold_ns) -= hold_ns;
    *(is_park(hold_ns) ? &target->reading.parked_ns : &target->reading.spun_ns) += length_ns;
    target->reading.own_cpu_ns += target->is_armed_first ? 0 : target_arming_cost_ns(target);
    if (!is_park(hold_ns) && !target->is_armed_first && target->reading.is_watching)
        target->reading.worked_ns +=
            (int64_t)(workers(model, group, length_ns) * (double)length_ns);
    target->stats->holds++;
    target->stats->holds_parked += is_park(hold_ns);
    target->longest_hold_ns = MAX(target->longest_hold_ns, hold_ns);
    int64_t armed_ns = length_ns + (look_ns ? look(target, site, length_ns, look_ns) : 0);
    target->reading.armed_ns += target->is_armed_first ? 0 : armed_ns;
    vec_push(&target->holds, (struct hold){now_ns, now_ns + armed_ns + model->arming_ns});

    if (overlaps(target, group, hold_ns)) {
        target->stats->overlaps++;
        int64_t *found_ns = &target->found_ns[group - model->running.items];
        if (group->is_race) {
            *found_ns = *found_ns ?: now_ns;
            vec_push(&target->racing, site);
        }
    }
    return length_ns;
}

int64_t target_arming_cost_ns(const struct target *target)
{
    return target->model->hold_ns * (int64_t)MIN(target->model->threads, THREADS_ARMED_FIRST);
}

/* As in bpf/racewatch.bpf.c. A model has no foreign objects. */
static bool permit_takes(const struct target *target, const struct store *store,
                         struct permit *permit, int64_t now_ns)
{
    bool is_early = now_ns < permit->delay_ns;
    if (is_early)
        permit->delay_ns = FOR_EVER;
    if (!target->reading.is_watching && !store->looks_shared)
        return false;
    return !is_early || (store->looks_shared && permit->takes_shared);
}

int64_t target_hit(struct target *target, struct site *site, struct permit *permit,
                   struct site_report *report, int64_t now_ns)
{
    const struct store *store = site->store;
    int64_t trap_ns = target->model->prices.trap_ns;
    target->reading.traps++;
    report->hits++;
    report->shared_hits += store->looks_shared && !store->looks_private;
    report->near_hits += store->looks_shared && !store->looks_private &&
                         roll_wait_ns(&target->seed, store->rate) < MILLISECOND;
    report->private_hits += store->looks_private;
    report->repeat_hits += !store->group->lifetime_ns;
    if (store->looks_private || !permit->holds || !permit_takes(target, store, permit, now_ns))
        return trap_ns;
    if (permit->skip) {
        permit->skip--;
        return trap_ns;
    }
    int64_t hold_ns = grant(target, permit, now_ns);
    if (!hold_ns)
        return trap_ns;
    permit->holds--;
    report->holds++;
    report->held_ns += hold_ns;
    permit->skip = permit->spacing;
    int64_t look_ns = permit->look_ns;
    permit->look_ns *= permit->needs_look;
    return trap_ns + hold(target, site, hold_ns, look_ns, now_ns);
}
