/*
 * A group of uprobe events that are defined in tracefs. A definition patches nothing, but it keeps
 * its file open and belongs to no descriptor. So a janitor process removes the definitions if
 * racewatch is killed, and the next racewatch does if the janitor is killed too.
 */
#pragma once

#include "base/error.h"
#include "probe/uprobe/uprobe_link.h"

struct uprobe_group;

bool uprobe_group_supported(void);

/* `sharer` is the process that shares our descriptors. */
struct error *uprobe_group_create(pid_t sharer, struct uprobe_group **created);
/* Its events must have been removed. */
void uprobe_group_destroy(struct uprobe_group *group);

/* `event` is below RW_EVENT_BATCHES. Returns the id that perf knows it by, or -1 with errno set. */
int uprobe_group_define(const struct uprobe_group *group, unsigned event,
                        const struct uprobe_link_request *request);
/* No perf event may be open on it. */
void uprobe_group_remove(const struct uprobe_group *group, unsigned event);
