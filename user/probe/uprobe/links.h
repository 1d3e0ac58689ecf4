/* The uprobe links in the target, one for each batch. One thread attaches them; any may close. */
#pragma once

#include "probe/programs.h"
#include "probe/uprobe/uprobe_link.h"

struct links;

enum link_state {
    LINK_NONE,
    LINK_OPEN,
    LINK_CLOSING, /* its probes may still fire */
};

struct links_request {
    const struct programs *programs;
    int64_t removal_ns; /* what links_close_all() allows for each probe */
    pid_t watchdog;
};

struct error *links_open(const struct links_request *request, struct links **opened);
/* Closes what is still open, and waits. */
void links_destroy(struct links *links);

/* Batches are numbered below this, which is RW_BATCHES unless threads are in short supply. */
unsigned links_capacity(const struct links *links);
/* Whether only RW_EVENT_BATCHES can exist at once, as on a kernel without uprobe_multi. */
bool links_use_tracefs(const struct links *links);
/* False while tracefs events are being cleared away, when attaching would wait or fail. */
bool links_ready(const struct links *links);

struct link_result {
    int failure;    /* 0 or an errno */
    int64_t cpu_ns; /* which another thread spent on it */
};

/* The batch must be in LINK_NONE. */
struct link_result links_attach(struct links *links, unsigned batch,
                                const struct uprobe_link_request *request);
enum link_state links_state(const struct links *links, unsigned batch);

void links_close(struct links *links, unsigned batch);
/* This can be seconds of work, so it does not run ahead of the target. */
void links_close_all(struct links *links);
/* The same, and attaching fails from then on. */
void links_close_for_good(struct links *links);
/* Returns once no link is closing. */
void links_settle(struct links *links);
