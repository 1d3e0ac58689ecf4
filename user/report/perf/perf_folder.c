#include "report/perf/perf_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "report/perf/perf_elf.h"

#define NEW "new"
#define EARLIER "earlier"
#define MAX_OPEN_FOLDERS 16

static struct error *cannot_write(const char *path)
{
    return error_from_errno("cannot write the symbol folder %s", path);
}

static bool is_own_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static struct error *check_replaceable(const char *path, bool *exists)
{
    struct stat status;
    *exists = lstat(path, &status) == 0;
    if (!*exists)
        return errno == ENOENT ? NULL : cannot_write(path);
    AUTO_FREE char *mark = xasprintf("%s/" PERF_OWN_FOLDER, path);
    if (is_own_folder(path) && is_own_folder(mark))
        return NULL;
    return error_new("will not replace %s: it is not a symbol folder that racewatch wrote for this "
                     "user; remove it, or choose another path with -o",
                     path);
}

/* Makes each folder that a slash follows. */
static bool make_folders(int stage, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder = xasprintf("%.*s", (int)(slash - path), path);
        if (mkdirat(stage, folder, ACCESSPERMS) && errno != EEXIST)
            return false;
    }
    return true;
}

static bool write_module(int stage, const struct profile *profile, const struct perf_module *module)
{
    AUTO_FREE char *path = xasprintf(NEW "%s", module->path);
    if (!make_folders(stage, path))
        return false;
    AUTO_CLOSE int fd = openat(stage, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    return fd >= 0 && perf_elf_write(fd, profile, module) && fsync(fd) == 0;
}

static bool fill(int stage, const struct profile *profile, const perf_module_vec *modules)
{
    vec_for_each (module, modules)
        if (module->path && !write_module(stage, profile, module))
            return false;
    return make_folders(stage, NEW "/" PERF_OWN_FOLDER "/");
}

static struct error *publish(int stage, const char *path)
{
    bool exists;
    TRY(check_replaceable(path, &exists));
    if (exists && renameat(AT_FDCWD, path, stage, EARLIER))
        return cannot_write(path);
    if (renameat(stage, NEW, AT_FDCWD, path) == 0)
        return NULL;
    struct error *error = cannot_write(path);
    if (exists)
        renameat(stage, EARLIER, AT_FDCWD, path);
    return error;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

struct error *perf_folder_write(const char *path, const struct profile *profile,
                                const perf_module_vec *modules)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_FREE char *stage_path = xasprintf("%s/.racewatch-XXXXXX", dirname(copy));
    if (!mkdtemp(stage_path))
        return cannot_write(path);
    AUTO_CLOSE int stage = open(stage_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct error *error =
        stage >= 0 && fill(stage, profile, modules) ? publish(stage, path) : cannot_write(path);
    nftw(stage_path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return error;
}
