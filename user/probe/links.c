#include "probe/links.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "probe/uprobe_events.h"
#include "probe/uprobe_method.h"
#include "probe/urgent.h"
#include "proc/affinity.h"

#define MAX_CLOSERS 256
#define SPARE_CLOSERS 2 /* so that an alarm need not wait for a thread to start */

struct link {
    int fd; /* or a handle, if there are `events` */
    size_t probes;
    atomic_bool urgent;
    sem_t hurried; /* ends the wait for its turn */
    _Atomic enum link_state state;
    bool attaching, unwanted; /* an alarm can come before attaching has returned */
};

struct links {
    struct uprobe_events *events; /* NULL with uprobe_multi */
    pthread_mutex_t mutex;
    struct link links[RW_BATCHES];

    sem_t queued;
    unsigned queue[RW_BATCHES]; /* a stack: the latest alarm is the most pressing */
    unsigned queue_length;
    int64_t removal_ns;
    int64_t next_turn_ns; /* for a closing that is not urgent */
    atomic_int cpu;       /* likewise */
    atomic_uint closing;  /* queued, or with a closer */

    pthread_t closers[MAX_CLOSERS];
    unsigned closer_count;
    atomic_bool refusing;
};

static struct link *dequeue(struct links *links, int64_t *turn_ns)
{
    while (sem_wait(&links->queued) != 0)
        continue;
    LOCK(&links->mutex);
    if (!links->queue_length)
        return NULL;
    struct link *link = &links->links[links->queue[--links->queue_length]];

    /* The kernel removes one probe at a time, and closers that crowd its lock only burn CPU. */
    *turn_ns = link->urgent ? 0 : MAX(links->next_turn_ns, clock_now());
    if (*turn_ns)
        links->next_turn_ns = *turn_ns + (int64_t)link->probes * links->removal_ns;
    return link;
}

static void close_now(const struct links *links, const struct link *link)
{
    if (links->events)
        uprobe_events_close(links->events, link->fd);
    else
        close(link->fd);
}

static void *run_closer(void *context)
{
    struct links *links = context;
    int64_t turn_ns;
    for (struct link *link; (link = dequeue(links, &turn_ns));) {
        struct timespec turn = clock_timespec(turn_ns);
        sem_clockwait(&link->hurried, CLOCK_MONOTONIC, &turn);
        if (link->urgent) {
            close_now(links, link);
        } else {
            /* On one CPU, each runs until it has done and sleeps, and none waits for the lock. */
            cpu_set_t cpus = affinity_pin(links->cpu);
            close_now(links, link);
            sched_setaffinity(0, sizeof(cpus), &cpus);
        }
        link->state = LINK_NONE;
        links->closing--;
    }
    return NULL;
}

static void hurry(struct links *links, unsigned batch)
{
    links->links[batch].urgent = true;
    sem_post(&links->links[batch].hurried);
    for (unsigned i = 0; i < links->queue_length; i++) {
        if (links->queue[i] == batch) {
            links->queue[i] = links->queue[links->queue_length - 1];
            links->queue[links->queue_length - 1] = batch;
        }
    }
}

static void staff(struct links *links)
{
    while (links->closer_count < links->closing + SPARE_CLOSERS &&
           links->closer_count < MAX_CLOSERS &&
           urgent_thread_start(&links->closers[links->closer_count], URGENCY_PATCHING, run_closer,
                               links))
        links->closer_count++;
}

static void enqueue(struct links *links, unsigned batch, bool urgent)
{
    links->links[batch].urgent = urgent;
    sem_init(&links->links[batch].hurried, 0, urgent);
    links->links[batch].state = LINK_CLOSING;
    links->queue[links->queue_length++] = batch;
    links->closing++;
    sem_post(&links->queued);
    staff(links);
}

struct error *links_open(const struct programs *programs, int64_t removal_ns, struct links **opened)
{
    struct uprobe_events *events = NULL;
    if (uprobe_method() == UPROBES_TRACEFS)
        TRY(uprobe_events_create(programs->site_numbers, &events));
    struct links *links = *opened = xcalloc(1, sizeof(*links));
    links->events = events;
    links->removal_ns = removal_ns;
    urgent_mutex_init(&links->mutex);
    sem_init(&links->queued, 0, 0);
    staff(links);
    return NULL;
}

void links_destroy(struct links *links)
{
    if (!links)
        return;
    links_close_all(links);
    links_settle(links);
    for (unsigned i = 0; i < links->closer_count; i++)
        sem_post(&links->queued);
    for (unsigned i = 0; i < links->closer_count; i++)
        pthread_join(links->closers[i], NULL);
    uprobe_events_destroy(links->events);
    free(links);
}

bool links_are_scarce(const struct links *links)
{
    return links->events;
}

bool links_ready(const struct links *links)
{
    return !links->events || uprobe_events_ready(links->events);
}

int links_attach(struct links *links, unsigned batch, const struct uprobe_link_request *request)
{
    struct link *link = &links->links[batch];
    {
        LOCK(&links->mutex);
        if (!links->closer_count || links->refusing)
            return EAGAIN;
        link->attaching = true;
        link->unwanted = false;
    }
    urgent_set(URGENCY_PATCHING);
    int fd =
        links->events ? uprobe_events_attach(links->events, request) : uprobe_link_create(request);
    int failure = fd < 0 ? errno : 0;
    {
        LOCK(&links->mutex);
        link->attaching = false;
        link->fd = fd;
        link->probes = request->count;
        link->state = failure ? LINK_NONE : LINK_OPEN;
        if (!failure && link->unwanted)
            enqueue(links, batch, true);
    }
    urgent_set(URGENCY_NONE);
    return failure;
}

enum link_state links_state(const struct links *links, unsigned batch)
{
    return links->links[batch].state;
}

static void close_link(struct links *links, unsigned batch, bool urgent)
{
    LOCK(&links->mutex);
    if (links->links[batch].attaching)
        links->links[batch].unwanted = true;
    else if (links->links[batch].state == LINK_OPEN)
        enqueue(links, batch, urgent);
    else if (links->links[batch].state == LINK_CLOSING && urgent)
        hurry(links, batch);
}

void links_close(struct links *links, unsigned batch)
{
    close_link(links, batch, true);
}

void links_close_all(struct links *links)
{
    links->cpu = sched_getcpu();
    for (unsigned batch = 0; batch < RW_BATCHES; batch++)
        close_link(links, batch, false);
}

void links_close_for_good(struct links *links)
{
    links->refusing = true;
    links_close_all(links);
}

void links_settle(struct links *links)
{
    while (links->closing)
        clock_sleep(2 * MILLISECOND);
}
