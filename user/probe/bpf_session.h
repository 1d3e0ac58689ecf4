/* Everything that is set up in the kernel to sample one process, and the threads that tend it. */
#pragma once

#include "probe/guard.h"
#include "probe/pricing.h"
#include "probe/profiler.h"
#include "probe/ring.h"
#include "probe/thread_starts.h"
#include "probe/uprobe_hold.h"

struct bpf_session_request {
    const struct process *process;
    struct watchdog *watchdog;
    unsigned slots;        /* debug registers to take, at most RW_SLOTS */
    unsigned uprobe_slots; /* the first so many of them; the caller drives the rest */
    bool inherited;        /* see watchpoints_create() */
    bool starts_watching;
    ring_handler *on_event;
    void *context;
};

struct bpf_session {
    struct bpf_session_request request;
    struct programs *programs;
    struct ring *events;
    struct links *links;
    struct watchpoints *watchpoints[RW_SLOTS];
    struct hold_settings hold_settings;
    struct uprobe_hold *uprobe_slots[RW_SLOTS];
    struct guard *guard;
    struct profiler profiler;
    struct thread_starts *thread_starts;
    struct thread_stats thread_stats;
    struct prices prices;
    bool watching, inherited;
    int anchor;
};

/* It touches the target only once threads are added and probes attached. */
struct error *bpf_session_create(const struct bpf_session_request *request,
                                 struct bpf_session **created);
void bpf_session_destroy(struct bpf_session *bpf);

void bpf_session_add_thread(struct bpf_session *bpf, pid_t tid);
void bpf_session_remove_thread(struct bpf_session *bpf, pid_t tid);
/* Any thread that execs takes the id of the first, whose watchpoints have ended with it. */
void bpf_session_follow_exec(struct bpf_session *bpf);
/* Keeps up with the threads. `pace` is the budget's. */
void bpf_session_tend(struct bpf_session *bpf, int64_t now_ns, double pace);

/*
 * Watchpoints, timers and thread starts all need perf events, which slow the target's context
 * switches. Without them, holds still meet other threads at probed stores.
 */
void bpf_session_watch(struct bpf_session *bpf, bool watching);
/* What the target loses while it is watched, in each nanosecond. */
double bpf_session_watching_cost(const struct bpf_session *bpf);

/* Takes out every uprobe and timer, and ends every hold. Racewatch may then be stopped. */
void bpf_session_halt(struct bpf_session *bpf);
struct error *bpf_session_resume(struct bpf_session *bpf);
