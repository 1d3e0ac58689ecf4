#include "cli/record_signals.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/util.h"

struct error *record_signals_take_over(int *signal_fd)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);

    static const int handled[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
        struct sigaction inherited;
        sigaction(handled[i], NULL, &inherited);
        if (handled[i] != SIGHUP || inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&signals, handled[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return *signal_fd < 0 ? error_from_errno("cannot create a signalfd") : NULL;
}
