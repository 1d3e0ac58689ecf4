#include "proc/cgroup/cgroup.h"

#include <fcntl.h>
#include <glob.h>

#include "base/util.h"
#include "proc/procfs.h"

#define ANY_GROUPS "/*/*/*/*/*/*/*/*" /* as deep as a container is looked for */

struct cgroup_sources cgroup_sources_read(int directory)
{
    return (struct cgroup_sources){
        .membership = procfs_read(directory, "cgroup"),
        .mounts = procfs_read(AT_FDCWD, "/proc/self/mountinfo"),
    };
}

void cgroup_sources_free(struct cgroup_sources *sources)
{
    free(sources->membership);
    free(sources->mounts);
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

static int skip_levels_up(const char **path)
{
    int levels = 0;
    for (; starts_with(*path, "/../") || strcmp(*path, "/..") == 0; *path += strlen("/.."))
        levels++;
    return levels;
}

/*
 * In the host's hierarchy, from inside a cgroup namespace. `root` and `name` both
 * lead up from our own group, through ancestors whose names are hidden: only one choice of them may
 * fit.
 */
static struct cgroup find_outside_namespace(const char *mount_point, const char *root,
                                            const char *name)
{
    int levels = skip_levels_up(&name);
    int hidden = skip_levels_up(&root) - levels;
    if (levels == 0 || hidden < 0 || *root || !*name || strpbrk(name, "*?["))
        return (struct cgroup){0};
    AUTO_FREE char *pattern = xasprintf("%s%.*s%s", mount_point, 2 * hidden, ANY_GROUPS, name);
    struct cgroup group = {.top_length = strlen(mount_point)};
    glob_t found = {0};
    if (glob(pattern, GLOB_NOESCAPE, NULL, &found) == 0 && found.gl_pathc == 1)
        group.path = xstrdup(found.gl_pathv[0]);
    globfree(&found);
    return group;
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
    if (!fits)
        return (struct cgroup){0};
    const char *below = path_below(root, name);
    if (!below)
        return find_outside_namespace(mount_point, root, name);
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
