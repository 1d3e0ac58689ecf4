/* What the kernel logs of one thread: the tasks that it starts, the code that it maps, its exec. */
#pragma once

#include "proc/process.h"

struct journal {
    pid_t tid;
    int fd; /* wakes pollers at each record; hangs up when the thread ends or gains privileges */
    struct perf_event_mmap_page *ring;
};

/* What has been read from any number of journals. */
struct news {
    tid_vec threads, children;
    bool code_mapped, execed;
    bool lost; /* there may have been more */
};

/* Sets errno on failure: ESRCH if the thread has ended. */
bool journal_open(struct journal *journal, pid_t tid);
void journal_close(const struct journal *journal);

/* Adds the unread records to `news`. Makes no system call. */
void journal_read(const struct journal *journal, struct news *news);
