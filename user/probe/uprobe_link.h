/* A uprobe_multi link (Linux 6.6): many uprobes in one file, for one process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define UPROBE_LINK_ATTACH_TYPE 48 /* BPF_TRACE_UPROBE_MULTI */

struct uprobe_link_request {
    int program, file;
    pid_t pid;
    const uint64_t *file_offsets, *cookies;
    size_t count;
    const uint64_t *addresses; /* in the process; only probe/uprobe_events.h needs them */
};

/* Whether the kernel has such links, and fires them in every thread of a process. */
bool uprobe_link_supported(void);

/* Returns the link's descriptor, or -1 with errno set. Closing it removes the probes. */
int uprobe_link_create(const struct uprobe_link_request *request);
