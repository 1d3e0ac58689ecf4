/*
 * Follows the target's threads, forks and mappings at a bounded cost. Changes are taken as they
 * come until that gets expensive, as it does with a thread for each request. Then they are taken
 * now and then, and only threads that last are followed.
 */
#pragma once

#include "proc/changes.h"

struct tracker;

struct error *tracker_open(const struct process *process, struct tracker **opened);
void tracker_close(struct tracker *tracker);

/* To wait on; -1 while changes are taken only now and then. */
int tracker_fd(const struct tracker *tracker);
/* The changes that are due, until the next call. `pace` is the budget's. */
const change_vec *tracker_take(struct tracker *tracker, bool readable, double pace);

/* Whether a child has been forked that goes on running the target's code, probes included. */
bool tracker_take_lasting_fork(struct tracker *tracker, int64_t now_ns);
