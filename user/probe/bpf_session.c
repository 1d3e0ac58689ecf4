#include "probe/bpf_session.h"

#include "probe/pricing.h"
#include "probe/profiler.h"

struct bpf_session {
    struct bpf_session_request request;
    struct programs *programs;
    struct ring *events;
    struct links *links;
    struct watchpoints *watchpoints[RW_SLOTS];
    struct hold_settings hold_settings;
    struct uprobe_hold *holds[RW_SLOTS];
    struct guard *guard;
    struct profiler profiler;
    struct thread_starts *thread_starts;
    struct thread_stats thread_stats;
    struct prices prices;
    int64_t armed_ns;
    bool watching, inherited;
    int anchor;
};

static struct error *set_up(struct bpf_session *bpf)
{
    const struct bpf_session_request *request = &bpf->request;
    TRY(programs_load(request->slots, &bpf->programs));
    TRY(ring_open(bpf->programs->events, request->on_event, request->context, &bpf->events));
    bpf->prices = prices_measure();
    struct links_request links = {
        .programs = bpf->programs,
        .removal_ns = bpf->prices.removal_ns,
        .watchdog = watchdog_pid(request->watchdog),
    };
    TRY(links_open(&links, &bpf->links));
    bpf->thread_stats.process = request->process;
    bpf->thread_starts = thread_starts_create(process_pid(request->process));
    bpf->profiler.program = bpf->programs->on_timer;
    bpf->hold_settings.programs = bpf->programs;
    looks_init(&bpf->hold_settings.looks);
    bpf->hold_settings.signs.process = request->process;
    tid_vec ancestors = {0};
    if (request->is_launched)
        process_threads(request->process, &ancestors);
    for (unsigned slot = 0; slot < request->slots; slot++)
        bpf->watchpoints[slot] = watchpoints_create(bpf->programs->on_slot[slot],
                                                    process_pid(request->process), &ancestors);
    vec_free(&ancestors);
    bpf->inherited = request->is_launched;
    bpf_session_watch(bpf, request->is_launched);
    for (unsigned slot = 0; slot < request->uprobe_slots; slot++)
        TRY(uprobe_hold_start(&bpf->hold_settings, slot, bpf->watchpoints[slot],
                              &bpf->holds[slot]));
    return bpf_session_resume(bpf);
}

struct error *bpf_session_create(const struct bpf_session_request *request,
                                 struct bpf_session **created)
{
    struct bpf_session *bpf = xcalloc(1, sizeof(*bpf));
    bpf->request = *request;
    bpf->anchor = -1;
    struct error *error = set_up(bpf);
    if (error)
        bpf_session_destroy(bpf);
    else
        *created = bpf;
    return error;
}

void bpf_session_destroy(struct bpf_session *bpf)
{
    if (!bpf)
        return;
    bpf_session_halt(bpf);
    bpf_session_end_uprobe_holds(bpf);
    for (unsigned slot = 0; slot < RW_SLOTS; slot++)
        watchpoints_destroy(bpf->watchpoints[slot]);
    thread_starts_destroy(bpf->thread_starts);
    links_destroy(bpf->links);
    ring_close(bpf->events);
    programs_unload(bpf->programs);
    thread_stats_free(&bpf->thread_stats);
    cleanup_close(&bpf->anchor);
    free(bpf);
}

const struct programs *bpf_session_programs(const struct bpf_session *bpf)
{
    return bpf->programs;
}

struct links *bpf_session_links(const struct bpf_session *bpf)
{
    return bpf->links;
}

struct thread_starts *bpf_session_thread_starts(const struct bpf_session *bpf)
{
    return bpf->thread_starts;
}

struct hold_settings *bpf_session_hold_settings(struct bpf_session *bpf)
{
    return &bpf->hold_settings;
}

struct prices bpf_session_prices(const struct bpf_session *bpf)
{
    return bpf->prices;
}

struct watchpoints *bpf_session_spare_watchpoints(const struct bpf_session *bpf, unsigned slot)
{
    return bpf->holds[slot] ? NULL : bpf->watchpoints[slot];
}

void bpf_session_end_uprobe_holds(struct bpf_session *bpf)
{
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        uprobe_hold_stop(bpf->holds[slot]);
        bpf->holds[slot] = NULL;
    }
}

void bpf_session_read_events(struct bpf_session *bpf)
{
    ring_drain(bpf->events);
}

struct guard_news bpf_session_visit_guard(struct bpf_session *bpf)
{
    return guard_visit(bpf->guard);
}

static void read_counts(const struct bpf_session *bpf, struct stats *stats)
{
    const struct rw_shared *shared = bpf->programs->shared;
    const struct hold_counts *counts = &bpf->hold_settings.counts;
    stats->holds = SHARED_LOAD(shared->holds);
    stats->holds_late = counts->late;
    stats->holds_parked = counts->parked;
    stats->holds_cut_short = counts->cut_short;
    stats->handovers = SHARED_LOAD(shared->handovers_made);
    stats->events_lost = SHARED_LOAD(shared->events_lost);
    stats->outcomes[OUTCOME_hold_without_credit] = SHARED_LOAD(shared->holds_without_credit);
    stats->outcomes[OUTCOME_hold_without_slot] = SHARED_LOAD(shared->holds_without_slot);
    stats->outcomes[OUTCOME_hold_without_partner] = SHARED_LOAD(shared->holds_without_partner);
}

void bpf_session_read(struct bpf_session *bpf, struct reading *reading, struct stats *stats)
{
    const struct rw_shared *shared = bpf->programs->shared;
    const struct hold_counts *counts = &bpf->hold_settings.counts;
    const struct thread_stats *threads = &bpf->thread_stats;
    for (unsigned slot = 0; slot < bpf->request.slots; slot++)
        bpf->armed_ns += watchpoints_take_armed_ns(bpf->watchpoints[slot]);
    *reading = (struct reading){
        .traps = SHARED_LOAD(shared->traps),
        .samples = SHARED_LOAD(shared->samples),
        .string_samples = SHARED_LOAD(shared->string_samples),
        .slowed_string_samples = SHARED_LOAD(shared->slowed_string_samples),
        .spun_ns = (int64_t)SHARED_LOAD(shared->spun_ns),
        .worked_ns = SHARED_LOAD(shared->worked_ns),
        .parked_ns = (int64_t)counts->long_parks_ns,
        .short_parks_ns = (int64_t)counts->short_parks_ns,
        .armed_ns = bpf->armed_ns,
        .timed_switches = bpf->profiler.switches,
        .threads = threads->entries.count,
        .has_switch_rates = thread_stats_has_rates(threads),
        .switch_rate = threads->switch_rate,
        .closed_switch_rate = bpf->inherited ? 0 : threads->high_switchers_rate,
        .is_watching = bpf->watching,
    };
    read_counts(bpf, stats);
}

void bpf_session_allow_holds(struct bpf_session *bpf, int64_t spin_ns, int64_t park_ns)
{
    SHARED_STORE(bpf->programs->shared->spin_credit_ns, spin_ns);
    SHARED_STORE(bpf->programs->shared->park_credit_ns, park_ns);
}

void bpf_session_add_thread(struct bpf_session *bpf, pid_t tid)
{
    thread_stats_add(&bpf->thread_stats, tid);
}

void bpf_session_remove_thread(struct bpf_session *bpf, pid_t tid)
{
    thread_stats_remove(&bpf->thread_stats, tid);
}

void bpf_session_follow_exec(struct bpf_session *bpf)
{
    for (unsigned slot = 0; slot < bpf->request.slots && !bpf->inherited; slot++)
        watchpoints_drop(bpf->watchpoints[slot]);
    bpf->thread_stats.changed = true;
}

static void follow_threads(struct bpf_session *bpf)
{
    thread_starts_follow(bpf->thread_starts, &bpf->thread_stats);
    for (unsigned slot = 0; slot < bpf->request.slots; slot++)
        watchpoints_follow(bpf->watchpoints[slot], &bpf->thread_stats);
}

void bpf_session_tend(struct bpf_session *bpf, int64_t now_ns, double high_switch_rate)
{
    if (thread_stats_update(&bpf->thread_stats, now_ns, high_switch_rate) && bpf->watching)
        follow_threads(bpf);
    thread_starts_collect(bpf->thread_starts);
}

int64_t bpf_session_first_rates_due_ns(const struct bpf_session *bpf)
{
    return thread_stats_has_rates(&bpf->thread_stats) ? 0 : bpf->thread_stats.due_ns;
}

/* With no event open anywhere, opening one patches the scheduler, which outlasts a hold. */
static int open_anchor(void)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
    };
    return perf_event_open_on(&attributes, 0, -1);
}

void bpf_session_watch(struct bpf_session *bpf, bool watching)
{
    SHARED_STORE(bpf->programs->shared->is_blind, !watching);
    if (watching == bpf->watching)
        return;
    bpf->watching = watching;
    if (watching) {
        bpf->anchor = open_anchor();
        follow_threads(bpf);
        return;
    }
    profiler_stop(&bpf->profiler);
    for (unsigned slot = 0; slot < bpf->request.slots; slot++)
        watchpoints_drop(bpf->watchpoints[slot]);
    thread_starts_drop(bpf->thread_starts);
    cleanup_close(&bpf->anchor);
    bpf->anchor = -1;
    bpf->inherited = false;
}

bool bpf_session_is_watching(const struct bpf_session *bpf)
{
    return bpf->watching;
}

void bpf_session_profile(struct bpf_session *bpf, bool profiling)
{
    if (profiling)
        profiler_start(&bpf->profiler, &bpf->thread_stats);
    else
        profiler_stop(&bpf->profiler);
}

static bool is_holding(const struct bpf_session *bpf)
{
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        if (bpf->holds[slot] &&
            RW_PHASE(SHARED_LOAD(bpf->programs->shared->slots[slot].state)) > RW_FREE)
            return true;
    }
    return false;
}

void bpf_session_halt(struct bpf_session *bpf)
{
    if (!bpf->guard)
        return;
    bpf_session_allow_holds(bpf, 0, 0);
    bpf->hold_settings.let_go = true;
    profiler_stop(&bpf->profiler);
    links_close_all(bpf->links);
    links_settle(bpf->links);
    while (is_holding(bpf))
        clock_sleep(MILLISECOND);
    guard_stop(bpf->guard);
    bpf->guard = NULL;
}

struct error *bpf_session_resume(struct bpf_session *bpf)
{
    bpf->hold_settings.let_go = false;
    struct guard_duties duties = {
        .programs = bpf->programs,
        .process = bpf->request.process,
        .watchdog = bpf->request.watchdog,
        .links = bpf->links,
        .watchpoints = bpf->watchpoints,
    };
    return guard_start(&duties, &bpf->guard);
}
