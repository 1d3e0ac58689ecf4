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
#define MOST_THREAD_STARTS 512
#define THREAD_START_INTERVAL (500 * MICROSECOND)
#define EVICTION_TRIES 8

struct thread_starts {
    pid_t pid;
    int tracepoint, anchor;
    VEC(struct clone_log) logs;
    VEC(struct thread_start *) known;
    size_t next_to_evict;
    int64_t
        paid_until_ns; /* each start that is read takes THREAD_START_INTERVAL of the time gone by */
};

/*
 * Closing a tracepoint's last event takes tens of milliseconds, so an idle one outlasts the logs.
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

struct thread_starts *thread_starts_create(pid_t pid)
{
    struct thread_starts *thread_starts = xcalloc(1, sizeof(*thread_starts));
    thread_starts->pid = pid;
    thread_starts->tracepoint = tracepoint_id("task/task_newtask");
    thread_starts->anchor = -1;
    return thread_starts;
}

void thread_starts_destroy(struct thread_starts *thread_starts)
{
    if (!thread_starts)
        return;
    thread_starts_drop(thread_starts);
    thread_starts_forget(thread_starts);
    free(thread_starts);
}

void thread_starts_forget(struct thread_starts *thread_starts)
{
    struct thread_start unread;
    vec_for_each (log, &thread_starts->logs) {
        for (size_t left = log->size / THREAD_START_STACK_BYTES;
             left && clone_log_next(log, &unread);)
            left--;
    }
    vec_for_each (start, &thread_starts->known)
        free(*start);
    vec_free(&thread_starts->known);
}

/* Takes the place of a thread that has ended, once there is no other. */
static void keep(struct thread_starts *thread_starts, const struct thread_start *start)
{
    if (thread_starts->known.count < MOST_THREAD_STARTS) {
        vec_push(&thread_starts->known, memcpy(xcalloc(1, sizeof(*start)), start, sizeof(*start)));
        return;
    }
    for (int try = 0; try < EVICTION_TRIES; try++) {
        struct thread_start *old =
            thread_starts->known.items[thread_starts->next_to_evict++ % MOST_THREAD_STARTS];
        if (!pid_is_thread_of(thread_starts->pid, old->tid)) {
            *old = *start;
            return;
        }
    }
}

/* Returns whether it had any. Past the rate, the log fills up, and the target copies no stacks. */
static bool read_log(struct thread_starts *thread_starts, struct clone_log *log, int64_t now_ns)
{
    struct thread_start start;
    bool any = false;
    thread_starts->paid_until_ns =
        MAX(thread_starts->paid_until_ns, now_ns - MOST_THREAD_STARTS * THREAD_START_INTERVAL);
    while (thread_starts->paid_until_ns < now_ns && clone_log_next(log, &start)) {
        thread_starts->paid_until_ns += THREAD_START_INTERVAL;
        keep(thread_starts, &start);
        any = true;
    }
    return any;
}

static void enlarge(struct thread_starts *thread_starts, struct clone_log *log, int64_t now_ns)
{
    size_t large = 0;
    vec_for_each (other, &thread_starts->logs)
        large += other->size == LARGE_LOG;
    struct clone_log larger;
    if (large == MOST_LARGE_LOGS ||
        !clone_log_open(&larger, thread_starts->tracepoint, log->tid, LARGE_LOG))
        return;
    read_log(thread_starts, log, now_ns);
    clone_log_close(log);
    *log = larger;
}

static void close_log(struct thread_starts *thread_starts, size_t place)
{
    read_log(thread_starts, &thread_starts->logs.items[place], clock_now());
    clone_log_close(&thread_starts->logs.items[place]);
    vec_swap_remove(&thread_starts->logs, place);
}

static bool has_log(const struct thread_starts *thread_starts, pid_t tid)
{
    vec_for_each (log, &thread_starts->logs) {
        if (log->tid == tid)
            return true;
    }
    return false;
}

static void open_log(struct thread_starts *thread_starts, const struct thread_entry *entry)
{
    struct clone_log log;
    size_t size = entry->tid == thread_starts->pid ? LARGE_LOG : SMALL_LOG;
    /* A log is dear to open, so a thread on the edge must not get one again and again. */
    if (!entry->ever_switched_often && !has_log(thread_starts, entry->tid) &&
        pid_is_thread_of(thread_starts->pid, entry->tid) &&
        clone_log_open(&log, thread_starts->tracepoint, entry->tid, size))
        vec_push(&thread_starts->logs, log);
}

void thread_starts_follow(struct thread_starts *thread_starts,
                          const struct thread_stats *thread_stats)
{
    if (thread_starts->anchor < 0)
        thread_starts->anchor = open_anchor(thread_starts->tracepoint);
    if (thread_starts->anchor < 0)
        return;
    for (size_t i = thread_starts->logs.count; i-- > 0;) {
        const struct thread_entry *entry =
            thread_stats_find(thread_stats, thread_starts->logs.items[i].tid);
        if (!entry || entry->switches_often)
            close_log(thread_starts, i);
    }
    /* One whose activity has been read has lasted a while. */
    vec_for_each (entry, &thread_stats->entries) {
        if (thread_starts->logs.count < MOST_LOGS &&
            (entry->read_ns || entry->tid == thread_starts->pid))
            open_log(thread_starts, entry);
    }
}

void thread_starts_drop(struct thread_starts *thread_starts)
{
    while (thread_starts->logs.count)
        close_log(thread_starts, 0);
    vec_free(&thread_starts->logs);
    cleanup_close(&thread_starts->anchor);
    thread_starts->anchor = -1;
}

void thread_starts_collect(struct thread_starts *thread_starts)
{
    int64_t now_ns = clock_now();
    vec_for_each (log, &thread_starts->logs) {
        if (read_log(thread_starts, log, now_ns) && log->size == SMALL_LOG)
            enlarge(thread_starts, log, now_ns);
    }
}

const struct thread_start *thread_starts_find(struct thread_starts *thread_starts,
                                              const struct rw_snapshot *snapshot)
{
    thread_starts_collect(thread_starts);
    /* Ids are reused, but by no other thread between this one's start and its snapshot. */
    vec_for_each (known, &thread_starts->known) {
        const struct thread_start *start = *known;
        if (start->tid == (pid_t)snapshot->tid &&
            start->time_ns >= (int64_t)snapshot->thread_started_ns &&
            start->time_ns <= (int64_t)snapshot->taken_ns)
            return start;
    }
    return NULL;
}
