#include "proc/launch.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"

#define STATUS_NOT_RUN 127
#define CODE_SEGMENT_64_BIT 0x33

#define DEBUG_REGISTER(number) offsetof(struct user, u_debugreg[number])
#define DR7_EXECUTE_AT_DR0 1L

struct launch {
    const char *name;
    pid_t pid;   /* 0 once it has been reaped */
    int channel; /* carries our go-ahead one way, and the errno of a failed exec the other */
    uint64_t entry;
};

static _Noreturn void run_command(char *const argv[], int channel)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        execvp(argv[0], argv);
        int cause = errno;
        send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_RUN);
}

static struct error *fork_traced(char *const argv[], struct launch *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot start %s", launch->name);
    launch->channel = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno("cannot start %s", launch->name);
    if (pid == 0) {
        close(launch->channel);
        run_command(argv, theirs);
    }
    launch->pid = pid;

    /* If we inherited an ignored SIGCHLD, the kernel would throw the exit status away. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);

    if (ptrace(PTRACE_SEIZE, pid, 0, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)) != 0)
        return error_new("cannot trace %s to its entry point (%s): run racewatch as root and "
                         "outside a debugger, or attach with -p",
                         launch->name, strerror(errno));
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    return NULL;
}

static struct error *explain_early_end(const struct launch *launch, int status)
{
    int cause;
    if (recv(launch->channel, &cause, sizeof(cause), MSG_DONTWAIT) == sizeof(cause))
        return error_new("cannot run %s (%s): check its name, its permissions and PATH",
                         launch->name, strerror(cause));
    if (WIFSIGNALED(status))
        return error_new("%s died of signal %d (%s) while loading: check that it runs on its own",
                         launch->name, WTERMSIG(status), strsignal(WTERMSIG(status)));
    return error_new("%s exited with status %d while loading: check its libraries with ldd",
                     launch->name, WEXITSTATUS(status));
}

/* 0 if it cannot be read. */
static uint64_t read_entry_point(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/auxv", pid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    Elf64_auxv_t item;
    while (file && fread(&item, sizeof(item), 1, file) == 1)
        if (item.a_type == AT_ENTRY)
            return item.a_un.a_val;
    return 0;
}

/* A static program starts at its entry point. A 32-bit one stays put, to be refused. */
static bool has_arrived(const struct launch *launch)
{
    struct user_regs_struct registers;
    return ptrace(PTRACE_GETREGS, launch->pid, 0, &registers) == 0 &&
           (registers.rip == launch->entry || registers.cs != CODE_SEGMENT_64_BIT);
}

/* The main thread keeps this debug register until its next exec: ptrace cannot give one back. */
static struct error *break_at_entry(const struct launch *launch)
{
    if (!launch->entry ||
        ptrace(PTRACE_POKEUSER, launch->pid, DEBUG_REGISTER(0), launch->entry) != 0 ||
        ptrace(PTRACE_POKEUSER, launch->pid, DEBUG_REGISTER(7), DR7_EXECUTE_AT_DR0) != 0)
        return error_new("cannot set a breakpoint at the entry point of %s (%s): run racewatch as "
                         "root, and stop whatever holds the debug registers",
                         launch->name, strerror(errno));
    return NULL;
}

static struct error *run_to_entry(struct launch *launch)
{
    for (;;) {
        int status;
        if (TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0)) < 0)
            return error_from_errno("cannot wait for %s", launch->name);
        if (!WIFSTOPPED(status)) {
            launch->pid = 0;
            return explain_early_end(launch, status);
        }

        int event = status >> 16;
        long signal = WSTOPSIG(status);
        if (event == PTRACE_EVENT_EXEC) { /* again, if a library's constructor execs */
            launch->entry = read_entry_point(launch->pid);
            if (has_arrived(launch))
                return NULL;
            TRY(break_at_entry(launch));
        } else if (event == 0 && signal == SIGTRAP && has_arrived(launch)) {
            ptrace(PTRACE_POKEUSER, launch->pid, DEBUG_REGISTER(7), 0);
            return NULL;
        }
        bool group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
        ptrace(group_stop ? PTRACE_LISTEN : PTRACE_CONT, launch->pid, 0, event ? 0 : signal);
    }
}

struct error *launch_start(char *const argv[], pid_t *pid)
{
    struct launch launch = {.name = argv[0], .channel = -1};
    struct error *error = fork_traced(argv, &launch) ?: run_to_entry(&launch);
    cleanup_close(&launch.channel);
    if (!error)
        *pid = launch.pid;
    else if (launch.pid)
        launch_abort(launch.pid);
    return error;
}

void launch_release(pid_t pid)
{
    ptrace(PTRACE_DETACH, pid, 0, 0);
}

void launch_abort(pid_t pid)
{
    kill(pid, SIGKILL);
    launch_wait(pid);
}

int launch_wait(pid_t pid)
{
    /* A park's stop shows here too, and is not ours to take. */
    siginfo_t event;
    for (;;) {
        if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &event, WEXITED | WNOWAIT)) != 0)
            return STATUS_NOT_RUN;
        if (event.si_code != CLD_TRAPPED)
            break;
        clock_sleep(MILLISECOND);
    }
    waitpid(pid, NULL, 0);
    return event.si_code == CLD_EXITED ? event.si_status : 128 + event.si_status;
}
