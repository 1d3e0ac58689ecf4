#include "proc/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "proc/procfs.h"

/* The kernel's own: restart the call, unless a signal's handler runs first, and then give EINTR. */
#define ERESTARTNOHAND 514

static bool is_parked(const park_vec *threads, pid_t tid)
{
    vec_for_each (thread, threads) {
        if (thread->tid == tid)
            return true;
    }
    return false;
}

park_vec stop_process(pid_t pid)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
    park_vec threads = {0};
    tid_vec tids = {0};
    /* A thread may start another before its turn has come. */
    for (size_t known = SIZE_MAX; known != threads.count;) {
        known = threads.count;
        procfs_list_ids(AT_FDCWD, folder, &tids);
        vec_for_each (tid, &tids) {
            struct park park;
            if (!is_parked(&threads, *tid) && park_request(&park, pid, *tid))
                vec_push(&threads, park);
        }
    }
    vec_free(&tids);
    return threads;
}

/* All but these two have done nothing when they fail with EINTR. */
static void restart_wait(pid_t tid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0 || (long)registers.rax != -EINTR)
        return;
    long call = (long)registers.orig_rax;
    registers.rax = -ERESTARTNOHAND;
    if (call >= 0 && call != SYS_close && call != SYS_connect)
        ptrace(PTRACE_SETREGS, tid, 0, &registers);
}

void stop_restart_waits(const park_vec *threads)
{
    vec_for_each (thread, threads)
        restart_wait(thread->tid);
}

/* The main thread comes last: if the process has died, it can be reaped only after the rest. */
void stop_release(park_vec *threads)
{
    for (size_t i = threads->count; i-- > 0;) {
        uint64_t ip;
        if (park_wait(&threads->items[i], &ip))
            restart_wait(threads->items[i].tid);
        park_release(&threads->items[i]);
    }
    vec_free(threads);
}
