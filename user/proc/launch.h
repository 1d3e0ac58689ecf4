/* Starts a command and keeps it at its entry point, libraries loaded, until probes are in place. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Searches PATH. The command gets our descriptors, limits and signal dispositions as they are now,
 * so call this before changing any. It stays traced until launch_release() or launch_abort(), which
 * the same thread must call; if racewatch dies before that, so does the command. The main thread of
 * a dynamically linked command is left with three debug registers, not four.
 */
struct error *launch_start(char *const argv[], pid_t *pid);
void launch_release(pid_t pid);
/* Kills and reaps a command that was never released. */
void launch_abort(pid_t pid);

/* Waits for the end, and returns the status as a shell would: 128 + N for signal N. */
int launch_wait(pid_t pid);
