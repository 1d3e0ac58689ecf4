#include "probe/profiler.h"

#include "base/clock.h"
#include "base/util.h"
#include "probe/perf_event.h"

#define THREADS_IN_BURST 32
#define SAMPLE_PERIOD (200 * MICROSECOND)

void profiler_start(struct profiler *profiler, const tid_vec *threads)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = SAMPLE_PERIOD,
        .disabled = true,
    };
    for (size_t i = 0; i < MIN(threads->count, THREADS_IN_BURST); i++) {
        pid_t tid = threads->items[profiler->next_thread++ % threads->count];
        int fd = perf_event_open_on(&attributes, tid, profiler->program);
        if (fd < 0)
            continue;
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        vec_push(&profiler->timers, fd);
    }
}

void profiler_stop(struct profiler *profiler)
{
    vec_for_each (fd, &profiler->timers)
        close(*fd);
    vec_free(&profiler->timers);
}
