/* How much memory and CPU, and how many threads, a process's control groups allow it. */
#pragma once

#include <stdint.h>

#include "proc/cgroup/cgroup.h"

/* These are behind process_memory_headroom() and process_cpu_quota(). */
uint64_t cgroup_limits_memory_headroom(const struct cgroup_sources *sources);
double cgroup_limits_cpu_quota(const struct cgroup_sources *sources);

/* How many more threads racewatch's own groups allow, as far as it can see them. */
uint64_t cgroup_limits_own_task_headroom(void);
