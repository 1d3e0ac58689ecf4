#include "cli/target.h"

#include <poll.h>
#include <unistd.h>

#include "base/util.h"
#include "probe/machine.h"
#include "proc/launch.h"
#include "proc/process_list.h"

/* In this order: a process that has the pid after it was opened had it then too. */
static struct error *attach(const struct record_options *options, pid_t holder,
                            struct target *target)
{
    TRY(machine_check_access(options->pid));
    TRY(process_open(options->pid, holder, &target->process));
    if (options->start_ticks && !process_is_alive(options->pid, options->start_ticks))
        return error_new("the process that was chosen has ended, and pid %d is now another's",
                         options->pid);
    return NULL;
}

struct error *target_open(const struct record_options *options, pid_t holder, struct target *target)
{
    if (!options->command)
        return attach(options, holder, target);
    pid_t child;
    TRY(launch_start(options->command, &child));
    target->child = child;
    return process_open(child, getpid(), &target->process);
}

void target_release(struct target *target)
{
    if (target->child)
        launch_release(target->child);
    target->released = true;
}

void target_forward(const struct target *target, const struct signalfd_siginfo *signal)
{
    /* The terminal signals a whole group, and a second SIGINT often means "do not clean up". */
    bool got_it_too = signal->ssi_code == SI_KERNEL && getpgid(target->child) == getpgrp();
    if (target->child && !got_it_too)
        kill(target->child, (int)signal->ssi_signo);
}

/* A command decides for itself what a signal means, and is sampled until it ends. */
bool target_is_left_at(const struct target *target, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    return !target->child && number != SIGTSTP && number != SIGCONT && number != SIGUSR1 &&
           number != SIGUSR2;
}

static void forward_until_exit(const struct target *target, int signal_fd)
{
    struct pollfd fds[] = {
        {.fd = process_exit_fd(target->process), .events = POLLIN},
        {.fd = signal_fd, .events = POLLIN},
    };
    while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents) {
        struct signalfd_siginfo signal;
        if (read(signal_fd, &signal, sizeof(signal)) != sizeof(signal))
            continue;
        target_forward(target, &signal);
        if (signal.ssi_signo == SIGTSTP)
            raise(SIGSTOP);
    }
}

int target_close(struct target *target, int signal_fd)
{
    int status = 0;
    if (target->child && target->released) {
        forward_until_exit(target, signal_fd);
        status = launch_wait(target->child);
    } else if (target->child) {
        launch_abort(target->child);
    }
    process_close(target->process);
    return status;
}
