/* The memory limits of control groups. */
#pragma once

#include <stdint.h>

/* process_memory_headroom(), given the texts of /proc/PID/cgroup and of our own mountinfo. */
uint64_t cgroup_memory_headroom(const char *membership, const char *mounts);
