#include "proc/offspring.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/procfs.h"

#define TIME_TO_EXEC (50 * MILLISECOND)

void offspring_init(struct offspring *offspring, const struct process *process, pid_t last_id)
{
    *offspring = (struct offspring){.process = process, .waiting = {last_id, last_id}};
}

/* Only a fork has its code and its stack at the very same random addresses. */
static bool is_laid_out_alike(const struct task_stat *a, const struct task_stat *b)
{
    return a->code_start && a->code_start == b->code_start && a->stack_start == b->stack_start;
}

static bool copies_code(const struct process *process, pid_t candidate)
{
    pid_t pid = process_pid(process), tid = process_living_thread(process);
    struct task_stat copy, original, parent;
    if (candidate == pid || !pid_is_thread_of(candidate, candidate) ||
        !procfs_thread_stat(candidate, candidate, &copy) ||
        !(copy.flags & TASK_FORKED_WITHOUT_EXEC) || !procfs_thread_stat(pid, tid, &original) ||
        !is_laid_out_alike(&copy, &original))
        return false;
    /* The child of another relative: a sibling, or one whose parent is reported in its own right.
     */
    if (copy.parent != pid && procfs_thread_stat(copy.parent, copy.parent, &parent) &&
        is_laid_out_alike(&parent, &original))
        return false;
    /* The child of a vfork() has no copy: it borrows its parent's memory. */
    return syscall(SYS_kcmp, tid, candidate, KCMP_VM, 0, 0) != 0;
}

void offspring_update(struct offspring *offspring, pid_t last_id, change_vec *changes)
{
    int64_t now_ns = clock_now();
    if (now_ns < offspring->due_ns)
        return;
    tid_vec ids = {0};
    if (!pid_range_spell_out(offspring->waiting, &ids))
        procfs_list_ids(AT_FDCWD, "/proc", &ids);
    vec_for_each (id, &ids) {
        if (pid_range_has(offspring->waiting, *id) && copies_code(offspring->process, *id))
            vec_push(changes, (struct change){CHANGE_FORKED, *id});
    }
    vec_free(&ids);
    offspring->waiting = (struct pid_range){offspring->waiting.last, last_id};
    offspring->due_ns = now_ns + TIME_TO_EXEC;
}
