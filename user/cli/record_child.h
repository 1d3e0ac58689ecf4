/* A run of `record` in a process of its own, which ends if racewatch does. */
#pragma once

#include "cli/record.h"

struct record_child {
    pid_t pid;   /* 0 once it has been reaped */
    int exit_fd; /* a pidfd */
};

/* `messages` becomes its stderr. Call it from a process that has one thread. */
struct error *record_child_start(const struct record_options *options,
                                 struct record_company company, int messages,
                                 struct record_child *child);
/* Waits for its end. False, with an outcome of failure, if it died without giving one. */
bool record_child_reap(struct record_child *child, struct record_outcome *outcome);

void record_child_signal(const struct record_child *child, int number);
/* After SIGTSTP. A SIGCONT that came while it was still taking its probes out would be lost. */
void record_child_await_stop(const struct record_child *child);
