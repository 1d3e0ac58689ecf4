#include "proc/container.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/util.h"

#define HEX_DIGITS "0123456789abcdef"
#define STATIC_POD_UID_LENGTH 32 /* a hash, with no dashes */

struct membership {
    char *controllers, *path;
};

/* Consumes a line of `*text`, which reads "ID:CONTROLLERS:PATH". False at the end. */
static bool next_membership(char **text, struct membership *membership)
{
    for (char *line; (line = strsep(text, "\n"));) {
        strsep(&line, ":");
        membership->controllers = strsep(&line, ":");
        membership->path = line;
        if (line)
            return true;
    }
    return false;
}

/* "podUID", or "kubepods-burstable-podUID.slice" with underscores for the dashes. */
static bool read_pod_uid(const char *name, char *uid)
{
    const char *start = starts_with(name, "pod") ? name : strstr(name, "-pod");
    if (!start)
        return false;
    start = strstr(start, "pod") + strlen("pod");
    size_t length = strspn(start, HEX_DIGITS "-_");
    if ((length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
        (start[length] && !starts_with(start + length, ".slice")))
        return false;
    for (size_t i = 0; i < length; i++)
        uid[i] = (char)(start[i] == '_' ? '-' : start[i]);
    uid[length] = '\0';
    return true;
}

/*
 * "ID", "RUNTIME-ID", "RUNTIME-ID.scope" or "SLICE:RUNTIME:ID". A monitor is outside its container.
 */
static bool read_container_id(const char *name, char *id)
{
    size_t length = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);
    if (length < CONTAINER_ID_LENGTH || strstr(name, "conmon-"))
        return false;
    const char *start = name + length - CONTAINER_ID_LENGTH;
    if (strspn(start, HEX_DIGITS) != CONTAINER_ID_LENGTH ||
        (start > name && start[-1] != '-' && start[-1] != ':'))
        return false;
    *(char *)mempcpy(id, start, CONTAINER_ID_LENGTH) = '\0';
    return true;
}

static struct container_ids ids_from_path(char *path)
{
    struct container_ids ids = {0};
    for (const char *name; (name = strsep(&path, "/"));) {
        /* A node may itself be a container, as under kind. */
        if (!ids.pod_uid[0] && read_pod_uid(name, ids.pod_uid))
            ids.container[0] = '\0';
        if (!ids.container[0])
            read_container_id(name, ids.container);
    }
    return ids;
}

struct container_ids container_ids_from_cgroups(const char *cgroups)
{
    AUTO_FREE char *copy = xstrdup(cgroups);
    struct membership membership;
    for (char *rest = copy; next_membership(&rest, &membership);) {
        struct container_ids ids = ids_from_path(membership.path);
        if (ids.container[0] || ids.pod_uid[0])
            return ids;
    }
    return (struct container_ids){0};
}

static int rank(const struct membership *membership)
{
    if (strcmp(membership->path, "/") == 0)
        return 0;
    if (!membership->controllers[0])
        return 3;
    return strcmp(membership->controllers, "name=systemd") == 0 ? 2 : 1;
}

char *container_main_cgroup(const char *cgroups)
{
    AUTO_FREE char *copy = xstrdup(cgroups);
    struct membership best = {"", "/"}, membership;
    for (char *rest = copy; next_membership(&rest, &membership);) {
        if (rank(&membership) > rank(&best))
            best = membership;
    }
    return xstrdup(best.path);
}

bool container_is_in_cgroup(const char *cgroups, const char *path)
{
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;

    AUTO_FREE char *copy = xstrdup(cgroups);
    struct membership membership;
    for (char *rest = copy; next_membership(&rest, &membership);) {
        if (strncmp(membership.path, path, length) != 0)
            continue;
        /* "/.." leads out of our cgroup namespace. */
        const char *below = membership.path + length;
        if ((!below[0] || below[0] == '/') && !starts_with(below, "/../") &&
            strcmp(below, "/..") != 0)
            return true;
    }
    return false;
}
