/*
 * The ids that the kernel has lately given to threads and processes. It hands them out in order, so
 * what is new can be found without listing what is old, and without anything in the target.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

#define PIDS_MOST (1 << 22) /* the kernel's bound on pid_max */

typedef VEC(pid_t) tid_vec;

/* The ids after `after`, up to and including `last`. They wrap around. */
struct pid_range {
    pid_t after, last;
};

/* Opens what pids_last() reads. */
struct error *pids_open(int *fd);
/* The id that was given last in our pid namespace, and so in any below it. */
pid_t pids_last(int fd);

bool pid_range_has(struct pid_range range, pid_t id);
/*
 * Replaces `ids` with every one in the range. False if listing a folder of /proc would be quicker.
 */
bool pid_range_spell_out(struct pid_range range, tid_vec *ids);

bool pid_is_thread_of(pid_t pid, pid_t tid);
/* Waits for the process, for ever if `milliseconds` is negative. */
bool pidfd_ends_within(int pidfd, int milliseconds);
