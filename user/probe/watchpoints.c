#include "probe/watchpoints.h"

#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "base/vec.h"
#include "probe/perf_event.h"
#include "probe/urgent.h"

#define DEBUG_REGISTERS 4

struct watchpoint {
    pid_t tid;
    int fd;
    bool armed;
};

struct watchpoints {
    pthread_mutex_t mutex;
    int program;
    bool inherited;
    VEC(struct watchpoint) threads;
    size_t first; /* to be armed: the one after the last that there was time for */
    bool armed;
    struct aim aim;
};

/* Moving a watchpoint takes the attributes that it was opened with, but for the aim. */
static struct perf_event_attr attributes_for(const struct aim *aim, bool inherited)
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
        .inherit = inherited,
        .inherit_thread = inherited,
        .exclude_kernel = true,
        .exclude_hv = true,
        .bp_type = types[aim->kind],
        .bp_addr = aim->address,
        .bp_len = aim->kind == AIM_EXECUTE ? sizeof(long) : aim->size,
    };
}

static int open_disarmed(pid_t tid, int program, bool inherited)
{
    struct perf_event_attr attributes = attributes_for(&(struct aim){.size = 1}, inherited);
    attributes.disabled = true;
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

struct watchpoints *watchpoints_create(int program, bool inherited)
{
    struct watchpoints *watchpoints = xcalloc(1, sizeof(*watchpoints));
    urgent_mutex_init(&watchpoints->mutex);
    watchpoints->program = program;
    watchpoints->inherited = inherited;
    return watchpoints;
}

void watchpoints_destroy(struct watchpoints *watchpoints)
{
    if (!watchpoints)
        return;
    vec_for_each (thread, &watchpoints->threads)
        close(thread->fd);
    vec_free(&watchpoints->threads);
    free(watchpoints);
}

static void arm(const struct watchpoints *watchpoints, struct watchpoint *thread)
{
    struct perf_event_attr attributes = attributes_for(&watchpoints->aim, watchpoints->inherited);
    if (!thread->armed && (thread->tid != watchpoints->aim.spared || watchpoints->inherited))
        thread->armed = ioctl(thread->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes) == 0;
}

void watchpoints_add_thread(struct watchpoints *watchpoints, pid_t tid)
{
    if (watchpoints->inherited && watchpoints->threads.count)
        return;
    int fd = open_disarmed(tid, watchpoints->program, watchpoints->inherited);
    if (fd < 0)
        return;
    LOCK(&watchpoints->mutex);
    vec_push(&watchpoints->threads, (struct watchpoint){.tid = tid, .fd = fd});
    if (watchpoints->armed)
        arm(watchpoints, vec_last(&watchpoints->threads));
}

static int take_thread(struct watchpoints *watchpoints, pid_t tid)
{
    LOCK(&watchpoints->mutex);
    vec_for_each (thread, &watchpoints->threads) {
        if (thread->tid != tid)
            continue;
        int fd = thread->fd;
        if (thread->armed)
            ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        vec_swap_remove(&watchpoints->threads, thread - watchpoints->threads.items);
        return fd;
    }
    return -1;
}

void watchpoints_remove_thread(struct watchpoints *watchpoints, pid_t tid)
{
    int fd = watchpoints->inherited ? -1 : take_thread(watchpoints, tid);
    cleanup_close(&fd);
}

bool watchpoints_arm(struct watchpoints *watchpoints, const struct aim *aim)
{
    LOCK(&watchpoints->mutex);
    watchpoints->aim = *aim;
    watchpoints->armed = true;
    for (size_t done = 0; done < watchpoints->threads.count; done++) {
        size_t next = (watchpoints->first + done) % watchpoints->threads.count;
        if (aim->give_up_ns && clock_now() >= aim->give_up_ns) {
            watchpoints->first = next;
            return false;
        }
        arm(watchpoints, &watchpoints->threads.items[next]);
    }
    return true;
}

void watchpoints_disarm(struct watchpoints *watchpoints)
{
    LOCK(&watchpoints->mutex);
    watchpoints->armed = false;
    vec_for_each (thread, &watchpoints->threads) {
        if (thread->armed)
            ioctl(thread->fd, PERF_EVENT_IOC_DISABLE, 0);
        thread->armed = false;
    }
}
