/*
 * Follows the target's threads and mappings at a bounded cost. It looks more often while
 * threads are starting, until that gets expensive, as it does with a thread for each request. Then
 * it looks only now and then, and only threads that last are followed.
 */
#pragma once

#include "proc/follow/changes.h"

struct tracker;

/* `journal_ns` is that of changes_open(). */
struct error *tracker_open(struct process *process, int64_t journal_ns, struct tracker **opened);
void tracker_close(struct tracker *tracker);

/* To wait on; -1 if there is no journal, and while changes are taken only now and then. */
int tracker_fd(const struct tracker *tracker);
/* How long it may be left without a take, at most. */
int64_t tracker_rest_ns(const struct tracker *tracker);
/* The changes that are due, until the next call. `pace` is the budget's. */
const change_vec *tracker_take(struct tracker *tracker, bool readable, double pace);

/* Whether code has gone since the last changes. If so, the next are due at once. */
bool tracker_code_has_gone(struct tracker *tracker);
