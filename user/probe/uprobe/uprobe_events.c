/*
 * A batch is one tracefs event with many probes. The kernel patches a process while a perf event on
 * that tracefs event names one of its threads.
 *
 * Closing the last such perf event, or one that has a BPF program, waits for RCU grace periods:
 * some before the probes go, and some under event_mutex, which every other opening and closing on
 * the machine needs. A hot probe would trap all that time. So a batch has two perf events:
 *
 * The anchor names a thread that has exited, so it patches nothing. It carries the program, which
 * runs for every hit of the tracefs event, and it is the last to close.
 *
 * The switch names the target. Closing it takes the probes out and waits for no grace period.
 *
 * Anchors close one at a time and give way to switches, so a switch waits behind one at most.
 */
#include "probe/uprobe/uprobe_events.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <bpf/bpf.h>

#include "abi.h"
#include "base/clock.h"
#include "base/memory.h"
#include "probe/perf_event.h"
#include "probe/realtime.h"
#include "probe/uprobe/uprobe_group.h"
#include "site_key.h"

/* Anchors wait so long after a switch has moved: a new batch that is hot will want to go. */
#define QUIET_TIME (15 * MILLISECOND)
#define BATCHES_IN_A_STEP 3 /* two to survey, and one for a permit */

struct event_batch {
    atomic_bool in_use;
    int anchor, program_link, target_switch;
    uint64_t cookie, addresses[RW_BATCH_SITES];
    size_t count;
};

struct uprobe_events {
    struct uprobe_group *group;
    int site_numbers;
    struct event_batch batches[RW_EVENT_BATCHES];

    pthread_mutex_t anchor_turn;
    atomic_bool anchor_closing;
    atomic_uint switches_moving;
    _Atomic int64_t quiet_ns;
};

struct error *uprobe_events_create(int site_numbers, pid_t watchdog, struct uprobe_events **created)
{
    struct uprobe_group *group;
    TRY(uprobe_group_create(watchdog, &group));
    struct uprobe_events *events = *created = xcalloc(1, sizeof(*events));
    events->group = group;
    events->site_numbers = site_numbers;
    realtime_mutex_init(&events->anchor_turn);
    return NULL;
}

void uprobe_events_destroy(struct uprobe_events *events)
{
    if (!events)
        return;
    uprobe_group_destroy(events->group);
    free(events);
}

bool uprobe_events_ready(struct uprobe_events *events)
{
    unsigned unused = 0;
    for (unsigned i = 0; i < RW_EVENT_BATCHES; i++)
        unused += !events->batches[i].in_use;
    return unused >= BATCHES_IN_A_STEP && !events->anchor_closing;
}

/* Disabled, it adds nothing to a context switch, and the program runs all the same. */
static struct perf_event_attr attributes_for(int id)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_TRACEPOINT,
        .size = sizeof(struct perf_event_attr),
        .config = id,
        .disabled = true,
    };
}

struct anchoring {
    int id, fd, failure;
    pid_t tid;
};

static void *open_on_this_thread(void *context)
{
    struct anchoring *anchoring = context;
    struct perf_event_attr attributes = attributes_for(anchoring->id);
    attributes.enable_on_exec = true; /* so that opening it patches nothing */
    anchoring->tid = gettid();
    anchoring->fd = perf_event_open_on(&attributes, anchoring->tid, -1);
    anchoring->failure = errno;
    return NULL;
}

static int open_anchor(int id)
{
    struct anchoring anchoring = {.id = id};
    pthread_t thread;
    if (!realtime_thread_start(&thread, PRIORITY_PATCHING, open_on_this_thread, &anchoring)) {
        errno = EAGAIN;
        return -1;
    }
    pthread_join(thread, NULL);
    /* Until it is quite gone it has our memory, and our own view of the file would be patched. */
    while (tgkill(getpid(), anchoring.tid, 0) == 0)
        clock_sleep(20 * MICROSECOND);
    errno = anchoring.failure;
    return anchoring.fd;
}

static bool publish_sites(const struct uprobe_events *events, struct event_batch *batch,
                          const struct uprobe_link_request *request)
{
    batch->cookie = request->cookies[0] | RW_COOKIE_OF_BATCH;
    for (; batch->count < request->count; batch->count++) {
        struct rw_site_key key = {batch->cookie, request->addresses[batch->count]};
        __u32 number = request->cookies[batch->count];
        if (bpf_map_update_elem(events->site_numbers, &key, &number, BPF_ANY) != 0)
            return false;
        batch->addresses[batch->count] = key.address;
    }
    return true;
}

static bool open_batch(struct uprobe_events *events, unsigned number,
                       const struct uprobe_link_request *request)
{
    struct event_batch *batch = &events->batches[number];
    int id = uprobe_group_define(events->group, number, request);
    if (id < 0 || !publish_sites(events, batch, request))
        return false;
    batch->anchor = open_anchor(id);
    if (batch->anchor < 0)
        return false;

    /* The link keeps the anchor open, so the watchdog, which begins with perf events, is quick. */
    struct bpf_link_create_opts options = {
        .sz = sizeof(options),
        .perf_event.bpf_cookie = batch->cookie,
    };
    batch->program_link =
        bpf_link_create(request->program, batch->anchor, BPF_PERF_EVENT, &options);
    if (batch->program_link < 0)
        return false;

    struct perf_event_attr attributes = attributes_for(id);
    batch->target_switch = perf_event_open_on(&attributes, request->pid, -1);
    return batch->target_switch >= 0;
}

static void switch_has_moved(struct uprobe_events *events)
{
    events->quiet_ns = clock_now() + QUIET_TIME;
    events->switches_moving--;
}

int uprobe_events_attach(struct uprobe_events *events, const struct uprobe_link_request *request)
{
    int number = 0;
    while (number < RW_EVENT_BATCHES && events->batches[number].in_use)
        number++;
    if (number == RW_EVENT_BATCHES) {
        errno = EAGAIN;
        return -1;
    }
    events->batches[number] = (struct event_batch){
        .in_use = true,
        .anchor = -1,
        .program_link = -1,
        .target_switch = -1,
    };
    events->switches_moving++;
    int failure = open_batch(events, number, request) ? 0 : errno;
    switch_has_moved(events);
    if (!failure)
        return number;
    uprobe_events_close(events, number);
    errno = failure;
    return -1;
}

static void close_anchor(struct uprobe_events *events, int number)
{
    LOCK(&events->anchor_turn);
    while (events->switches_moving || clock_now() < events->quiet_ns)
        clock_sleep(QUIET_TIME / 2);
    events->anchor_closing = true;
    cleanup_close(&events->batches[number].anchor);
    uprobe_group_remove(events->group, number);
    events->anchor_closing = false;
}

void uprobe_events_close(struct uprobe_events *events, int handle)
{
    struct event_batch *batch = &events->batches[handle];
    events->switches_moving++;
    cleanup_close(&batch->target_switch);
    switch_has_moved(events);

    cleanup_close(&batch->program_link);
    for (size_t i = 0; i < batch->count; i++)
        bpf_map_delete_elem(events->site_numbers,
                            &(struct rw_site_key){batch->cookie, batch->addresses[i]});
    close_anchor(events, handle);
    batch->in_use = false;
}
