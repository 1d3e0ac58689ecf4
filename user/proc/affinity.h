/* Which CPUs the calling thread may run on. Threads that it starts inherit them. */
#pragma once

#include <sched.h>

/* Returns the CPUs that it had. */
static inline cpu_set_t affinity_pin(int cpu)
{
    cpu_set_t before, only;
    CPU_ZERO(&before);
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_getaffinity(0, sizeof(before), &before);
    sched_setaffinity(0, sizeof(only), &only);
    return before;
}
