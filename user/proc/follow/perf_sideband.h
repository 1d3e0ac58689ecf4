/*
 * What the kernel logs of one thread: the tasks that it starts, the code that it maps, its exec.
 * Like any perf event on a thread, it adds about a microsecond to each of its context switches.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closed while `ring` is NULL. */
struct journal {
    int fd; /* wakes pollers at each record */
    struct perf_event_mmap_page *ring;
};

struct news {
    bool code_mapped, execed;
};

/* Leaves it closed on failure. */
void journal_open(struct journal *journal, pid_t tid);
void journal_close(struct journal *journal);

/* Reads what is unread. Closes the journal once its thread has ended or gained privileges. */
struct news journal_read(struct journal *journal);
