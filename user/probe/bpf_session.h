/* Everything that is set up in the kernel to sample one process, and the threads that tend it. */
#pragma once

#include "probe/guard.h"
#include "probe/prices.h"
#include "probe/profiler.h"
#include "probe/ring.h"
#include "probe/thread_starts.h"
#include "probe/uprobe_hold.h"

struct rig_request {
    const struct process *process;
    struct watchdog *watchdog;
    unsigned slots;    /* debug registers to take, at most RW_SLOTS */
    unsigned ambushes; /* the first so many of them; the caller drives the rest */
    bool inherited;    /* see watchpoints_create() */
    bool starts_watching;
    ring_handler *on_event;
    void *context;
};

struct rig {
    struct rig_request request;
    struct programs *programs;
    struct ring *events;
    struct links *links;
    struct watchpoints *watchpoints[RW_SLOTS];
    struct ambush_setting ambush_setting;
    struct ambush *ambushes[RW_SLOTS];
    struct guard *guard;
    struct profiler profiler;
    struct births *births;
    struct roster roster;
    struct prices prices;
    bool watching, inherited;
    int anchor;
};

/* It touches the target only once threads are added and probes attached. */
struct error *rig_create(const struct rig_request *request, struct rig **created);
void rig_destroy(struct rig *rig);

void rig_add_thread(struct rig *rig, pid_t tid);
void rig_remove_thread(struct rig *rig, pid_t tid);
/* Any thread that execs takes the id of the first, whose watchpoints have ended with it. */
void rig_follow_exec(struct rig *rig);
/* Keeps up with the threads. `pace` is the budget's. */
void rig_tend(struct rig *rig, int64_t now_ns, double pace);

/*
 * Watchpoints, timers and births all need perf events, which slow the target's context switches.
 * Without them, holds still meet other threads at probed stores.
 */
void rig_watch(struct rig *rig, bool watching);
/* What the target loses while it is watched, in each nanosecond. */
double rig_watching_cost(const struct rig *rig);

/* Takes out every uprobe and timer, and ends every hold. Racewatch may then be stopped. */
void rig_halt(struct rig *rig);
struct error *rig_resume(struct rig *rig);
