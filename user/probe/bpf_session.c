#include "probe/bpf_session.h"

/* About what it takes to open a watchpoint for one hold, and to close it. */
#define REOPENING_NS 20000

static struct error *set_up(struct rig *rig)
{
    const struct rig_request *request = &rig->request;
    TRY(programs_load(request->slots, &rig->programs));
    TRY(ring_open(rig->programs->events, request->on_event, request->context, &rig->events));
    rig->prices = prices_measure();
    struct links_request links = {
        .programs = rig->programs,
        .removal_ns = rig->prices.removal_ns,
        .watchdog = watchdog_pid(request->watchdog),
    };
    TRY(links_open(&links, &rig->links));
    rig->roster.process = request->process;
    rig->births = births_create(process_pid(request->process));
    rig->profiler.program = rig->programs->on_timer;
    rig->ambush_setting.programs = rig->programs;
    rig->ambush_setting.signs.process = request->process;
    for (unsigned slot = 0; slot < request->slots; slot++)
        rig->watchpoints[slot] = watchpoints_create(
            rig->programs->on_slot[slot], process_pid(request->process), request->inherited);
    rig->inherited = request->inherited;
    rig_watch(rig, request->starts_watching);
    for (unsigned slot = 0; slot < request->ambushes; slot++)
        TRY(ambush_start(&rig->ambush_setting, slot, rig->watchpoints[slot], &rig->ambushes[slot]));
    return rig_resume(rig);
}

struct error *rig_create(const struct rig_request *request, struct rig **created)
{
    struct rig *rig = xcalloc(1, sizeof(*rig));
    rig->request = *request;
    rig->anchor = -1;
    struct error *error = set_up(rig);
    if (error)
        rig_destroy(rig);
    else
        *created = rig;
    return error;
}

void rig_destroy(struct rig *rig)
{
    if (!rig)
        return;
    rig_halt(rig);
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        ambush_stop(rig->ambushes[slot]);
        watchpoints_destroy(rig->watchpoints[slot]);
    }
    births_destroy(rig->births);
    links_destroy(rig->links);
    ring_close(rig->events);
    programs_unload(rig->programs);
    roster_free(&rig->roster);
    cleanup_close(&rig->anchor);
    free(rig);
}

void rig_add_thread(struct rig *rig, pid_t tid)
{
    roster_add(&rig->roster, tid);
}

void rig_remove_thread(struct rig *rig, pid_t tid)
{
    roster_remove(&rig->roster, tid);
}

void rig_follow_exec(struct rig *rig)
{
    for (unsigned slot = 0; slot < rig->request.slots && !rig->inherited; slot++)
        watchpoints_drop(rig->watchpoints[slot]);
    rig->roster.changed = true;
}

static void follow_roster(struct rig *rig)
{
    births_follow(rig->births, &rig->roster);
    for (unsigned slot = 0; slot < rig->request.slots; slot++)
        watchpoints_follow(rig->watchpoints[slot], &rig->roster);
}

void rig_tend(struct rig *rig, int64_t now_ns, double pace)
{
    /* Past this rate, keeping a thread's event open costs more than opening it for each hold. */
    const struct prices *prices = &rig->prices;
    double hold_rate = pace / (2 * RW_SPIN_NS);
    double restless_rate =
        hold_rate * REOPENING_NS / (double)(prices->open_switch_ns - prices->marked_switch_ns);
    if (roster_update(&rig->roster, now_ns, restless_rate) && rig->watching)
        follow_roster(rig);
    births_collect(rig->births);
}

double rig_watching_cost(const struct rig *rig)
{
    double marked_rate = rig->inherited ? 0 : rig->roster.restless_switch_rate;
    return marked_rate * (double)rig->prices.marked_switch_ns +
           (rig->roster.switch_rate - marked_rate) * (double)rig->prices.open_switch_ns;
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

void rig_watch(struct rig *rig, bool watching)
{
    if (watching == rig->watching)
        return;
    rig->watching = watching;
    if (watching) {
        rig->anchor = open_anchor();
        follow_roster(rig);
        return;
    }
    profiler_stop(&rig->profiler);
    for (unsigned slot = 0; slot < rig->request.slots; slot++)
        watchpoints_drop(rig->watchpoints[slot]);
    births_drop(rig->births);
    cleanup_close(&rig->anchor);
    rig->anchor = -1;
    rig->inherited = false;
}

static bool is_holding(const struct rig *rig)
{
    for (unsigned slot = 0; slot < rig->request.ambushes; slot++) {
        if (RW_PHASE(SHARED_LOAD(rig->programs->shared->slots[slot].state)) > RW_FREE)
            return true;
    }
    return false;
}

void rig_halt(struct rig *rig)
{
    if (!rig->guard)
        return;
    SHARED_STORE(rig->programs->shared->spin_credit_ns, 0);
    SHARED_STORE(rig->programs->shared->park_credit_ns, 0);
    rig->ambush_setting.let_go = true;
    profiler_stop(&rig->profiler);
    links_close_all(rig->links);
    links_settle(rig->links);
    while (is_holding(rig))
        clock_sleep(MILLISECOND);
    guard_stop(rig->guard);
    rig->guard = NULL;
}

struct error *rig_resume(struct rig *rig)
{
    rig->ambush_setting.let_go = false;
    struct guard_duties duties = {
        .programs = rig->programs,
        .process = rig->request.process,
        .watchdog = rig->request.watchdog,
        .links = rig->links,
        .watchpoints = rig->watchpoints,
    };
    return guard_start(&duties, &rig->guard);
}
