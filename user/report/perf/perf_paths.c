#include "report/perf/perf_paths.h"

#include <ctype.h>
#include <limits.h>

#include "base/intern.h"
#include "base/util.h"
#include "report/numbering.h"

/* Leaves room under PATH_MAX for the folder's own path. */
#define MAX_KEPT_PATH 1024

struct claims {
    struct numbering files, folders;
};

/* perf hands paths to other programs, and some versions do so through a shell. */
static bool is_plain(char c)
{
    return isascii(c) && (isalnum(c) || strchr("._+-@", c));
}

static bool is_plain_name(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!is_plain(name[i]))
            return false;
    return length <= NAME_MAX && strspn(name, ".") < length;
}

static bool can_keep(const char *path)
{
    /* The first covers our own folder. To perf the rest mean caches, or memory with no file. */
    static const char *const reserved[] = {
        "/.", "/usr/lib/debug/", "/tmp/perf-", "/dev/zero", "/anon_hugepage", "/SYSV",
    };
    for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
        if (starts_with(path, reserved[i]))
            return false;
    if (*path != '/' || strlen(path) > MAX_KEPT_PATH)
        return false;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (!is_plain_name(slash + 1, strcspn(slash + 1, "/")))
            return false;
    return true;
}

static struct key prefix_key(const char *path, const char *end)
{
    AUTO_FREE char *prefix = xasprintf("%.*s", (int)(end - path), path);
    return KEY((uintptr_t)intern(prefix));
}

/* Fails for a second build at one path, and where one host had a file and another a folder. */
static bool claim(struct claims *claims, const char *path)
{
    size_t number;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        struct key folder = prefix_key(path, slash);
        if (numbering_has(&claims->files, folder))
            return false;
        numbering_add(&claims->folders, folder, &number);
    }
    struct key file = prefix_key(path, strchr(path, '\0'));
    return !numbering_has(&claims->folders, file) && numbering_add(&claims->files, file, &number);
}

/* perf shows only the last part of a path, so that stays as like it as it can. */
static char *substitute_path(size_t number, const char *path)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof(name), "%s", basename(path));
    for (char *c = name; *c; c++)
        if (!is_plain(*c))
            *c = '_';
    return xasprintf("/" PERF_OWN_FOLDER "/%zu/%s", number,
                     is_plain_name(name, strlen(name)) ? name : "module");
}

void perf_choose_paths(perf_module_vec *modules)
{
    struct claims claims = {0};
    vec_for_each (module, modules) {
        const char *path = module->binary->path;
        if (!path || module->binary->places.count == 0)
            continue;
        module->path = can_keep(path) && claim(&claims, path)
                           ? xstrdup(path)
                           : substitute_path(module - modules->items, path);
    }
    numbering_free(&claims.files);
    numbering_free(&claims.folders);
}
