/* Lists the processes that could be sampled. It reads /proc, and disturbs none of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "proc/container.h"

/* The strings belong to the list, and are not interned: it may be taken for weeks. */
struct process_entry {
    pid_t pid, parent;
    int threads;
    uint64_t start_ticks; /* since boot; with the pid, it tells one process from any other */
    char *name;           /* as ps shows it: 15 bytes at most, and the process's own choice */
    char *executable;     /* as the process sees it, without " (deleted)" */
    char *cgroups;        /* the text of /proc/PID/cgroup */
    char *cgroup;         /* its path in the hierarchy that systemd and runtimes manage */
    struct container_ids ids;
};

typedef VEC(struct process_entry) process_vec;

/*
 * Replaces the contents of `processes`, in order of pid. Leaves out kernel threads, zombies,
 * processes that we may not read, the caller and its ancestors, and whatever runs the caller's own
 * program.
 */
struct error *process_list_take(process_vec *processes);
void process_list_free(process_vec *processes);

/* One process. False, with nothing to free, if it has ended or cannot be read. */
bool process_entry_read(pid_t pid, struct process_entry *entry);
void process_entry_free(struct process_entry *entry);

/* Whether the pid is still that process's. */
bool process_is_alive(pid_t pid, uint64_t start_ticks);

/* Whether it is in the cgroup `path`, such as /system.slice, or below it, in any hierarchy. */
bool process_entry_in_cgroup(const struct process_entry *entry, const char *path);
