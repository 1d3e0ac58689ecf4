#include "tree/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "probe/realtime.h"
#include "proc/affinity.h"
#include "proc/stop.h"
#include "tree/shared_set.h"
#include "tree/task_log.h"

#define MOST_STOPS 64
#define LONGEST_STOP (20 * SECOND) /* in case nobody is there to end it */
#define SAVING_TIME (30 * SECOND)  /* of income, for the burst of a build */
#define DEAF_TIME (250 * MILLISECOND)
#define WAKING_COST (15 * MICROSECOND) /* to the process that it interrupts */

/* Lives in memory that both processes share. */
struct follower {
    struct follower_request request;
    pid_t pid;
    int64_t began_ns;
    int newcomers[2]; /* a pipe */
    int doorbell;
    _Atomic int failure; /* of its start: 0 or an errno */
    atomic_bool is_ending;
    _Atomic int64_t cost_ns, deaf_ns;
    struct stop {
        _Atomic pid_t pid; /* 0 if it is free */
        atomic_bool is_over;
        struct listener *_Atomic listener; /* which alone may touch the rest */
        park_vec threads;
        int64_t deadline_ns;
    } stops[MOST_STOPS];
    _Atomic uint64_t has_threads[PIDS_MOST / 64];
};

struct listener {
    struct follower *follower;
    int cpu;
    struct task_log log;
    unsigned stops;
    int64_t credit_ns, own_cpu_ns;
    int64_t earned_until_ns, earned_on_ns; /* the time, and that of the tree on this CPU */
};

// NOLINTBEGIN(bugprone-macro-parentheses): `stop` is declared here
#define for_each_stop(stop, follower) \
    for (struct stop *stop = (follower)->stops; stop < (follower)->stops + MOST_STOPS; stop++)
// NOLINTEND(bugprone-macro-parentheses)

/* Returns what it was before. */
static bool set_has_threads(struct follower *follower, pid_t pid, bool has_threads)
{
    _Atomic uint64_t *word = &follower->has_threads[pid % PIDS_MOST / 64];
    uint64_t bit = UINT64_C(1) << pid % 64;
    return (has_threads ? atomic_fetch_or(word, bit) : atomic_fetch_and(word, ~bit)) & bit;
}

/* --- In the follower. */

static bool begin_stop(struct listener *listener, pid_t pid)
{
    for_each_stop (stop, listener->follower) {
        if (!atomic_compare_exchange_strong(&stop->pid, &(pid_t){0}, pid))
            continue;
        stop->threads = stop_process(pid);
        stop->is_over = !stop->threads.count;
        stop->deadline_ns = clock_now() + LONGEST_STOP;
        stop->listener = listener;
        listener->stops++;
        return !stop->is_over;
    }
    return false;
}

static void end_stop(struct listener *listener, struct stop *stop)
{
    stop_release(&stop->threads);
    listener->stops--;
    stop->listener = NULL;
    stop->pid = 0;
}

static void check_stops(struct listener *listener)
{
    for_each_stop (stop, listener->follower) {
        if (stop->listener != listener)
            continue;
        if (stop->is_over || listener->follower->is_ending || clock_now() > stop->deadline_ns)
            end_stop(listener, stop);
        else
            stop_restart_waits(&stop->threads);
    }
}

static void greet(struct listener *listener, pid_t pid)
{
    struct follower *follower = listener->follower;
    enum greeting greeting = follower->request.greet(follower->request.context, pid);
    if (greeting == GREETING_IGNORE || follower->is_ending)
        return;
    struct newcomer newcomer = {.pid = pid};
    newcomer.is_stopped = greeting == GREETING_STOP && begin_stop(listener, pid);
    if (write(follower->newcomers[1], &newcomer, sizeof(newcomer)) < 0)
        follower_release(follower, pid);
    else if (newcomer.is_stopped)
        eventfd_write(follower->doorbell, 1);
}

static void read_log(struct listener *listener)
{
    for (struct task_entry entry; task_log_take(&listener->log, &entry);) {
        if (entry.kind == TASK_LOST)
            listener->follower->deaf_ns += MILLISECOND;
        else if (entry.kind == TASK_BEGAN)
            set_has_threads(listener->follower, entry.pid, false);
        else if (entry.kind == TASK_STARTED_THREAD &&
                 !set_has_threads(listener->follower, entry.pid, true))
            greet(listener, entry.pid);
    }
}

static void earn(struct listener *listener)
{
    int64_t now_ns = clock_now(), used_ns = task_log_cpu_ns(&listener->log);
    int64_t part_of_clock_ns =
        MIN(now_ns - listener->earned_until_ns, SAVING_TIME) / sysconf(_SC_NPROCESSORS_ONLN);
    int64_t base_ns = CLAMP(used_ns - listener->earned_on_ns, part_of_clock_ns, SAVING_TIME);
    listener->credit_ns += (int64_t)(listener->follower->request.share * (double)base_ns);
    listener->earned_until_ns = now_ns;
    listener->earned_on_ns = used_ns;
}

/* A server that forks or starts a thread for each request would pay for every waking. */
static void pay(struct listener *listener)
{
    struct follower *follower = listener->follower;
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t cost_ns = cpu_ns - listener->own_cpu_ns + WAKING_COST;
    listener->own_cpu_ns = cpu_ns;
    listener->credit_ns -= cost_ns;
    follower->cost_ns += cost_ns;
    if (listener->credit_ns < 0)
        earn(listener);
    if (listener->credit_ns >= 0 || listener->stops)
        return;
    follower->deaf_ns += DEAF_TIME;
    task_log_pause(&listener->log, true);
    clock_sleep(DEAF_TIME);
    task_log_pause(&listener->log, false);
}

static void *listen_on_cpu(void *context)
{
    struct listener *listener = context;
    affinity_pin(listener->cpu);
    struct pollfd log = {.fd = listener->log.fd, .events = POLLIN};
    while (log.fd >= 0 || listener->stops) {
        poll(&log, 1, listener->stops ? 1 : -1);
        log.fd = log.revents & POLLHUP ? -1 : log.fd;
        read_log(listener);
        check_stops(listener);
        pay(listener);
    }
    return NULL;
}

static void end_all_stops(struct follower *follower)
{
    follower->is_ending = true;
    int64_t deadline_ns = clock_now() + SECOND;
    for_each_stop (stop, follower) {
        while (stop->pid && clock_now() < deadline_ns)
            clock_sleep(MILLISECOND);
    }
}

/* Returns 0 or an errno. */
static int start_listeners(struct follower *follower)
{
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        struct task_log log;
        if (!task_log_open(&log, follower->request.command, cpu)) {
            if (errno == ENODEV) /* it is offline */
                continue;
            return errno;
        }
        struct listener *listener = xcalloc(1, sizeof(*listener));
        *listener = (struct listener){.follower = follower, .cpu = cpu, .log = log};
        pthread_t thread;
        if (!realtime_thread_start(&thread, PRIORITY_ARMING, listen_on_cpu, listener))
            return EAGAIN;
    }
    return 0;
}

/* In a session of its own, since a process would stay stopped for as long as the follower did. */
static _Noreturn void run_follower(struct follower *follower, pid_t parent)
{
    prctl(PR_SET_NAME, "rw-follower");
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    setsid();
    follower->failure = start_listeners(follower);
    eventfd_write(follower->doorbell, 1);
    while (getppid() == parent)
        sigwaitinfo(&all, NULL);
    end_all_stops(follower);
    _exit(0);
}

/* --- In racewatch. */

/* Returns 0 or an errno. */
static int spawn(struct follower *follower)
{
    if (pipe2(follower->newcomers, O_CLOEXEC | O_NONBLOCK) != 0 ||
        (follower->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return errno;
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        run_follower(follower, parent);
    if (pid < 0)
        return errno;
    follower->pid = pid;
    follower->began_ns = clock_now();
    poll(&(struct pollfd){.fd = follower->doorbell, .events = POLLIN}, 1,
         LONGEST_STOP / MILLISECOND);
    return follower->failure;
}

struct error *follower_start(const struct follower_request *request, struct follower **started)
{
    struct follower *follower = shared_memory_create(sizeof(*follower));
    if (!follower)
        return error_from_errno("cannot follow the command's children");
    follower->request = *request;
    follower->newcomers[0] = follower->newcomers[1] = follower->doorbell = -1;
    follower->failure = ETIMEDOUT;
    set_has_threads(follower, request->command, request->knows_command);
    int failure = spawn(follower);
    if (!failure) {
        *started = follower;
        return NULL;
    }
    follower_stop(follower);
    return error_new("cannot follow the command's children (%s); `racewatch check` may say why, "
                     "and --no-children samples the command alone",
                     strerror(failure));
}

void follower_stop(struct follower *follower)
{
    if (!follower)
        return;
    end_all_stops(follower);
    if (follower->pid) {
        kill(follower->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(follower->pid, NULL, 0));
    }
    cleanup_close(&follower->newcomers[0]);
    cleanup_close(&follower->newcomers[1]);
    cleanup_close(&follower->doorbell);
    munmap(follower, sizeof(*follower));
}

int follower_fd(const struct follower *follower)
{
    return follower->doorbell;
}

bool follower_take(struct follower *follower, struct newcomer *newcomer)
{
    eventfd_read(follower->doorbell, &(eventfd_t){0});
    return read(follower->newcomers[0], newcomer, sizeof(*newcomer)) == sizeof(*newcomer);
}

void follower_release(struct follower *follower, pid_t pid)
{
    for_each_stop (stop, follower) {
        if (stop->pid == pid)
            stop->is_over = true;
    }
}

pid_t follower_pid(const struct follower *follower)
{
    return follower->pid;
}

int64_t follower_cost_ns(const struct follower *follower)
{
    return follower->cost_ns;
}

int64_t follower_deaf_ns(const struct follower *follower)
{
    siginfo_t end = {0};
    waitid(P_PID, follower->pid, &end, WEXITED | WNOHANG | WNOWAIT);
    return end.si_pid ? clock_now() - follower->began_ns : follower->deaf_ns;
}
