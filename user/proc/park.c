#include "proc/park.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proc/pids.h"
#include "proc/procfs.h"

#define PATIENCE SECOND
#define FIRST_NAP (20 * MICROSECOND)
#define LONGEST_NAP (5 * MILLISECOND)

/* Only what this very thread traces: __WCLONE leaves out a command that is merely our child. */
#define OWN_TRACEE (__WCLONE | __WNOTHREAD)

enum state {
    RUNNING,
    PARKED,
    SIGNALLED, /* about to take a signal, or stopped by one */
    DEAD,      /* a zombie that only we can see */
    GONE,
};

/* Leaves the event with the kernel, which then delivers a caught signal even if we die. */
static enum state peek(struct park *park)
{
    siginfo_t event = {0};
    while (waitid(P_PID, park->tid, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | OWN_TRACEE)) {
        if (park->tid == park->pid)
            return GONE;
        park->tid = park->pid; /* a thread that execs takes the main one's id */
    }
    if (event.si_pid == 0)
        return RUNNING;
    if (event.si_code != CLD_TRAPPED)
        return DEAD;
    if (event.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        return PARKED;
    /* A group stop is owed nothing: the kernel resumes it when we detach. */
    if (event.si_status >> 8 == 0)
        park->signal = event.si_status;
    return SIGNALLED;
}

/* Polls, since waitid() has no timeout. */
static enum state await_event(struct park *park)
{
    int64_t deadline = clock_now() + PATIENCE;
    for (int64_t nap = FIRST_NAP;; nap = MIN(nap + nap / 2, LONGEST_NAP)) {
        enum state state = peek(park);
        if (state != RUNNING || clock_now() > deadline)
            return state;
        clock_sleep(nap);
    }
}

bool park_may_interrupt_others(const struct process *process, pid_t tid)
{
    if (tid == process_pid(process))
        return true;
    AUTO_FREE char *name = xasprintf("task/%d/children", tid);
    AUTO_FREE char *children = procfs_read(process_directory(process), name);
    return children && *children;
}

bool park_request(struct park *park, pid_t pid, pid_t tid)
{
    *park = (struct park){.pid = pid, .tid = tid};
    if (!pid_is_thread_of(pid, tid) || ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
        return false;
    /* This fails only for a thread that has just died, which park_release() sees to. */
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    return true;
}

bool park_wait(struct park *park, uint64_t *ip)
{
    struct user_regs_struct registers;
    if (await_event(park) != PARKED || ptrace(PTRACE_GETREGS, park->tid, 0, &registers) != 0)
        return false;
    *ip = registers.rip;
    return true;
}

/* Until its tracer reaps it, a dead thread holds up its process's exec, or its parent's wait. */
static void reap(const struct park *park)
{
    struct task_stat stat;
    bool for_launch_wait = park->tid == park->pid &&
                           procfs_thread_stat(park->pid, park->tid, &stat) &&
                           stat.parent == getpid();
    siginfo_t event;
    if (!for_launch_wait)
        waitid(P_PID, park->tid, &event, WEXITED | WNOHANG | OWN_TRACEE);
}

/* A main thread that ended before the others can be neither detached nor reaped. */
static bool is_stranded(const struct park *park)
{
    struct task_stat stat;
    return procfs_thread_stat(park->pid, park->tid, &stat) && stat.state == 'Z' &&
           park->tid == park->pid && stat.threads > 1;
}

void park_release(struct park *park)
{
    /* Only a stopped thread can be detached, and one that we gave up on would stop for good. */
    for (;;) {
        switch (await_event(park)) {
        case PARKED:
        case SIGNALLED:
            if (ptrace(PTRACE_DETACH, park->tid, 0, (long)park->signal) == 0)
                return;
            break; /* killed just now */
        case RUNNING:
            if (is_stranded(park))
                return;
            break;
        case DEAD:
            reap(park);
            return;
        case GONE:
            return;
        }
    }
}
