#include "probe/pricing.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "probe/profiler.h"
#include "probe/realtime.h"
#include "probe/watchpoints.h"
#include "proc/affinity.h"

/* Noise only ever adds time, so each figure is the least of a few tries. */
#define TRIES 5
#define ROUND_TRIPS 8
#define COPY_BYTES 8192

/* A uprobe also takes a breakpoint, and either runs a BPF program, with cold caches. */
#define TRAP_EXTRA_NS 3000
#define PATCHING_NS 15000 /* for a probe and its backstop */
#define LEAST_INTERRUPT_NS 1000
#define LEAST_SWITCH_NS 100
/* Only fresh threads could show the mark, and it is too small to measure quickly. */
#define MARK_SHARE_OF_OPEN 3

struct bench {
    struct prices prices;
    sem_t ping, pong;
    pid_t peer;
    bool done;
    volatile uint64_t watched;
    char from[COPY_BYTES], to[COPY_BYTES];
};

static int64_t least_time(void (*work)(struct bench *), struct bench *bench)
{
    int64_t least_ns = INT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        work(bench);
        int64_t took_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
        least_ns = MIN(least_ns, took_ns);
    }
    return MAX(least_ns, 1);
}

static void store(struct bench *bench)
{
    bench->watched = 1;
}

static void copy(struct bench *bench)
{
    for (int round = 0; round < 8; round++) {
        void *to = bench->to, *from = bench->from;
        size_t size = COPY_BYTES;
        asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    }
}

static void rally(struct bench *bench)
{
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        sem_post(&bench->ping);
        sem_wait(&bench->pong);
    }
}

static void *run_peer(void *context)
{
    struct bench *bench = context;
    bench->peer = gettid();
    do {
        sem_post(&bench->pong);
        sem_wait(&bench->ping);
    } while (!bench->done);
    return NULL;
}

static struct perf_event_attr watchpoint_on(struct bench *bench)
{
    return watchpoint_attributes(
        &(struct aim){.address = (uintptr_t)&bench->watched, .size = sizeof(bench->watched)});
}

/* The two threads share a CPU, so one's time for a round trip includes one switch. */
static int64_t switch_time(struct bench *bench, struct perf_event_attr *event)
{
    AUTO_CLOSE int own = event ? perf_event_open_on(event, 0, -1) : -1;
    AUTO_CLOSE int peer = event ? perf_event_open_on(event, bench->peer, -1) : -1;
    return least_time(rally, bench) / ROUND_TRIPS;
}

static void price_switches(struct bench *bench)
{
    struct perf_event_attr armed = watchpoint_on(bench), open = armed, timed = timer_attributes();
    open.disabled = true;
    timed.disabled = false;

    struct prices *prices = &bench->prices;
    int64_t bare_ns = switch_time(bench, NULL), open_ns = switch_time(bench, &open) - bare_ns;
    int64_t armed_ns = switch_time(bench, &armed) - bare_ns;
    int64_t timed_ns = switch_time(bench, &timed) - bare_ns;
    /* The machine may change speed between two measurements. This range is wider than any seen. */
    prices->open_switch_ns = MAX(CLAMP(open_ns, bare_ns / 8, bare_ns / 2), LEAST_SWITCH_NS);
    prices->marked_switch_ns = prices->open_switch_ns / MARK_SHARE_OF_OPEN;
    prices->armed_switch_ns = MAX(armed_ns, prices->open_switch_ns);
    prices->timed_switch_ns = MAX(timed_ns, prices->open_switch_ns);
}

static void price_watchpoint(struct bench *bench)
{
    int64_t free_copy_ns = least_time(copy, bench);
    struct perf_event_attr attributes = watchpoint_on(bench);
    AUTO_CLOSE int watchpoint = perf_event_open_on(&attributes, 0, -1);
    bench->prices.trap_ns = least_time(store, bench) + TRAP_EXTRA_NS;
    bench->prices.string_slowdown = MAX((double)least_time(copy, bench) / (double)free_copy_ns, 1);
}

/* An interrupt shows as a gap between two readings of the clock. */
static void price_interrupt(struct bench *bench)
{
    struct perf_event_attr attributes = timer_attributes();
    attributes.disabled = false;
    AUTO_CLOSE int timer = perf_event_open_on(&attributes, 0, -1);

    int64_t least_ns = INT64_MAX, now_ns = clock_now();
    for (int try = 0; try < TRIES; try++) {
        int64_t gap_ns = 0, end_ns = now_ns + (int64_t)attributes.sample_period * 5 / 4;
        for (int64_t before_ns; (before_ns = now_ns) < end_ns;) {
            now_ns = clock_now();
            gap_ns = MAX(gap_ns, now_ns - before_ns);
        }
        least_ns = MIN(least_ns, gap_ns);
    }
    bench->prices.interrupt_ns = MAX(least_ns, LEAST_INTERRUPT_NS);
}

static void *run_bench(void *context)
{
    struct bench *bench = context;
    affinity_pin(sched_getcpu());

    pthread_t peer;
    if (realtime_thread_start(&peer, PRIORITY_PATCHING, run_peer, bench)) {
        sem_wait(&bench->pong);
        price_switches(bench);
        bench->done = true;
        sem_post(&bench->ping);
        pthread_join(peer, NULL);
    }
    price_watchpoint(bench);
    price_interrupt(bench);
    return NULL;
}

struct prices prices_measure(void)
{
    AUTO_FREE struct bench *bench = xcalloc(1, sizeof(*bench));
    /* A virtual machine's, for want of a thread to measure with. */
    bench->prices = (struct prices){25000, 10000, 0, 200, 600, 2000, 12000, 50};
    sem_init(&bench->ping, 0, 0);
    sem_init(&bench->pong, 0, 0);
    pthread_t thread;
    if (realtime_thread_start(&thread, PRIORITY_PATCHING, run_bench, bench))
        pthread_join(thread, NULL);
    bench->prices.removal_ns = PATCHING_NS + bench->prices.interrupt_ns;
    return bench->prices;
}
