/* Gives each step a thread, which repeats it. In the correct twin, they all take one lock. */
#pragma once

#include "target.h"

#define MOST_STEPS 8

typedef void step_function(void);

static bool steps_race;
static int64_t step_period_ns;

static inline void *repeat_step(void *step)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (; running(); pause_about(step_period_ns)) {
        if (!steps_race)
            pthread_mutex_lock(&lock);
        ((step_function *)step)();
        if (!steps_race)
            pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static inline void run_steps(step_function *const *steps, size_t count, int64_t period_ns,
                             bool racy)
{
    pthread_t threads[MOST_STEPS];
    steps_race = racy;
    step_period_ns = period_ns;
    for (size_t i = 0; i < count; i++)
        threads[i] = spawn(repeat_step, (uintptr_t)steps[i]);
    announce_ready();
    join_all(threads, count);
}
