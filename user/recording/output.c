#include "recording/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

static struct error *cannot_write(const char *path)
{
    const char *remedy = errno == ENOSPC || errno == EDQUOT ? "free some space, or choose"
                         : errno == ENOENT                  ? "create its directory, or choose"
                                                            : "choose";
    return error_new("cannot write %s: %s; %s another path with -o", path, strerror(errno), remedy);
}

static char *directory_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return xstrdup(dirname(copy));
}

static char *old_path(const char *path)
{
    return xasprintf("%s.old", path);
}

static struct error *check_replaceable(const char *path, bool *exists)
{
    struct stat status;
    *exists = lstat(path, &status) == 0;
    if (!*exists)
        return errno == ENOENT ? NULL : cannot_write(path);
    if (S_ISREG(status.st_mode))
        return NULL;
    const char *what = S_ISDIR(status.st_mode)   ? "a directory"
                       : S_ISLNK(status.st_mode) ? "a symbolic link"
                                                 : "not a regular file";
    return error_new("will not replace %s: it is %s; choose another path with -o", path, what);
}

struct error *output_check(const char *path, enum earlier_file earlier)
{
    if (strcmp(path, NULL_DEVICE) == 0)
        return NULL;
    if (!*path || ends_with(path, "/"))
        return error_new("cannot write '%s': it names no file; give -o a file name", path);

    bool exists;
    TRY(check_replaceable(path, &exists));
    if (exists && earlier == EARLIER_KEPT) {
        AUTO_FREE char *old = old_path(path);
        TRY(check_replaceable(old, &exists));
    }
    AUTO_FREE char *directory = directory_of(path);
    return faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) ? cannot_write(path) : NULL;
}

static bool create_temporary(struct output *output, mode_t mode)
{
    AUTO_FREE char *directory = directory_of(output->path);
    AUTO_FREE char *name = xasprintf("%s/.racewatch-XXXXXX", directory);
    output->fd = mkostemp(name, O_CLOEXEC);
    if (output->fd < 0)
        return false;
    output->temporary = xstrdup(name);
    return fchmod(output->fd, mode) == 0;
}

static bool open_null_device(struct output *output)
{
    output->fd = open(NULL_DEVICE, O_WRONLY | O_CLOEXEC);
    return output->fd >= 0;
}

struct error *output_open(const char *path, enum earlier_file earlier, mode_t mode,
                          struct output *output)
{
    TRY(output_check(path, earlier));
    *output = (struct output){.path = xstrdup(path), .earlier = earlier};
    if (strcmp(path, NULL_DEVICE) == 0 ? open_null_device(output) : create_temporary(output, mode))
        return NULL;
    struct error *error = cannot_write(path);
    output_close(output);
    return error;
}

struct error *output_write(struct output *output, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(output->fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return cannot_write(output->path);
        done += written;
    }
    return NULL;
}

struct error *output_publish(struct output *output)
{
    if (!output->temporary)
        return NULL;
    /* Some file systems report a full disk only now, and the earlier file must outlive that. */
    if (fsync(output->fd))
        return cannot_write(output->path);

    AUTO_FREE char *old = old_path(output->path);
    bool moved = false;
    if (output->earlier == EARLIER_KEPT) {
        moved = rename(output->path, old) == 0;
        if (!moved && errno != ENOENT)
            return cannot_write(old);
    }
    if (rename(output->temporary, output->path)) {
        struct error *error = cannot_write(output->path);
        if (moved)
            rename(old, output->path);
        return error;
    }
    free(output->temporary);
    output->temporary = NULL;
    return NULL;
}

void output_close(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    cleanup_close(&output->fd);
    free(output->temporary);
    free(output->path);
    *output = (struct output){.fd = -1};
}
