/* Where a process runs, in the names that people know. Its environment is never read. */
#pragma once

#include "proc/process.h"

/* Interned, or NULL when unknown. */
struct container_info {
    const char *container; /* the name in its pod, or else the short id */
    const char *pod, *pod_namespace;
};

struct container_info container_info_of(const struct process *process);

/* Interned. In a container with CAP_SYS_ADMIN, it is what pid 1 calls the machine. */
const char *container_info_host(void);
