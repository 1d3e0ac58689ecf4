#include "proc/process_list.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "proc/procfs.h"

#define DEEPEST_ANCESTRY 1024 /* reused pids could make a loop of it */

/* Fills in what `stat` has. False unless the process runs a program. */
static bool read_stat(int directory, const char *name, struct process_entry *entry)
{
    AUTO_FREE char *text = procfs_read(directory, name);
    const char *opening = text ? strchr(text, '(') : NULL;
    const char *closing = opening ? strrchr(opening, ')') : NULL;
    unsigned flags;
    if (!closing ||
        sscanf(closing,
               ") %*c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s "
               "%" SCNu64,
               &entry->parent, &flags, &entry->threads, &entry->start_ticks) != 4 ||
        (flags & (TASK_KERNEL_THREAD | TASK_EXITING)))
        return false;
    entry->name = xasprintf("%.*s", (int)(closing - opening - 1), opening + 1);
    return true;
}

static char *read_executable(int directory)
{
    static const char deleted[] = " (deleted)";
    AUTO_FREE char *root = procfs_link(directory, "root");
    AUTO_FREE char *path = procfs_link(directory, "exe");
    if (!root || !path)
        return NULL;
    if (ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    bool is_below_root = starts_with(path, root) && path[strlen(root)] == '/';
    return xstrdup(path + (is_below_root ? strlen(root) : 0));
}

/* From what the kernel has cached, so that a file server that hangs cannot hang the list. */
static struct statx identify_program(int directory, const char *name)
{
    struct statx file = {0};
    statx(directory, name, AT_STATX_DONT_SYNC, STATX_INO, &file);
    return file;
}

static bool runs_program(int directory, const struct statx *program)
{
    struct statx file = identify_program(directory, "exe");
    return file.stx_ino == program->stx_ino && file.stx_dev_major == program->stx_dev_major &&
           file.stx_dev_minor == program->stx_dev_minor;
}

void process_entry_free(struct process_entry *entry)
{
    free(entry->name);
    free(entry->executable);
    free(entry->cgroups);
    free(entry->cgroup);
    *entry = (struct process_entry){0};
}

/* All through one descriptor, so that all is of one process even if the pid is reused. */
static bool read_entry(int directory, struct process_entry *entry)
{
    if (!read_stat(directory, "stat", entry))
        return false;
    entry->executable = read_executable(directory);
    entry->cgroups = procfs_read(directory, "cgroup");
    if (!entry->executable || !entry->cgroups)
        return false;
    entry->cgroup = container_main_cgroup(entry->cgroups);
    entry->ids = container_ids_from_cgroups(entry->cgroups);
    return true;
}

bool process_entry_read(pid_t pid, struct process_entry *entry)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", pid);
    AUTO_CLOSE int directory = open(path, O_PATH | O_CLOEXEC);
    *entry = (struct process_entry){.pid = pid};
    if (directory >= 0 && read_entry(directory, entry))
        return true;
    process_entry_free(entry);
    return false;
}

static void list_ancestors(tid_vec *ancestors)
{
    struct task_stat stat;
    for (pid_t pid = getppid(); pid && ancestors->count < DEEPEST_ANCESTRY; pid = stat.parent) {
        vec_push(ancestors, pid);
        if (!procfs_thread_stat(pid, pid, &stat))
            return;
    }
}

static bool contains(const tid_vec *pids, pid_t pid)
{
    vec_for_each (each, pids) {
        if (*each == pid)
            return true;
    }
    return false;
}

struct error *process_list_take(process_vec *processes)
{
    process_list_free(processes);
    DIR *proc = opendir("/proc");
    if (!proc)
        return error_from_errno("cannot list the processes in /proc");

    struct statx own_program = identify_program(AT_FDCWD, "/proc/self/exe");
    tid_vec ancestors = {0};
    list_ancestors(&ancestors);
    for (const struct dirent *item; (item = readdir(proc));) {
        struct process_entry entry = {.pid = (pid_t)strtol(item->d_name, NULL, 10)};
        if (!isdigit((unsigned char)item->d_name[0]) || contains(&ancestors, entry.pid))
            continue;
        AUTO_CLOSE int directory = openat(dirfd(proc), item->d_name, O_PATH | O_CLOEXEC);
        if (directory >= 0 && read_entry(directory, &entry) &&
            !runs_program(directory, &own_program))
            vec_push(processes, entry);
        else
            process_entry_free(&entry);
    }
    vec_free(&ancestors);
    closedir(proc);
    return NULL;
}

void process_list_free(process_vec *processes)
{
    vec_for_each (entry, processes)
        process_entry_free(entry);
    vec_free(processes);
}

bool process_is_alive(pid_t pid, uint64_t start_ticks)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    struct process_entry entry = {0};
    bool alive = read_stat(AT_FDCWD, path, &entry) && entry.start_ticks == start_ticks;
    process_entry_free(&entry);
    return alive;
}

bool process_entry_in_cgroup(const struct process_entry *entry, const char *path)
{
    return container_is_in_cgroup(entry->cgroups, path);
}
