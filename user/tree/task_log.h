/* What a process and its descendants do on one CPU: fork, exec, and start threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task_log {
    int fd; /* readable at each entry */
    struct perf_event_mmap_page *ring;
};

struct task_entry {
    enum {
        TASK_BEGAN, /* by a fork or an exec, and so has one thread */
        TASK_STARTED_THREAD,
        TASK_LOST, /* some entries */
        TASK_OTHER,
    } kind;
    pid_t pid;
};

/* False, with errno set, if it cannot be opened. It lasts as long as this process. */
bool task_log_open(struct task_log *log, pid_t pid, int cpu);
bool task_log_take(struct task_log *log, struct task_entry *entry);
/* That the processes have used of that CPU. It interrupts the one that is running. */
int64_t task_log_cpu_ns(const struct task_log *log);
/* While it is paused, entries are lost, and cost the processes next to nothing. */
void task_log_pause(const struct task_log *log, bool is_paused);
