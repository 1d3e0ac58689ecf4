#include "proc/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/util.h"

char *procfs_read(int directory, const char *name)
{
    AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;

    size_t length = 0, capacity = 4096;
    char *text = xreallocarray(NULL, capacity, 1);
    ssize_t got;
    while ((got = read(fd, text + length, capacity - length - 1)) > 0) {
        length += got;
        if (length > capacity / 2)
            text = xreallocarray(text, capacity *= 2, 1);
    }
    if (got < 0) {
        free(text);
        return NULL;
    }
    text[length] = '\0';
    return text;
}

bool procfs_read_stat(int directory, const char *name, struct task_stat *stat)
{
    AUTO_FREE char *text = procfs_read(directory, name);
    /* The command's name may hold anything, brackets too. */
    const char *fields = text ? strrchr(text, ')') : NULL;
    return fields && sscanf(fields,
                            ") %c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d"
                            " %*s %*s %*s %*s %*s %" SCNu64 " %*s %" SCNu64,
                            &stat->state, &stat->parent, &stat->flags, &stat->threads,
                            &stat->code_start, &stat->stack_start) == 6;
}

bool procfs_thread_stat(pid_t pid, pid_t tid, struct task_stat *stat)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", pid, tid);
    return procfs_read_stat(AT_FDCWD, path, stat);
}

bool procfs_list_ids(int directory, const char *name, tid_vec *ids)
{
    ids->count = 0;
    int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        cleanup_close(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            vec_push(ids, id);
    }
    struct stat links; /* a folder of threads has one for each, and the usual two */
    bool complete = fstat(fd, &links) == 0 && links.st_nlink <= ids->count + 2;
    closedir(folder);
    return complete;
}

const char *procfs_field(const char *text, const char *key)
{
    while (text && !starts_with(text, key)) {
        text = strchr(text, '\n');
        if (text)
            text++;
    }
    return text ? text + strlen(key) : "";
}

uint64_t procfs_number(const char *text, const char *key)
{
    return strtoull(procfs_field(text, key), NULL, 10);
}

char *procfs_link(int directory, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(directory, name, target, sizeof(target));
    return length < 0 ? NULL : xasprintf("%.*s", (int)length, target);
}

const char *procfs_own_path(char *path, const char *root)
{
    static const char deleted[] = " (deleted)";
    if (ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    if (root && starts_with(path, root) && path[strlen(root)] == '/')
        path += strlen(root);
    return intern(path);
}

int procfs_open_in_root(int root, const char *path)
{
    /* O_PATH, because merely opening a device or a FIFO can act or block. */
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    AUTO_CLOSE int handle = -1;
    /* A rename anywhere in the system makes the kernel doubt a "..", and ask for another try. */
    for (int tries = 0; tries < 8; tries++) {
        handle = syscall(SYS_openat2, root, path, &how, sizeof(how));
        if (handle >= 0 || errno != EAGAIN)
            break;
    }
    return handle < 0 ? -1 : procfs_reopen_regular(handle);
}

int procfs_reopen_regular(int handle)
{
    struct stat file;
    struct statfs system;
    if (fstat(handle, &file) != 0 || fstatfs(handle, &system) != 0)
        return -1;
    /* Files of /proc pass for regular, and those under /proc/self would be our own. */
    if (!S_ISREG(file.st_mode) || system.f_type == PROC_SUPER_MAGIC) {
        errno = EINVAL;
        return -1;
    }
    /* O_NONBLOCK, or the owner of a lease on the file could keep us waiting. */
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
