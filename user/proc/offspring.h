/*
 * Finds the forks of a process that go on running its code: children, and their children too, even
 * if those have been orphaned as a daemon is. Most forks exec or exit at once, and are let be.
 */
#pragma once

#include "proc/changes.h"
#include "proc/pids.h"

struct offspring {
    const struct process *process;
    struct pid_range waiting; /* to be looked at once they have had time to exec */
    int64_t due_ns;
};

void offspring_init(struct offspring *offspring, const struct process *process, pid_t last_id);
void offspring_update(struct offspring *offspring, pid_t last_id, change_vec *changes);
