#include "watchdog/watchdog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/oom.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "proc/cgroup/freezer.h"
#include "proc/pids.h"
#include "proc/procfs.h"
#include "watchdog/deadman.h"

#define CHECK_PERIOD (100 * MILLISECOND)
/* Counted, not timed: a freeze that holds both processes costs one check at most. */
#define CHECKS_TO_MISS (WATCHDOG_PATIENCE / CHECK_PERIOD)
#define DEADMAN_TIME (3 * SECOND)
#define DEADMAN_RENEWAL SECOND
#define TIME_TO_EXPLAIN (50 * MILLISECOND)
/* For the end of racewatch's main thread. This one reaches even a watchdog that is stopped. */
#define ORPHAN_SIGNAL SIGCONT

#define EXPLANATION(state)                                                                      \
    "racewatch: " state " with probes attached, so its watchdog killed it to free the target: " \
    "run it again, and pause it only with Ctrl-Z\n"

/* Lives in memory that both processes share. */
struct watchdog {
    atomic_uint beats;
    atomic_bool resting;
    int timer; /* each beat puts it off, so the watchdog never wakes while all is well */
    pid_t pid, racewatch_pid;
    int pidfd, racewatch_pidfd, racewatch_stat;
    int orphaned; /* a signalfd for ORPHAN_SIGNAL */
    struct freezer racewatch_freezer, target_freezer;
    atomic_bool trapped; /* in a cgroup that may freeze both, so each needs a deadman */
    int nudge;           /* tells the watchdog so */
    struct deadman racewatch_deadman;
};

static bool is_stopped(const struct watchdog *watchdog)
{
    char stat[64] = {0}; /* "PID (NAME) STATE ..." */
    const char *name_end =
        pread(watchdog->racewatch_stat, stat, sizeof(stat) - 1, 0) > 0 ? strrchr(stat, ')') : NULL;
    return name_end && starts_with(name_end, ") T");
}

static const char *diagnose(const struct watchdog *watchdog, int checks_missed)
{
    if (is_stopped(watchdog))
        return EXPLANATION("stopped");
    /* Not at the first: its target may be about to be frozen too. */
    if (checks_missed > 1 && freezer_is_frozen(&watchdog->racewatch_freezer))
        return EXPLANATION("frozen");
    return checks_missed >= CHECKS_TO_MISS ? EXPLANATION("hung") : NULL;
}

/* Its pidfd tells only when the last thread has removed its probes. */
static bool is_ending(const struct watchdog *watchdog)
{
    struct signalfd_siginfo signal;
    return read(watchdog->orphaned, &signal, sizeof(signal)) > 0 &&
           (pid_t)signal.ssi_pid == watchdog->racewatch_pid;
}

/* What to say as racewatch is killed, or NULL if it has ended by itself. */
static const char *wait_for_trouble(const struct watchdog *watchdog, const struct deadman *deadman)
{
    unsigned seen = 0;
    for (int missed = 0;;) {
        struct pollfd fds[] = {{.fd = watchdog->racewatch_pidfd, .events = POLLIN},
                               {.fd = watchdog->orphaned, .events = POLLIN},
                               {.fd = watchdog->timer, .events = POLLIN},
                               {.fd = watchdog->trapped ? -1 : watchdog->nudge, .events = POLLIN}};
        uint64_t expiries;
        deadman_set(deadman, watchdog->trapped ? DEADMAN_TIME : 0);
        poll(fds, ARRAY_SIZE(fds), watchdog->trapped ? DEADMAN_RENEWAL / MILLISECOND : -1);
        if (fds[0].revents || is_ending(watchdog))
            return NULL;
        if (read(watchdog->timer, &expiries, sizeof(expiries)) < 0)
            continue;

        unsigned beats = watchdog->beats;
        missed = beats == seen ? missed + 1 : 1;
        seen = beats;
        /* Before and after: one that is frozen with its target may thaw between two looks. */
        bool target_was_frozen = freezer_is_frozen(&watchdog->target_freezer);
        const char *trouble = diagnose(watchdog, missed);
        if (watchdog->resting || target_was_frozen || freezer_is_frozen(&watchdog->target_freezer))
            missed = 0;
        else if (trouble)
            return trouble;
    }
}

static void *write_text(void *text)
{
    (void)!write(STDERR_FILENO, text, strlen(text));
    return NULL;
}

/* In a thread that can be left behind: a blocked stderr may be the very reason for the hang. */
static void explain(const char *text)
{
    pthread_t writer;
    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + TIME_TO_EXPLAIN);
    if (pthread_create(&writer, NULL, write_text, (void *)text) == 0)
        pthread_timedjoin_np(writer, NULL, &deadline);
}

static void kill_racewatch(const struct watchdog *watchdog)
{
    syscall(SYS_pidfd_send_signal, watchdog->racewatch_pidfd, SIGKILL, NULL, 0);
    /* Under version 1's freezer it dies only when thawed, and until then a park would last. */
    if (!pidfd_ends_within(watchdog->racewatch_pidfd, CHECK_PERIOD / MILLISECOND))
        freezer_lift_out(watchdog->racewatch_pid);
}

/* These touch the target. Left to our exit, they would wait behind descriptors that sleep. */
static void close_perf_events(const struct watchdog *watchdog)
{
    close(watchdog->timer); /* there may be no other number to list them with */
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *kind = procfs_link(dirfd(directory), entry->d_name);
        if (!kind || strcmp(kind, "anon_inode:[perf_event]") != 0)
            continue;
        int fd = (int)strtol(entry->d_name, NULL, 10);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0); /* a BPF link may keep it alive */
        close(fd);
    }
    closedir(directory);
}

/* While racewatch can run, the descriptors are its own: nothing here opens or closes one. */
static _Noreturn void keep_watch(const struct watchdog *watchdog)
{
    prctl(PR_SET_NAME, "rw-watchdog");
    prctl(PR_SET_PDEATHSIG, ORPHAN_SIGNAL);
    setsid();
    struct deadman deadman;
    deadman_create(&deadman);
    const char *trouble = wait_for_trouble(watchdog, &deadman);
    deadman_destroy(&deadman);
    if (trouble) {
        explain(trouble);
        kill_racewatch(watchdog);
    }
    close_perf_events(watchdog);
    /* The claim on the target, which we share, must outlast the probes. */
    pidfd_ends_within(watchdog->racewatch_pidfd, -1);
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

static void set_oom_score(pid_t pid, int score)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/oom_score_adj", pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        dprintf(fd, "%d", score);
}

/* Sets errno on failure. */
static bool start(struct watchdog *watchdog)
{
    AUTO_CLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
    sigset_t orphan_signal;
    sigemptyset(&orphan_signal);
    sigaddset(&orphan_signal, ORPHAN_SIGNAL);
    *watchdog = (struct watchdog){
        .resting = true,
        .orphaned = signalfd(-1, &orphan_signal, SFD_CLOEXEC | SFD_NONBLOCK),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
        .nudge = eventfd(0, EFD_CLOEXEC),
        .racewatch_pid = getpid(),
        .pidfd = -1,
        .racewatch_pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0),
        .racewatch_stat = openat(self, "stat", O_RDONLY | O_CLOEXEC),
        .target_freezer = {{-1, -1}},
    };
    freezer_open(&watchdog->racewatch_freezer, self);
    if (watchdog->timer < 0 || watchdog->nudge < 0 || watchdog->orphaned < 0 ||
        watchdog->racewatch_pidfd < 0)
        return false;
    watchdog->pid = spawn(watchdog);
    if (watchdog->pid < 0)
        return false;
    watchdog->pidfd = (int)syscall(SYS_pidfd_open, watchdog->pid, 0);

    /* When memory runs out, racewatch goes before the target does, and the watchdog never. */
    set_oom_score(watchdog->pid, OOM_SCORE_ADJ_MIN);
    set_oom_score(getpid(), OOM_SCORE_ADJ_MAX);
    freezer_lift_out(watchdog->pid);
    await_own_session(watchdog->pid);
    return true;
}

struct error *watchdog_start(struct watchdog **started)
{
    struct watchdog *watchdog =
        mmap(NULL, sizeof(*watchdog), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog == MAP_FAILED)
        return error_from_errno("cannot start the watchdog");
    if (!start(watchdog)) {
        struct error *error = error_from_errno("cannot start the watchdog");
        watchdog_stop(watchdog);
        return error;
    }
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
    deadman_destroy(&watchdog->racewatch_deadman);
    freezer_close(&watchdog->target_freezer);
    freezer_close(&watchdog->racewatch_freezer);
    cleanup_close(&watchdog->racewatch_stat);
    cleanup_close(&watchdog->racewatch_pidfd);
    cleanup_close(&watchdog->pidfd);
    cleanup_close(&watchdog->orphaned);
    cleanup_close(&watchdog->nudge);
    cleanup_close(&watchdog->timer);
    munmap(watchdog, sizeof(*watchdog));
}

void watchdog_protect(struct watchdog *watchdog, const struct process *target)
{
    freezer_open(&watchdog->target_freezer, process_directory(target));

    AUTO_FREE char *path = xasprintf("/proc/%d", watchdog->pid);
    AUTO_CLOSE int directory = open(path, O_PATH | O_CLOEXEC);
    struct freezer own;
    freezer_open(&own, directory);
    watchdog->trapped = freezer_is_apart_and_killable(&own, &watchdog->target_freezer);
    freezer_close(&own);
    if (watchdog->trapped) {
        deadman_create(&watchdog->racewatch_deadman);
        eventfd_write(watchdog->nudge, 1);
    }
}

pid_t watchdog_pid(const struct watchdog *watchdog)
{
    return watchdog->pid;
}

int watchdog_exit_fd(const struct watchdog *watchdog)
{
    return watchdog->pidfd;
}

void watchdog_beat(struct watchdog *watchdog)
{
    struct itimerspec checks = {.it_value = clock_timespec(WATCHDOG_DOZE),
                                .it_interval = clock_timespec(CHECK_PERIOD)};
    watchdog->beats++;
    watchdog->resting = false;
    timerfd_settime(watchdog->timer, 0, &checks, NULL);
    deadman_set(&watchdog->racewatch_deadman, DEADMAN_TIME);
}

void watchdog_rest(struct watchdog *watchdog)
{
    watchdog->resting = true;
    timerfd_settime(watchdog->timer, 0, &(struct itimerspec){0}, NULL);
    deadman_set(&watchdog->racewatch_deadman, 0);
}
