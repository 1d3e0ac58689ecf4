/*
 * Timer samples of the target's stacks. A timer slows each context switch, so they come in bursts.
 */
#pragma once

#include "probe/perf_event.h"
#include "probe/thread_stats.h"

/* Start with `program` set, and the rest zero. */
struct profiler {
    int program;
    VEC(int) timers;
    size_t next_thread;
    int64_t began_ns;
    double switch_rate; /* of the threads in this burst */
    double switches;    /* in all the bursts that have ended */
};

struct perf_event_attr timer_attributes(void);

/* Each burst takes the most active threads, and a few of the rest in turn. */
void profiler_start(struct profiler *profiler, const struct thread_stats *thread_stats);
void profiler_stop(struct profiler *profiler);
