/* How much one thread has run, as the scheduler counts it. */
#pragma once

#include "proc/process.h"

struct activity {
    int64_t run_ns;
    uint64_t switches; /* onto a CPU */
};

/* A descriptor to read from again and again, which is several times cheaper than a path; or -1. */
int activity_open(const struct process *process, pid_t tid);
bool activity_read(int fd, struct activity *activity);
