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

static void time_thread(struct profiler *profiler, pid_t pid, const struct thread_entry *entry)
{
    if (!pid_is_thread_of(pid, entry->tid))
        return;
    struct perf_event_attr attributes = timer_attributes();
    int fd = perf_event_open_on(&attributes, entry->tid, profiler->program);
    if (fd < 0)
        return;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    vec_push(&profiler->timers, fd);
    profiler->switch_rate += entry->switch_rate;
}

void profiler_start(struct profiler *profiler, const struct thread_stats *thread_stats)
{
    size_t count = thread_stats->entries.count;
    profiler->began_ns = clock_now();
    vec_for_each (entry, &thread_stats->entries) {
        if (entry->is_most_active)
            time_thread(profiler, process_pid(thread_stats->process), entry);
    }
    for (size_t left = MIN(count, OTHERS_IN_BURST); left; left--) {
        const struct thread_entry *entry =
            &thread_stats->entries.items[profiler->next_thread++ % count];
        if (!entry->is_most_active)
            time_thread(profiler, process_pid(thread_stats->process), entry);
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
