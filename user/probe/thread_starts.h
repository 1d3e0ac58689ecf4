/*
 * Remembers how the target's threads were started, within fixed limits of memory and work. What
 * does not fit is not known; nothing is known if the kernel will not name its tracepoints.
 */
#pragma once

#include "probe/clone_log.h"
#include "probe/thread_stats.h"

struct births;

struct births *births_create(pid_t pid);
void births_destroy(struct births *births);

/* Logs the threads that are started by those on the roster, but for the restless ones. */
void births_follow(struct births *births, const struct roster *roster);
/* Closes every event. What is known stays so. */
void births_drop(struct births *births);

/* Call it often: it empties the logs. */
void births_collect(struct births *births);
/* For when code has gone, and the stacks can no longer be read. */
void births_forget(struct births *births);

/* The birth of the snapshot's thread, or NULL. It lasts until the next call of any of these. */
const struct birth *births_find(struct births *births, const struct rw_snapshot *snapshot);
