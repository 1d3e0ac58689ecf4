/* Everything that is set up in the kernel to sample one process, and the threads that tend it. */
#pragma once

#include "policy/meter.h"
#include "probe/guard.h"
#include "probe/ring.h"
#include "probe/thread_starts.h"
#include "probe/uprobe_hold.h"

struct bpf_session;

struct bpf_session_request {
    const struct process *process;
    struct watchdog *watchdog;
    unsigned slots;        /* debug registers to take, at most RW_SLOTS */
    unsigned uprobe_slots; /* the first so many of them; the caller drives the rest */
    bool is_launched;      /* it watches from the start, and new threads inherit that */
    ring_handler *on_event;
    void *context;
};

/* It touches the target only once threads are added and probes attached. */
struct error *bpf_session_create(const struct bpf_session_request *request,
                                 struct bpf_session **created);
void bpf_session_destroy(struct bpf_session *bpf);

/* Its parts, which last as long as it does. */
const struct programs *bpf_session_programs(const struct bpf_session *bpf);
struct links *bpf_session_links(const struct bpf_session *bpf);
struct thread_starts *bpf_session_thread_starts(const struct bpf_session *bpf);
struct hold_settings *bpf_session_hold_settings(struct bpf_session *bpf);
struct prices bpf_session_prices(const struct bpf_session *bpf);
/* Those of a slot that the caller drives; NULL for any other. */
struct watchpoints *bpf_session_spare_watchpoints(const struct bpf_session *bpf, unsigned slot);
/* Leaves every slot to the caller. No uprobe may be in. */
void bpf_session_end_uprobe_holds(struct bpf_session *bpf);

/* Hands each event that is waiting to `on_event`. */
void bpf_session_read_events(struct bpf_session *bpf);
struct guard_news bpf_session_visit_guard(struct bpf_session *bpf);
/* Fills in all but the times, and sets the statistics that BPF and the holds count. */
void bpf_session_read(struct bpf_session *bpf, struct reading *reading, struct stats *stats);
/* How long spins, and parks, may take in all from now on. */
void bpf_session_allow_holds(struct bpf_session *bpf, int64_t spin_ns, int64_t park_ns);

void bpf_session_add_thread(struct bpf_session *bpf, pid_t tid);
void bpf_session_remove_thread(struct bpf_session *bpf, pid_t tid);
/* Any thread that execs takes the id of the first, whose watchpoints have ended with it. */
void bpf_session_follow_exec(struct bpf_session *bpf);
/* Keeps up with the threads. One that switches faster than that has an event only during holds. */
void bpf_session_tend(struct bpf_session *bpf, int64_t now_ns, double high_switch_rate);
/* When to tend it again, until the threads' activity is known; 0 from then on. */
int64_t bpf_session_first_rates_due_ns(const struct bpf_session *bpf);

/*
 * Watchpoints, timers and thread starts all need perf events, which slow the target's context
 * switches. Without them, holds still meet other threads at probed stores.
 */
void bpf_session_watch(struct bpf_session *bpf, bool watching);
bool bpf_session_is_watching(const struct bpf_session *bpf);
/* Starts or stops the timer samples. */
void bpf_session_profile(struct bpf_session *bpf, bool profiling);

/* Takes out every uprobe and timer, and ends every hold. Racewatch may then be stopped. */
void bpf_session_halt(struct bpf_session *bpf);
struct error *bpf_session_resume(struct bpf_session *bpf);
