/*
 * prefork racy|correct [SECONDS]: a parent with one thread keeps three workers, each of which has
 * two threads that count requests, and is replaced after so many seconds.
 */
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "target.h"

#define WORKERS 3

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_racy;
long requests;

static NOINLINE void count_request(void)
{
    requests++; /* race: write */
}

/* Being stopped must not show as an interrupted wait. */
static void *serve(void *end_ns)
{
    int nothing = epoll_create1(0);
    while (running() && clock_now() < (int64_t)end_ns) {
        struct epoll_event event;
        require(epoll_wait(nothing, &event, 1, 1) == 0 || !running(), "epoll_wait gave EINTR");
        if (!is_racy)
            pthread_mutex_lock(&mutex);
        count_request();
        if (!is_racy)
            pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void start_worker(int64_t lifetime_ns)
{
    pid_t pid = fork();
    require(pid >= 0, "cannot fork");
    if (pid)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int64_t end_ns = clock_now() + lifetime_ns;
    pthread_t threads[] = {spawn(serve, end_ns), spawn(serve, end_ns)};
    join_all(threads, ARRAY_SIZE(threads));
    _exit(0);
}

int main(int argc, char **argv)
{
    target_init();
    is_racy = racy_variant(argc, argv);
    int64_t lifetime_ns = (argc > 2 ? strtol(argv[2], NULL, 10) : 3) * SECOND;
    for (int i = 1; i <= WORKERS; i++)
        start_worker(lifetime_ns * i / WORKERS);
    announce_ready();
    while (running()) {
        int status;
        if (waitpid(-1, &status, WNOHANG | WUNTRACED) <= 0) {
            clock_sleep(10 * MILLISECOND);
            continue;
        }
        require(status == 0, "a worker has stopped or failed, with status %#x", status);
        start_worker(lifetime_ns);
    }
    return 0;
}
