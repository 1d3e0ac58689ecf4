#include "probe/rig.h"

static struct error *set_up(struct rig *rig)
{
    const struct rig_request *request = &rig->request;
    TRY(programs_load(&rig->programs));
    TRY(ring_open(rig->programs->events, request->on_event, request->context, &rig->events));
    rig->links = links_create();
    rig->births = births_create(process_pid(request->process));
    rig->profiler.program = rig->programs->on_timer;
    rig->ambush_setting.programs = rig->programs;
    rig->ambush_setting.signs.process = request->process;
    for (unsigned slot = 0; slot < request->slots; slot++)
        rig->watchpoints[slot] =
            watchpoints_create(rig->programs->on_slot[slot], request->inherited);
    for (unsigned slot = 0; slot < request->ambushes; slot++)
        TRY(ambush_start(&rig->ambush_setting, slot, rig->watchpoints[slot], &rig->ambushes[slot]));
    return rig_resume(rig);
}

struct error *rig_create(const struct rig_request *request, struct rig **created)
{
    struct rig *rig = xcalloc(1, sizeof(*rig));
    rig->request = *request;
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
    vec_free(&rig->threads);
    free(rig);
}

void rig_add_thread(struct rig *rig, pid_t tid)
{
    vec_push(&rig->threads, tid);
    births_add_thread(rig->births, tid);
    for (unsigned slot = 0; slot < rig->request.slots; slot++)
        watchpoints_add_thread(rig->watchpoints[slot], tid);
}

void rig_remove_thread(struct rig *rig, pid_t tid)
{
    for (size_t i = 0; i < rig->threads.count; i++) {
        if (rig->threads.items[i] == tid)
            vec_swap_remove(&rig->threads, i);
    }
    births_remove_thread(rig->births, tid);
    for (unsigned slot = 0; slot < rig->request.slots; slot++)
        watchpoints_remove_thread(rig->watchpoints[slot], tid);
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
