/* Parks every thread of a process. One thread of ours makes all the calls. */
#pragma once

#include "proc/park.h"

typedef VEC(struct park) park_vec;

/* Does not wait. Empty if the process has gone, or has a tracer. */
park_vec stop_process(pid_t pid);
/*
 * Has the threads that have stopped by now begin an interrupted wait again, and so see no EINTR.
 * Does not wait. Call it early and often: if we are killed, the kernel lets them go as they are.
 */
void stop_restart_waits(const park_vec *threads);
/* Restarts the waits of the rest. */
void stop_release(park_vec *threads);
