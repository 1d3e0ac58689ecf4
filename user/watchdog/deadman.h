/* A timer by which the kernel kills the process that made it, even one that is frozen. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/clock.h"

struct deadman {
    timer_t timer;
    bool exists;
};

static inline void deadman_create(struct deadman *deadman)
{
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    deadman->exists = timer_create(CLOCK_MONOTONIC, &death, &deadman->timer) == 0;
}

static inline void deadman_destroy(const struct deadman *deadman)
{
    if (deadman->exists)
        timer_delete(deadman->timer);
}

/* A delay of 0 calls it off. */
static inline void deadman_set(const struct deadman *deadman, int64_t delay_ns)
{
    struct itimerspec once = {.it_value = clock_timespec(delay_ns)};
    if (deadman->exists)
        timer_settime(deadman->timer, 0, &once, NULL);
}
