/* Reading the clocks, and sleeping. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/units.h"

/* 0 if the clock cannot be read, as happens to that of a process that has gone. */
static inline int64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* The clock that BPF's bpf_ktime_get_ns() reads. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

static inline void clock_sleep(int64_t ns)
{
    struct timespec time = clock_timespec(ns);
    nanosleep(&time, NULL);
}
