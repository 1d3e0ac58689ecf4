#include "proc/cgroup.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/util.h"
#include "proc/procfs.h"

/* Version 1 writes "no limit" as a number just under 2^63. */
#define LARGEST_REAL_LIMIT (UINT64_C(1) << 62)

struct version {
    const char *file_system;
    const char *controller; /* as /proc/PID/cgroup names it */
    const char *hard_limit, *throttling_limit, *usage;
    const char *idle_cache; /* a key of memory.stat */
};

static const struct version versions[] = {
    {"cgroup", "memory", "memory.limit_in_bytes", NULL, "memory.usage_in_bytes",
     "total_inactive_file "},
    {"cgroup2", "", "memory.max", "memory.high", "memory.current", "inactive_file "},
};

static char *read_setting(const char *group, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", group, name);
    return procfs_read(AT_FDCWD, path);
}

static uint64_t read_bytes(const char *group, const char *name, uint64_t otherwise)
{
    AUTO_FREE char *text = name ? read_setting(group, name) : NULL;
    return text && isdigit((unsigned char)text[0]) ? strtoull(text, NULL, 10) : otherwise;
}

static uint64_t group_headroom(const struct version *version, const char *group)
{
    uint64_t hard = read_bytes(group, version->hard_limit, UINT64_MAX);
    uint64_t throttling = read_bytes(group, version->throttling_limit, UINT64_MAX);
    uint64_t limit = MIN(hard, throttling);
    if (limit > LARGEST_REAL_LIMIT)
        return UINT64_MAX;

    /* Page cache grows until it meets the limit, and its idle part gives way at no cost. */
    AUTO_FREE char *statistics = read_setting(group, "memory.stat");
    uint64_t idle = procfs_number(statistics, version->idle_cache);
    uint64_t used = read_bytes(group, version->usage, 0);
    used -= MIN(used, idle);
    return limit - MIN(limit, used);
}

static uint64_t headroom_up_to_mount(const struct version *version, const char *mount_point,
                                     const char *below)
{
    AUTO_FREE char *group = xasprintf("%s%s", mount_point, below);
    uint64_t least = UINT64_MAX;
    for (;;) {
        uint64_t headroom = group_headroom(version, group);
        least = MIN(least, headroom);
        char *last = strrchr(group + strlen(mount_point), '/');
        if (!last)
            return least;
        *last = '\0';
    }
}

static bool list_has(char *list, const char *word)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

/* Lines read "ID:CONTROLLERS:PATH". */
static char *find_group(const struct version *version, const char *membership)
{
    AUTO_FREE char *copy = xstrdup(membership);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, version->controller))
            return xstrdup(line);
    }
    return NULL;
}

/* The part of `group` under `root`, or NULL. "/.." leads out of our cgroup namespace. */
static const char *path_below(const char *root, const char *group)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, length) != 0)
        return NULL;
    const char *below = group + length;
    return (below[0] == '/' || below[0] == '\0') && !starts_with(below, "/..") ? below : NULL;
}

/* Lines read "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS". */
static uint64_t mount_headroom(const struct version *version, const char *group, const char *line)
{
    AUTO_FREE char *root = NULL, *mount_point = NULL, *type = NULL, *options = NULL;
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %ms %ms", &root, &mount_point) != 2 ||
        sscanf(tail, " - %ms %*s %ms", &type, &options) != 2)
        return UINT64_MAX;
    if (strcmp(type, version->file_system) != 0 ||
        (version->controller[0] && !list_has(options, version->controller)))
        return UINT64_MAX;
    const char *below = path_below(root, group);
    return below ? headroom_up_to_mount(version, mount_point, below) : UINT64_MAX;
}

uint64_t cgroup_memory_headroom(const char *membership, const char *mounts)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        AUTO_FREE char *group = find_group(&versions[i], membership);
        AUTO_FREE char *copy = xstrdup(mounts);
        for (char *rest = copy, *line; group && (line = strsep(&rest, "\n"));) {
            uint64_t headroom = mount_headroom(&versions[i], group, line);
            least = MIN(least, headroom);
        }
    }
    return least;
}

uint64_t process_memory_headroom(const struct process *process)
{
    AUTO_FREE char *membership = procfs_read(process_directory(process), "cgroup");
    AUTO_FREE char *mounts = procfs_read(AT_FDCWD, "/proc/self/mountinfo");
    return membership && mounts ? cgroup_memory_headroom(membership, mounts) : UINT64_MAX;
}
