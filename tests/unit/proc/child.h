/* Real processes to test against: a child runs a function, and trades numbers with the test. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proc/procfs.h"
#include "unit/unit.h"

#define DEADLINE (10 * SECOND)
#define NOBODY 65534

#define assert_eventually(condition)                                                       \
    for (int64_t give_up = clock_now() + DEADLINE; !(condition); clock_sleep(MILLISECOND)) \
        if (clock_now() > give_up)                                                         \
    fail_msg("never true: %s", #condition)

static pid_t child;
static int line = -1; /* on each side, its own end */
static char scratch[] = "/tmp/racewatch-test-XXXXXX";

static inline bool readable_within(int fd, int64_t time)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, time / MILLISECOND) > 0;
}

static inline void say(long number)
{
    send(line, &number, sizeof(number), MSG_NOSIGNAL);
}

/* In the test. */
static inline long hear(void)
{
    long number = 0;
    assert_true(readable_within(line, DEADLINE));
    assert_int_equal(read(line, &number, sizeof(number)), sizeof(number));
    return number;
}

/* In the child, which ends when the test hangs up. */
static inline long await_cue(void)
{
    long number;
    if (TEMP_FAILURE_RETRY(read(line, &number, sizeof(number))) != sizeof(number))
        _exit(0);
    return number;
}

static inline _Noreturn void linger(void)
{
    while (poll(&(struct pollfd){.fd = line}, 1, -1) <= 0)
        continue;
    _exit(0);
}

static inline void *lingering_thread(void *unused)
{
    (void)unused;
    linger();
}

static inline pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) != 0)
        _exit(1);
    return thread;
}

static inline pid_t fork_lingering(void)
{
    pid_t pid = fork();
    if (pid == 0)
        linger();
    return pid;
}

static inline void end_this_thread(void)
{
    syscall(SYS_exit, 0);
}

static inline void become_nobody(void)
{
    if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        _exit(1);
    prctl(PR_SET_DUMPABLE, 1);
}

/* `body` may be NULL. The child lingers after it. */
static inline void spawn(void (*body)(void))
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    child = fork();
    assert_true(child >= 0);
    line = ends[child == 0];
    close(ends[child != 0]);
    if (child != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (body)
        body();
    linger();
}

/* To kill(), the result of a failed fork() would mean every process. */
static inline void send_signal(pid_t pid, int signal)
{
    assert_true(pid > 0 && kill(pid, signal) == 0);
}

/* The child's wait status. */
static inline int reap_child(void)
{
    int status = 0;
    assert_eventually(waitpid(child, &status, WNOHANG) == child);
    child = 0;
    return status;
}

static inline void end_child(void)
{
    cleanup_close(&line);
    line = -1;
    if (child > 0) {
        kill(child, SIGKILL);
        reap_child();
    }
}

/* As ps shows it; 0 if there is no such thread. */
static inline char state_of(pid_t pid, pid_t tid)
{
    struct task_stat stat;
    return procfs_thread_stat(pid, tid, &stat) ? stat.state : 0;
}

static inline uint64_t status_number(pid_t tid, const char *key)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", tid);
    AUTO_FREE char *status = procfs_read(AT_FDCWD, path);
    assert_non_null(status);
    return procfs_number(status, key);
}

static inline void shell(const char *script)
{
    assert_int_equal(system(script), 0);
}

/* For a group of tests: a directory to work in, that anyone may enter. */
static inline int enter_scratch(void **state)
{
    (void)state;
    if (geteuid() != 0)
        fail_msg("these tests need root");
    umask(022);
    return mkdtemp(scratch) && chmod(scratch, 0755) == 0 ? chdir(scratch) : -1;
}

static inline int remove_scratch(void **state)
{
    (void)state;
    AUTO_FREE char *command = xasprintf("rm -rf %s", scratch);
    return ends_with(scratch, "XXXXXX") ? 0 : system(command);
}

#define TEST(name) static void name(void **state __attribute__((unused)))
/* Each file has its own clean_up(). */
#define CASE(name) cmocka_unit_test_teardown(name, clean_up)
