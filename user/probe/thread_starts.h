/*
 * Remembers how the target's threads were started, within fixed limits of memory and work. What
 * does not fit is not known; nothing is known if the kernel will not name its tracepoints.
 */
#pragma once

#include "probe/clone_log.h"
#include "probe/thread_stats.h"

struct thread_starts;

struct thread_starts *thread_starts_create(pid_t pid);
void thread_starts_destroy(struct thread_starts *thread_starts);

/* Logs the threads that are started by those in `thread_stats`, but for those that switch often. */
void thread_starts_follow(struct thread_starts *thread_starts,
                          const struct thread_stats *thread_stats);
/* Closes every event. What is known stays so. */
void thread_starts_drop(struct thread_starts *thread_starts);

/* Call it often: it empties the logs. */
void thread_starts_collect(struct thread_starts *thread_starts);
/* For when code has gone, and the stacks can no longer be read. */
void thread_starts_forget(struct thread_starts *thread_starts);

/* The start of the snapshot's thread, or NULL. It lasts until the next call of any of these. */
const struct thread_start *thread_starts_find(struct thread_starts *thread_starts,
                                              const struct rw_snapshot *snapshot);
