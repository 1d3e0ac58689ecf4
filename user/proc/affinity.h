/* Which CPUs the calling thread may run on. Threads that it starts inherit them. */
#pragma once

#include <sched.h>

static inline void affinity_pin(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof(only), &only);
}
