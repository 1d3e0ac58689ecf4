/* One `racewatch record`, which does not outlive the agent. */
#pragma once

#include "agent/config.h"
#include "agent/run_queue.h"
#include "agent/state.h"

struct child_request {
    const char *program, *recording;
    const struct config *config;
    const struct state *state;
    struct process_id target;
    const char *executable;                /* the target's; it must outlast the child */
    const struct pod_container *container; /* or NULL */
};

struct child {
    pid_t pid;
    const char *executable;
    int messages; /* its stderr: a file in memory, which never blocks it */
    off_t messages_read;
    int64_t stop_at_ns, kill_at_ns;
    bool was_stopped, was_killed;
};

struct error *child_start(const struct child_request *request, int64_t now_ns, struct child *child);
/* Asks it to detach. */
void child_stop(struct child *child, int64_t now_ns);
/* Logs its warnings, stops it if it overstays, and kills it if it does not stop. */
void child_supervise(struct child *child, int64_t now_ns);
/* Once it is reaped: why it failed, given its wait status, or NULL if it did not. */
struct error *child_end(struct child *child, int status);
