/*
 * Workers make rare stores, which invite long holds, between calls of epoll_wait. The main thread
 * queues numbered real-time signals to some of them. It is a failure if a signal is lost, repeated
 * or out of order, or if epoll_wait gives EINTR and no handler ran.
 */
#include <errno.h>
#include <sys/epoll.h>

#include "target.h"

#define WORKERS 4
#define SIGNALLED 2 /* the rest get no signal, so none can hide a stray EINTR */
#define WAIT_MS 20
#define STORE_PERIOD (500 * MILLISECOND)

static atomic_int received[WORKERS];
static atomic_bool out_of_sequence, finished;

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long shared_count, own_counts[WORKERS];

/* Worker N is sent SIGRTMIN + N. */
static void receive(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != ++received[number - SIGRTMIN])
        out_of_sequence = true;
}

static NOINLINE void store_rarely(size_t worker)
{
    own_counts[worker]++;
    pthread_mutex_lock(&shared_lock);
    shared_count++;
    pthread_mutex_unlock(&shared_lock);
}

static void wait_for_events(int epoll, size_t self)
{
    struct epoll_event event;
    int before = received[self];
    if (epoll_wait(epoll, &event, 1, WAIT_MS) >= 0)
        return;
    require(errno == EINTR, "epoll_wait: %s", strerror(errno));
    require(received[self] != before, "worker %zu saw EINTR without a signal", self);
}

static void *work(void *index)
{
    size_t self = (uintptr_t)index;
    int epoll = epoll_create1(0);
    require(epoll >= 0, "cannot create an epoll instance");
    uint64_t seed = self;
    for (int64_t due = 0; !finished; wait_for_events(epoll, self)) {
        if (clock_now() < due)
            continue;
        store_rarely(self);
        due = clock_now() + STORE_PERIOD / 2 + (int64_t)(random_next(&seed) % STORE_PERIOD);
    }
    close(epoll);
    return NULL;
}

/* Only the main thread takes SIGTERM and SIGALRM, which would interrupt a worker uncounted. */
static void start_workers(pthread_t *workers)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = spawn(work, i);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
}

static void await_delivery(size_t worker, int sent)
{
    int64_t deadline = clock_now() + 5 * SECOND;
    while (received[worker] < sent && clock_now() < deadline)
        pause_about(MILLISECOND);
    require(received[worker] == sent, "worker %zu received %d of %d signals", worker,
            (int)received[worker], sent);
}

int main(void)
{
    target_init();
    struct sigaction action = {.sa_sigaction = receive, .sa_flags = SA_SIGINFO};
    for (int i = 0; i < SIGNALLED; i++)
        sigaction(SIGRTMIN + i, &action, NULL);
    pthread_t workers[WORKERS];
    start_workers(workers);
    announce_ready();

    int sent = 0;
    for (; running() && !out_of_sequence; pause_about(5 * MILLISECOND)) {
        union sigval value = {.sival_int = ++sent};
        for (int i = 0; i < SIGNALLED; i++)
            require(pthread_sigqueue(workers[i], SIGRTMIN + i, value) == 0,
                    "cannot queue a signal");
    }
    for (size_t i = 0; i < SIGNALLED; i++)
        await_delivery(i, sent);
    require(!out_of_sequence, "a signal was changed, repeated or out of order");
    finished = true;
    join_all(workers, WORKERS);
    printf("delivered %d signals to each of %d workers\n", sent, SIGNALLED);
    return 0;
}
