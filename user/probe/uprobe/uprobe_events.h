/* Batches of uprobes for a kernel without uprobe_multi, made of tracefs and perf events. */
#pragma once

#include "base/error.h"
#include "probe/uprobe/uprobe_link.h"

struct uprobe_events;

/* `site_numbers` is the BPF map of that name. */
struct error *uprobe_events_create(int site_numbers, pid_t watchdog,
                                   struct uprobe_events **created);
/* Every batch must have been closed. */
void uprobe_events_destroy(struct uprobe_events *events);

/* Whether attaching now would neither have to wait, nor find all RW_EVENT_BATCHES in use. */
bool uprobe_events_ready(struct uprobe_events *events);

/* Returns a handle, or -1 with errno set. Only one thread may attach. */
int uprobe_events_attach(struct uprobe_events *events, const struct uprobe_link_request *request);
/* Removes the probes at once, and then sleeps for up to a second. Safe in any thread. */
void uprobe_events_close(struct uprobe_events *events, int handle);
