/* Finds a process's control groups, of version 1 or 2, among our own mounts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The texts that say where they are. Either may be NULL. */
struct cgroup_sources {
    char *membership; /* /proc/PID/cgroup */
    char *mounts;     /* our own mountinfo */
};

struct cgroup {
    char *path;        /* NULL if it is not to be seen from here */
    size_t top_length; /* of the part that is the mount point */
};

#define AUTO_CGROUP_SOURCES __attribute__((cleanup(cgroup_sources_free)))
#define AUTO_CGROUP __attribute__((cleanup(cgroup_free)))

/* `directory` is /proc/PID. */
struct cgroup_sources cgroup_sources_read(int directory);
void cgroup_sources_free(struct cgroup_sources *sources);

/* `controller` is one of version 1, such as "memory", or "" for version 2. */
struct cgroup cgroup_find(const struct cgroup_sources *sources, const char *controller);
void cgroup_free(struct cgroup *group);

/* Makes it its own parent. False at the mount point. */
bool cgroup_ascend(struct cgroup *group);
/* Opens one of its files; -1 on failure. */
int cgroup_open(const struct cgroup *group, const char *name, int flags);
/* The whole of one of its files, for the caller to free; or NULL. */
char *cgroup_read(const struct cgroup *group, const char *name);
