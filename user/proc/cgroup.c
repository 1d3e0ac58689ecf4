#include "proc/cgroup.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "base/util.h"
#include "proc/procfs.h"

struct reading {
    int directory;
    struct cgroup_sources sources;
};

void cgroup_sources_free(struct cgroup_sources *sources)
{
    free(sources->membership);
    free(sources->mounts);
}

static void read_sources(struct reading *reading)
{
    cgroup_sources_free(&reading->sources);
    reading->sources.membership = procfs_read(reading->directory, "cgroup");
    reading->sources.mounts = procfs_read(AT_FDCWD, "/proc/self/mountinfo");
}

/* In a thread of its own, which takes the namespace with it when it ends. */
static void *read_sources_as_init(void *reading)
{
    AUTO_CLOSE int namespace = open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);
    if (namespace >= 0 && setns(namespace, CLONE_NEWCGROUP) == 0)
        read_sources(reading);
    return NULL;
}

struct cgroup_sources cgroup_sources_read(int directory)
{
    struct reading reading = {.directory = directory};
    read_sources(&reading);
    /* A group outside our cgroup namespace is named by a way round that no mount shows. */
    pthread_t thread;
    if (strstr(reading.sources.membership ?: "", ":/..") &&
        pthread_create(&thread, NULL, read_sources_as_init, &reading) == 0)
        pthread_join(thread, NULL);
    return reading.sources;
}

static bool list_has(char *list, const char *word)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

/* Lines read "ID:CONTROLLERS:PATH". */
static char *find_name(const char *membership, const char *controller)
{
    AUTO_FREE char *copy = xstrdup(membership);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, controller))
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
static struct cgroup find_in_mount(const char *line, const char *controller, const char *name)
{
    AUTO_FREE char *root = NULL, *mount_point = NULL, *type = NULL, *options = NULL;
    const char *tail = strstr(line, " - cgroup");
    if (!tail || sscanf(line, "%*s %*s %*s %ms %ms", &root, &mount_point) != 2 ||
        sscanf(tail, " - %ms %*s %ms", &type, &options) != 2)
        return (struct cgroup){0};
    bool fits = *controller ? strcmp(type, "cgroup") == 0 && list_has(options, controller)
                            : strcmp(type, "cgroup2") == 0;
    const char *below = fits ? path_below(root, name) : NULL;
    if (!below)
        return (struct cgroup){0};
    return (struct cgroup){xasprintf("%s%s", mount_point, strcmp(below, "/") ? below : ""),
                           strlen(mount_point)};
}

static size_t depth_of(const struct cgroup *group)
{
    return group->path ? 1 + strlen(group->path) - group->top_length : 0;
}

/* Of several mounts, the one that shows the most ancestors. */
struct cgroup cgroup_find(const struct cgroup_sources *sources, const char *controller)
{
    struct cgroup best = {0};
    AUTO_FREE char *name = find_name(sources->membership ?: "", controller);
    AUTO_FREE char *copy = xstrdup(sources->mounts ?: "");
    for (char *rest = copy, *line; name && (line = strsep(&rest, "\n"));) {
        struct cgroup found = find_in_mount(line, controller, name);
        if (depth_of(&found) > depth_of(&best)) {
            cgroup_free(&best);
            best = found;
        } else {
            cgroup_free(&found);
        }
    }
    return best;
}

void cgroup_free(struct cgroup *group)
{
    free(group->path);
}

bool cgroup_ascend(struct cgroup *group)
{
    char *last = group->path ? strrchr(group->path + group->top_length, '/') : NULL;
    if (last)
        *last = '\0';
    return last != NULL;
}

int cgroup_open(const struct cgroup *group, const char *name, int flags)
{
    AUTO_FREE char *path = group->path ? xasprintf("%s/%s", group->path, name) : NULL;
    return path ? open(path, flags | O_CLOEXEC) : -1;
}

char *cgroup_read(const struct cgroup *group, const char *name)
{
    AUTO_FREE char *path = group->path ? xasprintf("%s/%s", group->path, name) : NULL;
    return path ? procfs_read(AT_FDCWD, path) : NULL;
}
