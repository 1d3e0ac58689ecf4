#include "probe/profiler.h"

#include "base/clock.h"
#include "base/util.h"
#include "proc/pids.h"

#define OTHERS_IN_BURST 8
#define SAMPLE_PERIOD (200 * MICROSECOND)

struct perf_event_attr timer_attributes(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_PERIOD,
        .disabled = true,
    };
}

static void time_thread(struct profiler *profiler, pid_t pid, const struct member *member)
{
    if (!pid_is_thread_of(pid, member->tid))
        return;
    struct perf_event_attr attributes = timer_attributes();
    int fd = perf_event_open_on(&attributes, member->tid, profiler->program);
    if (fd < 0)
        return;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    vec_push(&profiler->timers, fd);
    profiler->switch_rate += member->switch_rate;
}

void profiler_start(struct profiler *profiler, const struct roster *roster)
{
    size_t count = roster->members.count;
    profiler->began_ns = clock_now();
    vec_for_each (member, &roster->members) {
        if (member->favoured)
            time_thread(profiler, process_pid(roster->process), member);
    }
    for (size_t left = MIN(count, OTHERS_IN_BURST); left; left--) {
        const struct member *member = &roster->members.items[profiler->next_thread++ % count];
        if (!member->favoured)
            time_thread(profiler, process_pid(roster->process), member);
    }
}

void profiler_stop(struct profiler *profiler)
{
    vec_for_each (fd, &profiler->timers)
        close(*fd);
    vec_free(&profiler->timers);
    profiler->switches += profiler->switch_rate * (double)(clock_now() - profiler->began_ns);
    profiler->switch_rate = 0;
}
