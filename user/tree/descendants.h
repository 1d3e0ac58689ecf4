/* Finds the processes of a tree that have threads, by reading /proc. They pay nothing for it. */
#pragma once

#include "proc/pids.h"

struct descendants {
    pid_t root;
    int last_id;             /* for pids_last() */
    struct pid_range recent; /* new at the last look */
    bool has_looked;
};

struct error *descendants_open(struct descendants *descendants, pid_t root);
/* Does nothing to one that is all zero. */
void descendants_close(struct descendants *descendants);

/*
 * Replaces `found` with those, the root among them, that have lately started a thread; the first
 * time, with all that have several. One may be found again. An orphan is no longer a descendant.
 */
void descendants_look(struct descendants *descendants, tid_vec *found);
