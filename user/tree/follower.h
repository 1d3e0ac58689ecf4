/*
 * Catches each descendant of a command as it starts its second thread. Until then nothing in it can
 * race, so shells and most compilers are never touched.
 *
 * The command gets a perf event for each CPU, which is inherited, and logs forks,
 * execs and new threads. A process of ours, rw-follower, reads each log from a real-time thread on
 * that very CPU. So it runs in place of the thread that is in clone(), and can stop the process
 * before either thread has gone on. If the follower dies, the kernel lets the process go.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct follower;

enum greeting {
    GREETING_IGNORE,
    GREETING_TELL,
    GREETING_STOP, /* and tell */
};

struct follower_request {
    pid_t command;      /* which must not have forked yet */
    bool knows_command; /* it is not to be greeted before an exec */
    double share;       /* as a budget is; past it, the follower misses processes for a while */
    /* Runs in the follower's threads, and must not sleep. */
    enum greeting (*greet)(const void *context, pid_t pid);
    const void *context;
};

struct newcomer {
    pid_t pid;
    bool is_stopped; /* until follower_release() */
};

/* Call before starting any thread. */
struct error *follower_start(const struct follower_request *request, struct follower **started);
/* Releases what is still stopped. NULL is fine. */
void follower_stop(struct follower *follower);

/* Readable when a newcomer is stopped. Others wait quietly to be taken. */
int follower_fd(const struct follower *follower);
bool follower_take(struct follower *follower, struct newcomer *newcomer);
void follower_release(struct follower *follower, pid_t pid);

pid_t follower_pid(const struct follower *follower);
int64_t follower_cost_ns(const struct follower *follower);
/* For which some CPU's log was not read, for lack of budget or as the follower had been killed. */
int64_t follower_deaf_ns(const struct follower *follower);
