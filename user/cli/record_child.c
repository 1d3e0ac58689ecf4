#include "cli/record_child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/commands.h"

/* A child's exit status is the place of its outcome's status here, and a set of the flags. */
static const int statuses[] = {EXIT_NO_RACE, EXIT_FAILED, EXIT_RACE, EXIT_INCONCLUSIVE};

enum {
    CHILD_BEGAN = 1 << 3,
    CHILD_HALTED = 1 << 4,
    CHILD_REPORTED = 1 << 6, /* tells this from the status of any other exit */
};

static _Noreturn void run_child(const struct record_options *options, struct record_company company,
                                int messages, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent || dup2(messages, STDERR_FILENO) < 0)
        _exit(EXIT_FAILED);
    /* What the terminal sends is for the command to act on. */
    if (company.seat)
        setpgid(0, 0);
    struct record_outcome outcome = record_target(options, company);
    int place = 0;
    while (statuses[place] != outcome.status)
        place++;
    _exit(CHILD_REPORTED | place | (outcome.began ? CHILD_BEGAN : 0) |
          (outcome.halted ? CHILD_HALTED : 0));
}

struct error *record_child_start(const struct record_options *options,
                                 struct record_company company, int messages,
                                 struct record_child *child)
{
    pid_t parent = getpid(), pid = messages < 0 ? -1 : fork();
    if (pid == 0)
        run_child(options, company, messages, parent);
    int exit_fd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (exit_fd >= 0) {
        *child = (struct record_child){pid, exit_fd};
        return NULL;
    }
    struct error *error = error_from_errno("cannot start a sampler for process %d", options->pid);
    if (pid > 0 && kill(pid, SIGTERM) == 0)
        waitpid(pid, NULL, 0);
    return error;
}

bool record_child_reap(struct record_child *child, struct record_outcome *outcome)
{
    int status = 0;
    waitpid(child->pid, &status, 0);
    close(child->exit_fd);
    *child = (struct record_child){.exit_fd = -1};

    int news = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    *outcome = (struct record_outcome){.status = EXIT_FAILED, .began = true};
    if (news & CHILD_REPORTED)
        *outcome = (struct record_outcome){statuses[news % ARRAY_SIZE(statuses)],
                                           news & CHILD_BEGAN, news & CHILD_HALTED};
    return news & CHILD_REPORTED;
}

void record_child_signal(const struct record_child *child, int number)
{
    if (child->pid)
        kill(child->pid, number);
}

void record_child_await_stop(const struct record_child *child)
{
    siginfo_t change;
    if (child->pid)
        waitid(P_PID, child->pid, &change, WSTOPPED | WEXITED | WNOWAIT);
}
