#include "tree/choice.h"

#include <fcntl.h>

#include "base/pattern.h"
#include "base/util.h"
#include "proc/procfs.h"

/* Only those that have threads need to be here. docs/testing.md lists them. */
static const char *const drivers[] = {
    "^go$",    "^gotestsum$", "^ginkgo$", "^cargo$", "^cargo-nextest$", "^rustup$",
    "^cmake$", "^ctest$",     "^ninja$",  "^make$",  "^bazel$",
};
static const char *const compilers[] = {
    "/pkg/tool/", "^rustc$",  "^rustdoc$", "^clippy-driver$", "^rust-lld$", "^clang$",
    "^clang-",    "^lto1$",   "^lld$",     "^ld.lld$",        "ld.gold$",   "^mold$",
    "^sccache$",  "^ccache$", "^git$",     "/git-core/",
};

/* A main thread that has ended leaves the link to the others. */
static char *read_link(pid_t pid)
{
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
    AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
    char *path = procfs_link(AT_FDCWD, link);
    tid_vec tids = {0};
    if (!path)
        procfs_list_ids(AT_FDCWD, folder, &tids);
    for (size_t i = 0; !path && i < tids.count; i++) {
        AUTO_FREE char *other = xasprintf("%s/%d/exe", folder, tids.items[i]);
        path = procfs_link(AT_FDCWD, other);
    }
    vec_free(&tids);
    return path;
}

char *program_of(pid_t pid)
{
    static const char deleted[] = " (deleted)";
    char *path = read_link(pid);
    if (path && ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    return path;
}

/* Or "bin" would choose nearly everything. */
bool program_matches(const char *pattern, const char *path)
{
    return pattern_matches(pattern, strchr(pattern, '/') ? path : basename(path));
}

static bool any_matches(const char *const *patterns, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++) {
        if (program_matches(patterns[i], path))
            return true;
    }
    return false;
}

bool program_is_interpreter(const char *path)
{
    static const char *const interpreters[] = {"^python", "^perl", "^ruby", "^php"};
    return any_matches(interpreters, ARRAY_SIZE(interpreters), path);
}

bool program_is_chosen(const pattern_vec *names, const pattern_vec *skipped, const char *path,
                       bool is_root)
{
    if (any_matches(skipped->items, skipped->count, path))
        return false;
    if (names->count)
        return any_matches(names->items, names->count, path);
    return !any_matches(drivers, ARRAY_SIZE(drivers), path) &&
           (is_root || !any_matches(compilers, ARRAY_SIZE(compilers), path));
}
