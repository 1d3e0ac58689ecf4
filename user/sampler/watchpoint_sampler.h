/*
 * Sampling with one debug register and no patched code. A watchpoint sampler puts a breakpoint on a
 * store to learn where it writes, then watches that address; or it keeps watch on the user's
 * variable, and brings each store that writes it forward.
 */
#pragma once

#include "policy/queues.h"
#include "probe/programs.h"
#include "probe/watchpoints.h"

/* Start with all up to `task` set, and the rest zero. */
struct lookout {
    struct plan *plan;
    struct rw_slot *slot;
    struct rw_hit_limit *hit_limit;
    struct watchpoints *watchpoints;
    uint64_t variable, variable_size; /* 0 if there is none to guard */

    enum {
        TASK_NONE,
        TASK_LEARN,
        TASK_WATCH
    } task;
    struct store *store; /* NULL when the variable is watched */
    int64_t began_ns, until_ns;
    uint64_t next_offset; /* in the variable */
    unsigned tasks_begun;
};

/* Ends a task that is done and begins the next. Returns how long it can be left alone. */
int64_t lookout_tend(struct lookout *lookout, int64_t now_ns);
void lookout_stop(struct lookout *lookout);
