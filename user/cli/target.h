/* The process that `record` samples: one that is running, or a command that it starts. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "cli/record_options.h"
#include "proc/process.h"

struct target {
    struct process *process;
    pid_t child; /* 0 when attached */
    bool released;
};

/* A command is held at its entry point until target_release(). `holder` is process_open()'s. */
struct error *target_open(const struct record_options *options, pid_t holder,
                          struct target *target);
void target_release(struct target *target);

/* Passes on to a command a signal that it did not get itself. */
void target_forward(const struct target *target, const struct signalfd_siginfo *signal);
/* Whether the signal ends the sampling. */
bool target_is_left_at(const struct target *target, const struct signalfd_siginfo *signal);

/*
 * Waits for a command to end, passing on what arrives at `signal_fd`, and returns its status. One
 * that was never released is killed. Returns 0 for a process that was only attached to.
 */
int target_close(struct target *target, int signal_fd);
