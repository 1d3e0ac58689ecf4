#include "cli/record_choice.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/intern.h"
#include "base/pattern.h"
#include "base/util.h"
#include "tree/choice.h"

static bool is_on_device(const char *path, size_t length, dev_t device)
{
    AUTO_FREE char *start = xasprintf("%.*s", (int)length, path);
    struct stat folder;
    return stat(start, &folder) == 0 && folder.st_dev == device;
}

/* As /proc/PID/cgroup writes it: a folder of a mounted hierarchy loses its mount point. */
static const char *cgroup_path(const char *given)
{
    AUTO_FREE char *path = given[0] == '/' ? realpath(given, NULL) : xasprintf("/%s", given);
    struct statfs system;
    struct stat folder;
    if (!path || statfs(path, &system) != 0 || stat(path, &folder) != 0 ||
        (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
        return given[0] == '/' ? given : intern(path);

    size_t length = 0;
    do
        length += 1 + strcspn(path + length + 1, "/");
    while (path[length] && !is_on_device(path, length, folder.st_dev));
    return intern(path + length);
}

static bool is_in_any(const struct process_entry *entry, const pattern_vec *cgroups)
{
    vec_for_each (path, cgroups) {
        if (process_entry_in_cgroup(entry, *path))
            return true;
    }
    return !cgroups->count;
}

static bool has_any_name(const struct process_entry *entry, const pattern_vec *names)
{
    vec_for_each (name, names) {
        if (program_matches(*name, entry->executable) || pattern_matches(*name, entry->name))
            return true;
    }
    return !names->count;
}

static struct error *read_cgroups(const pattern_vec *given, pattern_vec *paths)
{
    vec_for_each (each, given) {
        const char *path = cgroup_path(*each);
        if (!path[strspn(path, "/")])
            return error_new("--cgroup: %s holds every process; name a cgroup below it", *each);
        vec_push(paths, path);
    }
    return NULL;
}

static struct error *keep_chosen(const pattern_vec *cgroups, const pattern_vec *names,
                                 process_vec *processes)
{
    size_t in_cgroups = 0, kept = 0;
    vec_for_each (entry, processes) {
        bool is_inside = is_in_any(entry, cgroups);
        in_cgroups += is_inside;
        if (is_inside && has_any_name(entry, names))
            processes->items[kept++] = *entry;
        else
            process_entry_free(entry);
    }
    processes->count = kept;

    if (cgroups->count && !in_cgroups)
        return error_new("no process to sample is in the cgroup %s%s; /proc/PID/cgroup shows the "
                         "path for a process",
                         cgroups->items[0], cgroups->count > 1 ? " or the others" : "");
    if (!kept)
        return error_new("no process to sample%s has a name that matches '%s'%s; ps -e lists them",
                         cgroups->count ? " in that cgroup" : "", names->items[0],
                         names->count > 1 ? " or the other patterns" : "");
    if (kept > MOST_TARGETS)
        return error_new("%zu processes match, and at most %d are sampled at once; narrow --name "
                         "or --cgroup, or let racewatch agent give them turns",
                         kept, MOST_TARGETS);
    return NULL;
}

struct error *record_choose(const struct record_options *options, process_vec *processes)
{
    pattern_vec cgroups = {0};
    struct error *error = read_cgroups(&options->cgroups, &cgroups)
                              ?: keep_chosen(&cgroups, &options->names, processes);
    vec_free(&cgroups);
    return error;
}
