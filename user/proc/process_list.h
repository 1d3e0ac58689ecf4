/* Lists the processes that could be sampled. It reads /proc, and disturbs none of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "proc/container.h"

/* The strings belong to the census, and are not interned: it may be taken for weeks. */
struct census_entry {
    pid_t pid, parent;
    int threads;
    uint64_t start_ticks; /* since boot; with the pid, it tells one process from any other */
    char *name;           /* as ps shows it: 15 bytes at most, and the process's own choice */
    char *executable;     /* as the process sees it, without " (deleted)" */
    char *cgroups;        /* the text of /proc/PID/cgroup */
    char *cgroup;         /* its path in the hierarchy that systemd and runtimes manage */
    struct container_ids ids;
};

typedef VEC(struct census_entry) census_vec;

/*
 * Replaces the contents of `census`, in order of pid. Leaves out kernel threads, zombies, processes
 * that we may not read, the caller and its ancestors, and whatever runs the caller's own program.
 */
struct error *census_take(census_vec *census);
void census_free(census_vec *census);

/* One process. False, with nothing to free, if it has ended or cannot be read. */
bool census_look_up(pid_t pid, struct census_entry *entry);
void census_entry_free(struct census_entry *entry);

/* Whether the pid is still that process's. */
bool census_is_alive(pid_t pid, uint64_t start_ticks);

/* Whether it is in the cgroup `path`, such as /system.slice, or below it, in any hierarchy. */
bool census_in_cgroup(const struct census_entry *entry, const char *path);
