/*
 * Follows the target's threads and mappings at a bounded cost. It looks more often while
 * threads are starting, until that gets expensive, as it does with a thread for each request. Then
 * it looks only now and then, and only threads that last are followed.
 */
#pragma once

#include "proc/follow/changes.h"

struct change_poller;

/* `sideband_ns` is that of changes_open(). */
struct error *change_poller_open(struct process *process, int64_t sideband_ns,
                                 struct change_poller **opened);
void change_poller_close(struct change_poller *poller);

/* To wait on; -1 if there is no sideband, and while changes are taken only now and then. */
int change_poller_fd(const struct change_poller *poller);
/* How long it may be left without a take, at most. */
int64_t change_poller_rest_ns(const struct change_poller *poller);
/* The changes that are due, until the next call. `pace` is the budget's. */
const change_vec *change_poller_take(struct change_poller *poller, bool readable, double pace);

/* Whether code has gone since the last changes. If so, the next are due at once. */
bool change_poller_code_has_gone(struct change_poller *poller);
