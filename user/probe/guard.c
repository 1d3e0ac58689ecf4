#include "probe/guard.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/memory.h"
#include "base/util.h"
#include "probe/realtime.h"
#include "probe/ring.h"
#include "proc/follow/tracer_notify.h"

#define ROUND_INTERVAL (250 * MILLISECOND)
#define SECOND_LOOK (30 * MILLISECOND) /* some debuggers list the threads before they attach */
#define ROUNDS_TO_CALL_HUNG 120        /* the main loop can spend seconds on debug information */
#define ROUNDS_TO_CALL_BLOCKED 3       /* in which it has not run at all */

struct guard {
    struct guard_duties duties;
    struct ring *alarms;
    pthread_t thread;
    bool started;
    int stop_fd, tracer_notify;
    atomic_bool stopping;
    _Atomic pid_t tracer;
    atomic_uint rounds_unvisited; /* from 1; 0 before the main loop has begun */
    _Atomic int64_t round_ns, frozen_ns;

    clockid_t main_clock;
    int64_t main_cpu_ns;
    unsigned rounds_blocked;
};

static void answer_alarm(void *context, const void *record)
{
    const struct guard_duties *duties = context;
    __u32 number = *(const __u32 *)record;
    /* The loader may have put the hit limit to a new use since. */
    if (SHARED_LOAD(duties->programs->shared->hit_limits[number].limit))
        return;
    if (number < RW_BATCHES)
        links_close(duties->links, number);
    else
        watchpoints_disarm(duties->watchpoints[number - RW_BATCHES]);
}

/*
 * A debugger that sets a breakpoint on a probe saves our int3 as the program's own byte, and puts
 * it back after we have gone. So the probes must go while it is still reading its symbols.
 */
static void look_for_tracer(struct guard *guard)
{
    guard->tracer = guard->tracer ?: process_foreign_tracer(guard->duties.process);
    if (guard->tracer)
        links_close_for_good(guard->duties.links);
}

struct guard_news guard_visit(struct guard *guard)
{
    guard->rounds_unvisited = 1;
    /* Beats from here keep the watchdog asleep, but must not hide that the guard has hung. */
    if (clock_now() < guard->round_ns + ROUND_INTERVAL)
        watchdog_beat(guard->duties.watchdog);
    return (struct guard_news){guard->tracer, atomic_exchange(&guard->frozen_ns, 0)};
}

/* It may be waiting for a disk or a server, and puts the probes back if it ever returns. */
static void look_at_main_loop(struct guard *guard)
{
    int64_t cpu_ns = clock_read(guard->main_clock);
    guard->rounds_blocked = cpu_ns == guard->main_cpu_ns ? guard->rounds_blocked + 1 : 0;
    guard->main_cpu_ns = cpu_ns;
    if (guard->rounds_blocked != ROUNDS_TO_CALL_BLOCKED)
        return;
    links_close_all(guard->duties.links);
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        if (guard->duties.watchpoints[slot])
            watchpoints_disarm(guard->duties.watchpoints[slot]);
    }
}

static void make_round(struct guard *guard, int64_t now_ns)
{
    if (now_ns - guard->round_ns > WATCHDOG_PATIENCE)
        guard->frozen_ns += now_ns - guard->round_ns;
    guard->round_ns = now_ns + ROUND_INTERVAL;
    if (!guard->rounds_unvisited || guard->rounds_unvisited++ < ROUNDS_TO_CALL_HUNG)
        watchdog_beat(guard->duties.watchdog);
    if (guard->rounds_unvisited)
        look_at_main_loop(guard);
    look_for_tracer(guard);
}

/* Answers alarms. Returns whether an possible tracer has come. */
static bool wait_until(struct guard *guard, int64_t until_ns, bool listening)
{
    struct pollfd fds[] = {
        {.fd = listening ? guard->tracer_notify : -1, .events = POLLIN},
        {.fd = guard->duties.programs->alarms, .events = POLLIN},
        {.fd = guard->stop_fd, .events = POLLIN},
    };
    struct timespec timeout = clock_timespec(MAX(until_ns - clock_now(), 0));
    ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
    if (fds[1].revents)
        ring_answer(guard->alarms);
    return fds[0].revents;
}

static void *run_guard(void *context)
{
    struct guard *guard = context;
    int64_t look_ns = INT64_MAX;
    while (!guard->stopping) {
        int64_t now_ns = clock_now();
        if (now_ns >= guard->round_ns)
            make_round(guard, now_ns);
        if (now_ns >= look_ns) {
            look_for_tracer(guard);
            look_ns = INT64_MAX;
        }
        if (wait_until(guard, MIN(guard->round_ns, look_ns), look_ns == INT64_MAX)) {
            tracer_notify_forget(guard->tracer_notify);
            look_for_tracer(guard);
            look_ns = clock_now() + SECOND_LOOK;
        }
    }
    watchdog_rest(guard->duties.watchdog);
    return NULL;
}

static struct error *start(struct guard *guard)
{
    if (guard->stop_fd < 0)
        return error_from_errno("cannot create an eventfd");
    TRY(ring_open(guard->duties.programs->alarms, answer_alarm, &guard->duties, &guard->alarms));
    guard->started = realtime_thread_start(&guard->thread, PRIORITY_ARMING, run_guard, guard);
    return guard->started ? NULL : error_new("cannot start a thread; raise the limit on processes");
}

struct error *guard_start(const struct guard_duties *duties, struct guard **started)
{
    struct guard *guard = xcalloc(1, sizeof(*guard));
    guard->duties = *duties;
    guard->round_ns = clock_now();
    pthread_getcpuclockid(pthread_self(), &guard->main_clock);
    guard->stop_fd = eventfd(0, EFD_CLOEXEC);
    guard->tracer_notify = tracer_notify_open(duties->process);
    struct error *error = start(guard);
    if (error)
        guard_stop(guard);
    else
        *started = guard;
    return error;
}

void guard_stop(struct guard *guard)
{
    if (!guard)
        return;
    guard->stopping = true;
    eventfd_write(guard->stop_fd, 1);
    if (guard->started)
        pthread_join(guard->thread, NULL);
    ring_close(guard->alarms);
    cleanup_close(&guard->stop_fd);
    cleanup_close(&guard->tracer_notify);
    free(guard);
}
