/* A uprobe_multi link (Linux 6.6): many uprobes in one file, for one process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define UPROBE_LINK_ATTACH_TYPE 48 /* BPF_TRACE_UPROBE_MULTI */

struct uprobe_link_request {
    int program, file;
    pid_t pid;
    const uint64_t *file_offsets, *cookies;
    size_t count;
    const uint64_t *addresses; /* in the process; only probe/uprobe/uprobe_events.h needs them */
};

/* Whether the kernel has such links, and fires them in every thread of a process. */
bool uprobe_link_supported(void);

/* Gives the calling thread a table of descriptors of its own, with little but `program` in it. */
void uprobe_link_unshare_descriptors(int program);

/*
 * The kernel gives up on patching in a task that has just been killed, and so leaves probes behind
 * if that task was in the middle of opening or closing a link. But whenever a link goes, it clears
 * those places in every process that no other link names. So each link has a `backstop` on the same
 * places, made first and closed last. If it is needed, it is closed as the task exits, which no
 * signal can interrupt.
 */
struct uprobe_link {
    int probes, backstop;
};

/* The backstop names `bystander`, a process that never runs the file. Sets errno on failure. */
bool uprobe_link_open(struct uprobe_link *link, const struct uprobe_link_request *request,
                      pid_t bystander);
/* Removes the probes at once, and then sleeps. */
void uprobe_link_close(const struct uprobe_link *link);
