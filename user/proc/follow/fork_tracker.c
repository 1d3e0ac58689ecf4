#include "proc/follow/fork_tracker.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proc/procfs.h"

struct error *fork_tracker_open(struct fork_tracker *tracker, const struct process *process)
{
    int fd;
    TRY(pids_open(&fd));
    pid_t last_id = pids_last(fd);
    *tracker =
        (struct fork_tracker){.process = process, .last_id = fd, .recent = {last_id, last_id}};
    return NULL;
}

void fork_tracker_close(struct fork_tracker *tracker)
{
    if (tracker->process)
        close(tracker->last_id);
    vec_free(&tracker->found);
}

static bool has_id(const tid_vec *ids, pid_t wanted)
{
    vec_for_each (id, ids) {
        if (*id == wanted)
            return true;
    }
    return false;
}

/* Only a fork has its code and its stack at the very same random addresses. */
static bool is_laid_out_alike(const struct task_stat *a, const struct task_stat *b)
{
    return a->code_start && a->code_start == b->code_start && a->stack_start == b->stack_start;
}

static bool is_fork(const struct fork_tracker *tracker, pid_t candidate, struct task_stat *copy)
{
    pid_t pid = process_pid(tracker->process), tid = process_living_thread(tracker->process);
    struct task_stat original, parent;
    if (candidate == pid || !pid_is_thread_of(candidate, candidate) ||
        !procfs_thread_stat(candidate, candidate, copy) ||
        !(copy->flags & TASK_FORKED_WITHOUT_EXEC) || !procfs_thread_stat(pid, tid, &original) ||
        !is_laid_out_alike(copy, &original))
        return false;
    /* The child of any other relative is a sibling, or a copy of an older fork. */
    return copy->parent == pid || has_id(&tracker->found, copy->parent) ||
           !procfs_thread_stat(copy->parent, copy->parent, &parent) ||
           !is_laid_out_alike(&parent, &original);
}

/* As the child of a vfork() does, which nearly always execs at once. */
static bool borrows_memory(const struct fork_tracker *tracker, pid_t child)
{
    return syscall(SYS_kcmp, process_living_thread(tracker->process), child, KCMP_VM, 0, 0) == 0;
}

/* Each id is asked about twice, since a process has its id for a moment before it can be found. */
void fork_tracker_look(struct fork_tracker *tracker)
{
    struct pid_range fresh = {tracker->recent.last, pids_last(tracker->last_id)};
    struct pid_range asked = {tracker->recent.after, fresh.last};
    tid_vec ids = {0}, found_before = tracker->found;
    if (!pid_range_spell_out(asked, &ids))
        procfs_list_ids(AT_FDCWD, "/proc", &ids);

    tracker->found = (tid_vec){0};
    tracker->running = 0;
    vec_for_each (id, &ids) {
        struct task_stat stat;
        if (!pid_range_has(asked, *id) || has_id(&found_before, *id) ||
            !is_fork(tracker, *id, &stat))
            continue;
        bool runs = stat.state == 'R';
        if (borrows_memory(tracker, *id) && (!runs || pid_range_has(fresh, *id)))
            continue;
        vec_push(&tracker->found, *id);
        tracker->running += runs;
    }
    tracker->recent = fresh;
    vec_free(&found_before);
    vec_free(&ids);
}
