#include "probe/bpf_session.h"

/* About what it takes to open a watchpoint for one hold, and to close it. */
#define REOPENING_NS 20000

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
    bpf->hold_settings.signs.process = request->process;
    for (unsigned slot = 0; slot < request->slots; slot++)
        bpf->watchpoints[slot] = watchpoints_create(
            bpf->programs->on_slot[slot], process_pid(request->process), request->inherited);
    bpf->inherited = request->inherited;
    bpf_session_watch(bpf, request->starts_watching);
    for (unsigned slot = 0; slot < request->uprobe_slots; slot++)
        TRY(uprobe_hold_start(&bpf->hold_settings, slot, bpf->watchpoints[slot],
                              &bpf->uprobe_slots[slot]));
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
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        uprobe_hold_stop(bpf->uprobe_slots[slot]);
        watchpoints_destroy(bpf->watchpoints[slot]);
    }
    thread_starts_destroy(bpf->thread_starts);
    links_destroy(bpf->links);
    ring_close(bpf->events);
    programs_unload(bpf->programs);
    thread_stats_free(&bpf->thread_stats);
    cleanup_close(&bpf->anchor);
    free(bpf);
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

static void follow_thread_stats(struct bpf_session *bpf)
{
    thread_starts_follow(bpf->thread_starts, &bpf->thread_stats);
    for (unsigned slot = 0; slot < bpf->request.slots; slot++)
        watchpoints_follow(bpf->watchpoints[slot], &bpf->thread_stats);
}

void bpf_session_tend(struct bpf_session *bpf, int64_t now_ns, double pace)
{
    /* Past this rate, keeping a thread's event open costs more than opening it for each hold. */
    const struct prices *prices = &bpf->prices;
    double hold_rate = pace / (2 * RW_SPIN_NS);
    double high_switch_rate =
        hold_rate * REOPENING_NS / (double)(prices->open_switch_ns - prices->marked_switch_ns);
    if (thread_stats_update(&bpf->thread_stats, now_ns, high_switch_rate) && bpf->watching)
        follow_thread_stats(bpf);
    thread_starts_collect(bpf->thread_starts);
}

double bpf_session_watching_cost(const struct bpf_session *bpf)
{
    double marked_rate = bpf->inherited ? 0 : bpf->thread_stats.high_switchers_rate;
    return marked_rate * (double)bpf->prices.marked_switch_ns +
           (bpf->thread_stats.switch_rate - marked_rate) * (double)bpf->prices.open_switch_ns;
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
    if (watching == bpf->watching)
        return;
    bpf->watching = watching;
    if (watching) {
        bpf->anchor = open_anchor();
        follow_thread_stats(bpf);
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

static bool is_holding(const struct bpf_session *bpf)
{
    for (unsigned slot = 0; slot < bpf->request.uprobe_slots; slot++) {
        if (RW_PHASE(SHARED_LOAD(bpf->programs->shared->slots[slot].state)) > RW_FREE)
            return true;
    }
    return false;
}

void bpf_session_halt(struct bpf_session *bpf)
{
    if (!bpf->guard)
        return;
    SHARED_STORE(bpf->programs->shared->spin_credit_ns, 0);
    SHARED_STORE(bpf->programs->shared->park_credit_ns, 0);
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
