/* Keeps up with a process's threads, at a cost that goes with how many come and go. */
#pragma once

#include "proc/follow/change.h"
#include "proc/process.h"

struct thread_tracker {
    const struct process *process;
    tid_vec threads;         /* oldest first */
    uint8_t *members;        /* a bit for each id */
    struct pid_range recent; /* given out before the last update, and after the one before it */
    pid_t audited_id;
    int64_t audit_ns;
};

/* It starts out empty, and its first update lists every thread. */
void thread_tracker_init(struct thread_tracker *tracker, const struct process *process,
                         pid_t last_id);
void thread_tracker_free(struct thread_tracker *tracker);

/*
 * Both report what they change. `thread_count` is the kernel's, and `lasting_only` is changes.h's.
 */
void thread_tracker_update(struct thread_tracker *tracker, pid_t last_id, size_t thread_count,
                           bool lasting_only, change_vec *changes);
void thread_tracker_clear(struct thread_tracker *tracker, change_vec *changes);
