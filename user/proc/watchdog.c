#include "proc/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "proc/sweep.h"

#define CHECK_PERIOD (200 * MILLISECOND)
/* Counted, not timed: a suspend or a freeze that holds both processes costs one check at most. */
#define CHECKS_TO_MISS (WATCHDOG_PATIENCE / CHECK_PERIOD + 1)
#define TIME_TO_EXPLAIN (50 * MILLISECOND)

/* Lives in memory that both processes share. */
struct watchdog {
    atomic_uint beats;
    atomic_bool resting;
    int racewatch; /* a pidfd */
    pid_t pid;
};

static bool ends_within_a_check(const struct watchdog *watchdog)
{
    struct pollfd ended = {.fd = watchdog->racewatch, .events = POLLIN};
    return poll(&ended, 1, CHECK_PERIOD / MILLISECOND) > 0;
}

/* True if racewatch hangs, false if it ends. */
static bool wait_for_trouble(const struct watchdog *watchdog)
{
    unsigned seen = 0;
    for (int missed = 0; missed < CHECKS_TO_MISS;) {
        if (ends_within_a_check(watchdog))
            return false;
        bool resting = watchdog->resting;
        unsigned beats = watchdog->beats;
        missed = resting || beats != seen ? 0 : missed + 1;
        seen = beats;
    }
    return true;
}

static void *write_explanation(void *unused)
{
    static const char text[] = "racewatch: stopped or hung with probes attached, so its watchdog "
                               "killed it to free the target: run it again, and do not pause it\n";
    (void)!write(STDERR_FILENO, text, sizeof(text) - 1);
    return unused;
}

/* In a thread that can be left behind: a blocked stderr may be the very reason for the hang. */
static void explain(void)
{
    pthread_t writer;
    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + TIME_TO_EXPLAIN);
    if (pthread_create(&writer, NULL, write_explanation, NULL) == 0)
        pthread_timedjoin_np(writer, NULL, &deadline);
}

/* While racewatch can run, the descriptors are its own: nothing here opens or closes one. */
static _Noreturn void keep_watch(const struct watchdog *watchdog)
{
    prctl(PR_SET_NAME, "rw-watchdog");
    setsid();
    if (wait_for_trouble(watchdog)) {
        explain();
        syscall(SYS_pidfd_send_signal, watchdog->racewatch, SIGKILL, NULL, 0);
        /* If frozen, it dies only later, but it runs none of its own code again. */
        ends_within_a_check(watchdog);
    }
    close(watchdog->racewatch);
    sweep_descriptors();
    _exit(0);
}

static pid_t spawn(const struct watchdog *watchdog)
{
    /* Blocked from its first instruction on, and for good. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    /* As fork(), but with shared descriptors, and no SIGCHLD to be taken for the command's. */
    pid_t pid = syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, 0);
    if (pid == 0)
        keep_watch(watchdog);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

/* Until it has left, a SIGSTOP or SIGKILL for our process group would reach it too. */
static void await_own_session(pid_t pid)
{
    int64_t deadline = clock_now() + WATCHDOG_PATIENCE;
    while (getsid(pid) != pid && clock_now() < deadline)
        clock_sleep(100 * MICROSECOND);
}

struct error *watchdog_start(struct watchdog **started)
{
    struct watchdog *watchdog =
        mmap(NULL, sizeof(*watchdog), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog == MAP_FAILED)
        return error_from_errno("cannot start the watchdog");
    watchdog->resting = true;
    watchdog->racewatch = syscall(SYS_pidfd_open, getpid(), 0);
    watchdog->pid = watchdog->racewatch < 0 ? -1 : spawn(watchdog);
    if (watchdog->pid < 0) {
        struct error *error = error_from_errno("cannot start the watchdog");
        watchdog_stop(watchdog);
        return error;
    }
    await_own_session(watchdog->pid);
    *started = watchdog;
    return NULL;
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    if (watchdog->pid > 0) {
        kill(watchdog->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(watchdog->pid, NULL, __WALL));
    }
    cleanup_close(&watchdog->racewatch);
    munmap(watchdog, sizeof(*watchdog));
}

void watchdog_beat(struct watchdog *watchdog)
{
    watchdog->beats++;
    watchdog->resting = false;
}

void watchdog_rest(struct watchdog *watchdog)
{
    watchdog->resting = true;
}
