/*
 * Closing a link removes its probes at once, and then sleeps for a tenth of a second. A dying task
 * closes its descriptors one after another, so hundreds of links in one table would keep the target
 * probed for a minute. Each link therefore has a thread, whose table of descriptors is its own.
 * However racewatch ends, its threads end side by side, and each takes its link with it.
 */
#include "probe/uprobe/links.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "abi.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "probe/realtime.h"
#include "probe/uprobe/uprobe_events.h"
#include "probe/uprobe/uprobe_method.h"
#include "proc/cgroup/cgroup_limits.h"

/* The target may be under the same limit on threads, in one pod or as racewatch's child. */
#define TASK_HEADROOM_SHARE 4
#define LEAST_CAPACITY 16

struct link {
    struct links *links;
    pthread_t thread;
    bool has_thread;
    _Atomic enum link_state state;

    const struct uprobe_link_request *request; /* NULL ends the thread */
    struct link_result result;
    sem_t requested, answered;

    size_t probes;
    int64_t close_ns; /* unless hurried */
    sem_t unwanted, hurried;
};

struct links {
    struct links_request request;
    struct uprobe_events *events; /* NULL with uprobe_multi */
    cpu_set_t cpus, removal_cpu;
    unsigned capacity;

    pthread_mutex_t mutex; /* for leaving LINK_NONE or LINK_OPEN, and for what follows */
    int64_t next_close_ns;
    bool refusing;
    struct link links[RW_BATCHES];
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void move_to(const struct link *link, const cpu_set_t *cpus)
{
    pthread_setaffinity_np(link->thread, sizeof(*cpus), cpus);
}

static void await_time_to_close(struct link *link)
{
    await(&link->unwanted);
    struct timespec until = clock_timespec(link->close_ns);
    sem_clockwait(&link->hurried, CLOCK_MONOTONIC, &until);
}

/* Hands the outcome of attaching, which is in errno, to links_attach(). */
static bool answer(struct link *link, bool attached, int64_t began_cpu_ns)
{
    link->result.failure = attached ? 0 : errno;
    link->result.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns;
    sem_post(&link->answered);
    return attached;
}

static void *run_link(void *context)
{
    struct link *link = context;
    const struct links *links = link->links;
    struct uprobe_events *events = links->events;
    /* Events are few, and the kernel ends them one at a time wherever they are. */
    if (!events)
        uprobe_link_unshare_descriptors(links->request.programs->on_store);

    for (await(&link->requested); link->request; await(&link->requested)) {
        int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        struct uprobe_link multi;
        int event = events ? uprobe_events_attach(events, link->request) : -1;
        bool attached =
            events ? event >= 0 : uprobe_link_open(&multi, link->request, links->request.watchdog);
        if (!answer(link, attached, cpu_ns))
            continue;
        await_time_to_close(link);
        if (events)
            uprobe_events_close(events, event);
        else
            uprobe_link_close(&multi);
        link->state = LINK_NONE;
    }
    return NULL;
}

struct error *links_open(const struct links_request *request, struct links **opened)
{
    struct uprobe_events *events = NULL;
    if (uprobe_method() == UPROBES_TRACEFS)
        TRY(uprobe_events_create(request->programs->site_numbers, request->watchdog, &events));
    struct links *links = *opened = xcalloc(1, sizeof(*links));
    links->request = *request;
    links->events = events;
    uint64_t threads = cgroup_limits_own_task_headroom() / TASK_HEADROOM_SHARE;
    links->capacity = events ? RW_BATCHES : CLAMP(threads, LEAST_CAPACITY, RW_BATCHES);
    sched_getaffinity(0, sizeof(links->cpus), &links->cpus);
    CPU_SET(sched_getcpu(), &links->removal_cpu);
    realtime_mutex_init(&links->mutex);
    return NULL;
}

void links_destroy(struct links *links)
{
    if (!links)
        return;
    links_close_all(links);
    links_settle(links);
    for (struct link *link = links->links; link < links->links + RW_BATCHES; link++) {
        if (!link->has_thread)
            continue;
        link->request = NULL;
        sem_post(&link->requested);
        pthread_join(link->thread, NULL);
    }
    uprobe_events_destroy(links->events);
    free(links);
}

unsigned links_capacity(const struct links *links)
{
    return links->capacity;
}

bool links_use_tracefs(const struct links *links)
{
    return links->events;
}

bool links_ready(const struct links *links)
{
    return !links->events || uprobe_events_ready(links->events);
}

static bool start_thread(struct links *links, struct link *link)
{
    link->links = links;
    sem_init(&link->requested, 0, 0);
    sem_init(&link->answered, 0, 0);
    link->has_thread = realtime_thread_start(&link->thread, PRIORITY_PATCHING, run_link, link);
    return link->has_thread;
}

/* It counts as open from here on, since an alarm can come before attaching has returned. */
static bool begin_opening(struct links *links, struct link *link, size_t probes)
{
    LOCK(&links->mutex);
    if (links->refusing)
        return false;
    link->probes = probes;
    sem_init(&link->unwanted, 0, 0);
    sem_init(&link->hurried, 0, 0);
    move_to(link, &links->cpus);
    link->state = LINK_OPEN;
    return true;
}

/*
 * The kernel removes one probe at a time. If all the links go at once, their threads had best share
 * a CPU, where each runs until it has done, and none is woken for every probe to take the lock.
 */
static void end_opening(struct links *links, struct link *link)
{
    LOCK(&links->mutex);
    if (link->result.failure)
        link->state = LINK_NONE;
    else if (link->state == LINK_OPEN)
        move_to(link, &links->removal_cpu);
}

struct link_result links_attach(struct links *links, unsigned batch,
                                const struct uprobe_link_request *request)
{
    struct link *link = &links->links[batch];
    if (!(link->has_thread || start_thread(links, link)) ||
        !begin_opening(links, link, request->count))
        return (struct link_result){.failure = EAGAIN};
    link->request = request;
    sem_post(&link->requested);
    await(&link->answered);
    end_opening(links, link);
    return link->result;
}

enum link_state links_state(const struct links *links, unsigned batch)
{
    return links->links[batch].state;
}

static void begin_closing(struct link *link, int64_t close_ns)
{
    link->close_ns = close_ns;
    link->state = LINK_CLOSING;
    sem_post(&link->unwanted);
}

void links_close(struct links *links, unsigned batch)
{
    struct link *link = &links->links[batch];
    LOCK(&links->mutex);
    if (link->state == LINK_NONE)
        return;
    move_to(link, &links->cpus);
    sem_post(&link->hurried);
    if (link->state == LINK_OPEN)
        begin_closing(link, 0);
}

void links_close_all(struct links *links)
{
    LOCK(&links->mutex);
    links->next_close_ns = MAX(links->next_close_ns, clock_now());
    for (struct link *link = links->links; link < links->links + RW_BATCHES; link++) {
        if (link->state != LINK_OPEN)
            continue;
        begin_closing(link, links->next_close_ns);
        links->next_close_ns += (int64_t)link->probes * links->request.removal_ns;
    }
}

void links_close_for_good(struct links *links)
{
    {
        LOCK(&links->mutex);
        links->refusing = true;
    }
    links_close_all(links);
}

void links_settle(struct links *links)
{
    for (unsigned batch = 0; batch < RW_BATCHES; batch++) {
        while (links->links[batch].state == LINK_CLOSING)
            clock_sleep(10 * MILLISECOND);
    }
}
