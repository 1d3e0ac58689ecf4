/*
 * On SIGUSR1, forks a child that prints "child PID" and then runs flat out through a store that is
 * busy in the parent and one that never ran there, printing "iterations N" every 100 ms. A child
 * that inherits probes pays for them with no hit to show it. The child ends with its parent.
 */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "target.h"

static atomic_bool fork_requested;
static volatile long busy_count, cold_count;

static void request_fork(int number)
{
    (void)number;
    fork_requested = true;
}

static NOINLINE void store_busy_in_parent(void)
{
    busy_count++;
}

static NOINLINE void store_cold_in_parent(void)
{
    cold_count++;
}

static void store_both(void)
{
    store_busy_in_parent();
    store_cold_in_parent();
    require(busy_count == cold_count, "the child lost a store");
}

static pid_t fork_child(void)
{
    pid_t parent = getpid(), child = fork();
    require(child >= 0, "cannot fork");
    if (child > 0)
        return child;

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    require(getppid() == parent, "the parent has gone");
    printf("child %d\n", getpid());
    busy_count = 0;
    spin_and_report(store_both);
    exit(0);
}

static void stop_child(pid_t child)
{
    int status;
    kill(child, SIGTERM);
    require(waitpid(child, &status, 0) == child, "cannot wait for the child");
    require(status == 0, "the child ended with wait status %#x", status);
}

static void *idle(void *unused)
{
    while (running())
        pause_about(10 * MILLISECOND);
    return unused;
}

int main(void)
{
    target_init();
    spawn(idle, 0); /* a process that forks with one thread gets no more probes */
    signal(SIGUSR1, request_fork);
    announce_ready();
    pid_t child = 0;
    for (long turn = 1; running(); turn++) {
        store_busy_in_parent();
        require(busy_count == turn, "the parent lost a store");
        if (fork_requested && !child)
            child = fork_child();
        pause_about(MILLISECOND);
    }
    if (child)
        stop_child(child);
    return 0;
}
