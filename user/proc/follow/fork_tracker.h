/*
 * Finds the new forks of a process that are running its code: children, and their children too,
 * even if those have been orphaned as a daemon is. One that comes and goes between two looks is
 * missed.
 */
#pragma once

#include "proc/process.h"

struct fork_tracker {
    const struct process *process;
    int last_id;             /* for pids_last() */
    struct pid_range recent; /* new at the last look */
    tid_vec found;           /* by the last look */
    unsigned running;        /* of those */
};

struct error *fork_tracker_open(struct fork_tracker *tracker, const struct process *process);
/* Does nothing to one that is all zero. */
void fork_tracker_close(struct fork_tracker *tracker);

/* Sets `found` and `running`. No fork is found twice. */
void fork_tracker_look(struct fork_tracker *tracker);
