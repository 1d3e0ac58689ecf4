/* stop-thread TID: holds that one thread still, with the others running, until either side ends. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target.h"

int main(int argc, char **argv)
{
    require(argc == 2, "usage: stop-thread TID");
    pid_t tid = (pid_t)strtol(argv[1], NULL, 10);
    setvbuf(stdout, NULL, _IOLBF, 0);
    alarm(LIFETIME_SECONDS);
    require(ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
                waitpid(tid, NULL, __WALL) == tid,
            "cannot stop thread %d", tid);
    announce_ready();
    waitpid(tid, NULL, __WALL);
    return 0;
}
