/* What a process's cgroups say of the container and the pod that it runs in. */
#pragma once

#include <stdbool.h>

#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36

/* Each is "" when unknown. */
struct container_ids {
    char container[CONTAINER_ID_LENGTH + 1];
    char pod_uid[POD_UID_LENGTH + 1]; /* with dashes, as the API server writes it */
};

/*
 * `cgroups` is the text of /proc/PID/cgroup. Knows the names that Docker, containerd, CRI-O, Podman
 * and the kubelet give, with either cgroup driver. The outermost pod counts, and the container just
 * inside it: a workload may choose the names below its own.
 */
struct container_ids container_ids_from_cgroups(const char *cgroups);

/* The path in the unified hierarchy; if that is unused, in systemd's or another. Caller frees. */
char *container_main_cgroup(const char *cgroups);

/* Whether any hierarchy has the process in the cgroup `path`, or below it. */
bool container_is_in_cgroup(const char *cgroups, const char *path);
