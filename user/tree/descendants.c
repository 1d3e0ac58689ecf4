#include "tree/descendants.h"

#include <fcntl.h>
#include <unistd.h>

#include "proc/procfs.h"

#define DEEPEST_TREE 1024 /* reused pids could make a loop of it */

struct error *descendants_open(struct descendants *descendants, pid_t root)
{
    int fd;
    TRY(pids_open(&fd));
    pid_t last_id = pids_last(fd);
    *descendants = (struct descendants){.root = root, .last_id = fd, .recent = {last_id, last_id}};
    return NULL;
}

void descendants_close(struct descendants *descendants)
{
    if (descendants->root)
        close(descendants->last_id);
}

/* 0 unless it is a thread other than a main one. */
static pid_t process_of(pid_t tid)
{
    if (pid_is_thread_of(tid, tid) || getpgid(tid) < 0)
        return 0;
    AUTO_FREE char *path = xasprintf("/proc/%d/status", tid);
    AUTO_FREE char *status = procfs_read(AT_FDCWD, path);
    return (pid_t)procfs_number(status, "Tgid:");
}

/* racewatch may itself be in the tree, and its own processes are none of it. */
static bool has_threads_in_tree(pid_t root, pid_t pid)
{
    struct task_stat stat;
    if (!procfs_thread_stat(pid, pid, &stat) || stat.threads < 2)
        return false;
    for (int depth = 0; pid != root && depth < DEEPEST_TREE; depth++) {
        pid = stat.parent;
        if (!pid || pid == getpid() || !procfs_thread_stat(pid, pid, &stat))
            return false;
    }
    return pid == root;
}

static int compare_ids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

/* Each id is asked about twice, since a thread has its id for a moment before it can be found. */
void descendants_look(struct descendants *descendants, tid_vec *found)
{
    struct pid_range fresh = {descendants->recent.last, pids_last(descendants->last_id)};
    struct pid_range asked = {descendants->recent.after, fresh.last};
    if (descendants->has_looked && pid_range_spell_out(asked, found)) {
        vec_for_each (id, found)
            *id = process_of(*id);
    } else {
        procfs_list_ids(AT_FDCWD, "/proc", found);
    }
    descendants->recent = fresh;
    descendants->has_looked = true;

    vec_sort(found, compare_ids);
    size_t kept = 0;
    pid_t previous = 0;
    vec_for_each (pid, found) {
        if (*pid != previous && has_threads_in_tree(descendants->root, *pid))
            found->items[kept++] = *pid;
        previous = *pid;
    }
    found->count = kept;
}
