/*
 * Gives the targets turns, within the budget. A sampler costs something just by being there, so a
 * few at a time do better than one for each target; and as children, they cannot crash the agent.
 */
#pragma once

#include "agent/archive.h"
#include "agent/child.h"
#include "agent/node_budget.h"
#include "agent/totals.h"

struct turn {
    struct child child;
    struct process_id target;
    char *executable;
    int64_t stamp;                   /* of its recording */
    int64_t loading_ns, sampling_ns; /* paid so far */
};

/* The caller sets the first four, and may change `config` and `pods` between calls. */
struct scheduler {
    const char *program;
    struct archive *archive;
    const struct config *config;
    const struct pods *pods; /* or NULL */

    VEC(struct turn) turns;
    struct run_queue queue;
    struct node_budget budget;
    struct totals totals;
    size_t targets;
    bool lacks_room;
    int64_t paid_until_ns, next_search_ns;
};

/* About once a second: follows the turns that run, ends those that must, and may begin one. */
void scheduler_step(struct scheduler *scheduler, int64_t now_ns);
/* After SIGCHLD. */
void scheduler_reap(struct scheduler *scheduler, int64_t now_ns);
/* Ends every turn, and waits for it. */
void scheduler_finish(struct scheduler *scheduler);
