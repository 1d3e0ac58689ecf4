/*
 * Stops one thread with ptrace, so that a long hold burns no CPU. One thread of ours makes all the
 * calls for a park. If racewatch dies, the kernel lets the parked thread go.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proc/process.h"

struct park {
    pid_t pid, tid;
    int signal; /* caught on its way to the thread, and owed to it */
};

/*
 * The kernel does not discard an ignored signal that is addressed to a traced thread, and it wakes
 * another thread, which sees EINTR if it was in epoll_wait() or the like. A process's signals are
 * addressed to its main thread, and SIGCHLD to the child's parent: this is true of those two.
 */
bool park_may_interrupt_others(const struct process *process, pid_t tid);

/*
 * Asks the thread to stop before it runs more of its own code. The caller must know that it is not
 * in a system call, which would see EINTR. After true, park_release() must follow.
 */
bool park_request(struct park *park, pid_t pid, pid_t tid);

/* Waits up to a second. False if the thread died, met a signal or is late: release it at once. */
bool park_wait(struct park *park, uint64_t *ip);

/* Blocks while the thread sleeps uninterruptibly, since ptrace lets go only of a stopped one. */
void park_release(struct park *park);
