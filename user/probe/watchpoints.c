#include "probe/watchpoints.h"

#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "probe/realtime.h"
#include "proc/pids.h"

#define DEBUG_REGISTERS 4

struct watchpoint {
    pid_t tid;
    int fd;
    bool armed, is_most_active, switches_often;
};

typedef VEC(struct watchpoint) watchpoint_vec;

struct watchpoints {
    pthread_mutex_t mutex;
    int program;
    pid_t pid;
    bool inherited;         /* `threads` then has the first ones alone */
    watchpoint_vec threads; /* in the order of their ids */
    size_t next_in_turn;    /* of all but the most active */
    struct aim aim;
    int64_t armed_since_ns, armed_ns; /* the first is 0 when disarmed */
};

struct perf_event_attr watchpoint_attributes(const struct aim *aim)
{
    static const __u32 types[] = {
        [AIM_ACCESS] = HW_BREAKPOINT_RW,
        [AIM_WRITE] = HW_BREAKPOINT_W,
        [AIM_EXECUTE] = HW_BREAKPOINT_X,
    };
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .sample_period = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
        .bp_type = types[aim->kind],
        .bp_addr = aim->address,
        .bp_len = aim->kind == AIM_EXECUTE ? sizeof(long) : aim->size,
    };
}

static struct perf_event_attr disarmed_attributes(bool inherited)
{
    struct perf_event_attr attributes = watchpoint_attributes(&(struct aim){.size = 1});
    attributes.inherit = attributes.inherit_thread = inherited;
    attributes.disabled = true;
    return attributes;
}

static int open_disarmed(pid_t tid, int program, bool inherited)
{
    struct perf_event_attr attributes = disarmed_attributes(inherited);
    return perf_event_open_on(&attributes, tid, program);
}

int watchpoints_available(pid_t tid, int wanted)
{
    int fds[DEBUG_REGISTERS], count = 0;
    while (count < wanted && count < DEBUG_REGISTERS &&
           (fds[count] = open_disarmed(tid, -1, false)) >= 0)
        count++;
    if (count == 0 && errno != ENOSPC)
        return -1;
    for (int i = 0; i < count; i++)
        close(fds[i]);
    return count;
}

struct watchpoints *watchpoints_create(int program, pid_t pid, const tid_vec *ancestors)
{
    struct watchpoints *watchpoints = xcalloc(1, sizeof(*watchpoints));
    realtime_mutex_init(&watchpoints->mutex);
    watchpoints->program = program;
    watchpoints->pid = pid;
    vec_for_each (tid, ancestors) {
        struct watchpoint thread = {*tid, open_disarmed(*tid, program, true),
                                    .is_most_active = true};
        if (thread.fd >= 0)
            vec_push(&watchpoints->threads, thread);
    }
    watchpoints->inherited = watchpoints->threads.count;
    return watchpoints;
}

void watchpoints_destroy(struct watchpoints *watchpoints)
{
    if (watchpoints)
        watchpoints_drop(watchpoints);
    free(watchpoints);
}

/* Ids are reused, so the thread is checked. */
static bool open_on(const struct watchpoints *watchpoints, struct watchpoint *thread,
                    struct perf_event_attr *attributes)
{
    if (thread->fd < 0 && pid_is_thread_of(watchpoints->pid, thread->tid))
        thread->fd = perf_event_open_on(attributes, thread->tid, watchpoints->program);
    return thread->fd >= 0;
}

/* Opening takes ten times as long as moving, and a dozen would use up a hold. */
static void open_ahead(const struct watchpoints *watchpoints, struct watchpoint *thread)
{
    struct perf_event_attr attributes = disarmed_attributes(false);
    open_on(watchpoints, thread, &attributes);
}

/* Moving a watchpoint takes the attributes that it was opened with, but for the aim. */
static void arm(const struct watchpoints *watchpoints, struct watchpoint *thread)
{
    if (thread->armed || (thread->tid == watchpoints->aim.spared && !watchpoints->inherited))
        return;
    struct perf_event_attr attributes = watchpoint_attributes(&watchpoints->aim);
    attributes.inherit = attributes.inherit_thread = watchpoints->inherited;
    if (thread->fd >= 0)
        thread->armed = ioctl(thread->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes) == 0;
    else
        thread->armed = open_on(watchpoints, thread, &attributes);
}

/* Closing takes effect at once unless a child that is being forked has a copy of the descriptor. */
static void disarm(struct watchpoint *thread, bool for_good)
{
    if (thread->armed)
        ioctl(thread->fd, PERF_EVENT_IOC_DISABLE, 0);
    thread->armed = false;
    if (for_good && thread->fd >= 0) {
        close(thread->fd);
        thread->fd = -1;
    }
}

void watchpoints_follow(struct watchpoints *watchpoints, const struct thread_stats *thread_stats)
{
    LOCK(&watchpoints->mutex);
    if (watchpoints->inherited)
        return;
    watchpoint_vec old = watchpoints->threads, new = {0};
    size_t next = 0;
    vec_for_each (entry, &thread_stats->entries) {
        while (next < old.count && old.items[next].tid < entry->tid)
            disarm(&old.items[next++], true);
        bool is_known = next < old.count && old.items[next].tid == entry->tid;
        struct watchpoint thread =
            is_known ? old.items[next++] : (struct watchpoint){.tid = entry->tid, .fd = -1};
        thread.is_most_active = entry->is_most_active;
        thread.switches_often = entry->switches_often;
        if (!watchpoints->armed_since_ns)
            disarm(&thread, thread.switches_often);
        else if (thread.is_most_active)
            arm(watchpoints, &thread);
        /* One whose activity has been read has lasted a while. */
        if (thread.is_most_active && !thread.switches_often && entry->read_ns)
            open_ahead(watchpoints, &thread);
        vec_push(&new, thread);
    }
    while (next < old.count)
        disarm(&old.items[next++], true);
    vec_free(&old);
    watchpoints->threads = new;
}

void watchpoints_drop(struct watchpoints *watchpoints)
{
    LOCK(&watchpoints->mutex);
    vec_for_each (thread, &watchpoints->threads)
        disarm(thread, true);
    vec_free(&watchpoints->threads);
    watchpoints->inherited = false;
}

bool watchpoints_arm(struct watchpoints *watchpoints, const struct aim *aim)
{
    LOCK(&watchpoints->mutex);
    watchpoints->aim = *aim;
    watchpoints->armed_since_ns = watchpoints->armed_since_ns ?: clock_now();
    vec_for_each (thread, &watchpoints->threads) {
        if (!thread->is_most_active)
            continue;
        if (clock_now() >= aim->give_up_ns)
            return false;
        arm(watchpoints, thread);
    }
    size_t count = watchpoints->threads.count;
    for (size_t left = count; left && clock_now() < aim->give_up_rest_ns; left--)
        arm(watchpoints, &watchpoints->threads.items[watchpoints->next_in_turn++ % count]);
    return count;
}

static void count_armed_time(struct watchpoints *watchpoints)
{
    if (!watchpoints->armed_since_ns)
        return;
    int64_t now_ns = clock_now();
    watchpoints->armed_ns += now_ns - watchpoints->armed_since_ns;
    watchpoints->armed_since_ns = now_ns;
}

void watchpoints_disarm(struct watchpoints *watchpoints)
{
    LOCK(&watchpoints->mutex);
    vec_for_each (thread, &watchpoints->threads)
        disarm(thread, thread->switches_often);
    count_armed_time(watchpoints);
    watchpoints->armed_since_ns = 0;
}

/* It leaves the count for next time rather than wait for a thread that is arming. */
int64_t watchpoints_take_armed_ns(struct watchpoints *watchpoints)
{
    if (pthread_mutex_trylock(&watchpoints->mutex) != 0)
        return 0;
    count_armed_time(watchpoints);
    int64_t armed_ns = watchpoints->armed_ns;
    watchpoints->armed_ns = 0;
    pthread_mutex_unlock(&watchpoints->mutex);
    return armed_ns;
}
