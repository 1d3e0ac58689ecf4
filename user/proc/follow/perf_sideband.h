/*
 * What the kernel logs of one thread: the tasks that it starts, the code that it maps, its exec.
 * Like any perf event on a thread, it adds about a microsecond to each of its context switches.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closed while `ring` is NULL. */
struct perf_sideband {
    int fd; /* wakes pollers at each record */
    struct perf_event_mmap_page *ring;
};

struct sideband_news {
    bool code_mapped, execed;
};

/* Leaves it closed on failure. */
void perf_sideband_open(struct perf_sideband *sideband, pid_t tid);
void perf_sideband_close(struct perf_sideband *sideband);

/* Reads what is unread. Closes the sideband once its thread has ended or gained privileges. */
struct sideband_news perf_sideband_read(struct perf_sideband *sideband);
