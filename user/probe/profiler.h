/* Timer samples of the target's stacks. A timer slows every context switch, so they come in bursts.
 */
#pragma once

#include "proc/process.h"

/* Start with `program` set, and the rest zero. */
struct profiler {
    int program;
    VEC(int) timers;
    size_t next_thread;
};

/* Each burst takes the next few threads. */
void profiler_start(struct profiler *profiler, const tid_vec *threads);
void profiler_stop(struct profiler *profiler);
