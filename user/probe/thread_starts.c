#include "probe/thread_starts.h"

#include "base/clock.h"
#include "base/util.h"
#include "base/vec.h"
#include "probe/perf_event.h"
#include "probe/tracepoint.h"
#include "proc/pids.h"

#define MOST_LOGS 128
/* Few threads ever start another, so only those that have, and the first, get a large log. */
#define SMALL_LOG (64 << 10)
#define LARGE_LOG (1 << 20)
#define MOST_LARGE_LOGS 4

/* At this rate, a thread that has ended stays known for long enough to have its overlaps read. */
#define MOST_BIRTHS 512
#define BIRTH_INTERVAL (500 * MICROSECOND)
#define EVICTION_TRIES 8

struct births {
    pid_t pid;
    int tracepoint, anchor;
    VEC(struct clone_log) logs;
    VEC(struct birth *) known;
    size_t next_to_evict;
    int64_t paid_until_ns; /* each birth that is read takes BIRTH_INTERVAL of the time gone by */
};

/* Closing a tracepoint's last event takes tens of milliseconds, so an idle one outlasts the logs.
 */
static int open_anchor(int tracepoint)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_TRACEPOINT,
        .config = tracepoint,
        .disabled = true,
    };
    return tracepoint < 0 ? -1 : perf_event_open_on(&attributes, 0, -1);
}

struct births *births_create(pid_t pid)
{
    struct births *births = xcalloc(1, sizeof(*births));
    births->pid = pid;
    births->tracepoint = tracepoint_id("task/task_newtask");
    births->anchor = -1;
    return births;
}

void births_destroy(struct births *births)
{
    if (!births)
        return;
    births_drop(births);
    births_forget(births);
    free(births);
}

void births_forget(struct births *births)
{
    struct birth unread;
    vec_for_each (log, &births->logs) {
        for (size_t left = log->size / BIRTH_STACK_BYTES; left && clone_log_next(log, &unread);)
            left--;
    }
    vec_for_each (birth, &births->known)
        free(*birth);
    vec_free(&births->known);
}

/* Takes the place of a thread that has ended, once there is no other. */
static void keep(struct births *births, const struct birth *birth)
{
    if (births->known.count < MOST_BIRTHS) {
        vec_push(&births->known, memcpy(xcalloc(1, sizeof(*birth)), birth, sizeof(*birth)));
        return;
    }
    for (int try = 0; try < EVICTION_TRIES; try++) {
        struct birth *old = births->known.items[births->next_to_evict++ % MOST_BIRTHS];
        if (!pid_is_thread_of(births->pid, old->tid)) {
            *old = *birth;
            return;
        }
    }
}

/* Returns whether it had any. Past the rate, the log fills up, and the target copies no stacks. */
static bool read_log(struct births *births, struct clone_log *log, int64_t now_ns)
{
    struct birth birth;
    bool any = false;
    births->paid_until_ns = MAX(births->paid_until_ns, now_ns - MOST_BIRTHS * BIRTH_INTERVAL);
    while (births->paid_until_ns < now_ns && clone_log_next(log, &birth)) {
        births->paid_until_ns += BIRTH_INTERVAL;
        keep(births, &birth);
        any = true;
    }
    return any;
}

static void enlarge(struct births *births, struct clone_log *log, int64_t now_ns)
{
    size_t large = 0;
    vec_for_each (other, &births->logs)
        large += other->size == LARGE_LOG;
    struct clone_log larger;
    if (large == MOST_LARGE_LOGS ||
        !clone_log_open(&larger, births->tracepoint, log->tid, LARGE_LOG))
        return;
    read_log(births, log, now_ns);
    clone_log_close(log);
    *log = larger;
}

static void close_log(struct births *births, size_t place)
{
    read_log(births, &births->logs.items[place], clock_now());
    clone_log_close(&births->logs.items[place]);
    vec_swap_remove(&births->logs, place);
}

static bool has_log(const struct births *births, pid_t tid)
{
    vec_for_each (log, &births->logs) {
        if (log->tid == tid)
            return true;
    }
    return false;
}

static void open_log(struct births *births, const struct member *member)
{
    struct clone_log log;
    size_t size = member->tid == births->pid ? LARGE_LOG : SMALL_LOG;
    /* A log is dear to open, so a thread on the edge must not get one again and again. */
    if (!member->ever_restless && !has_log(births, member->tid) &&
        pid_is_thread_of(births->pid, member->tid) &&
        clone_log_open(&log, births->tracepoint, member->tid, size))
        vec_push(&births->logs, log);
}

void births_follow(struct births *births, const struct roster *roster)
{
    if (births->anchor < 0)
        births->anchor = open_anchor(births->tracepoint);
    if (births->anchor < 0)
        return;
    for (size_t i = births->logs.count; i-- > 0;) {
        const struct member *member = roster_find(roster, births->logs.items[i].tid);
        if (!member || member->restless)
            close_log(births, i);
    }
    /* One that the roster has read has lasted a while. */
    vec_for_each (member, &roster->members) {
        if (births->logs.count < MOST_LOGS && (member->read_ns || member->tid == births->pid))
            open_log(births, member);
    }
}

void births_drop(struct births *births)
{
    while (births->logs.count)
        close_log(births, 0);
    vec_free(&births->logs);
    cleanup_close(&births->anchor);
    births->anchor = -1;
}

void births_collect(struct births *births)
{
    int64_t now_ns = clock_now();
    vec_for_each (log, &births->logs) {
        if (read_log(births, log, now_ns) && log->size == SMALL_LOG)
            enlarge(births, log, now_ns);
    }
}

const struct birth *births_find(struct births *births, const struct rw_snapshot *snapshot)
{
    births_collect(births);
    /* Ids are reused, but by no other thread between this one's start and its snapshot. */
    vec_for_each (known, &births->known) {
        const struct birth *birth = *known;
        if (birth->tid == (pid_t)snapshot->tid &&
            birth->time_ns >= (int64_t)snapshot->thread_started_ns &&
            birth->time_ns <= (int64_t)snapshot->taken_ns)
            return birth;
    }
    return NULL;
}
