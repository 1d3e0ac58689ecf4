#include "proc/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proc/pids.h"
#include "proc/procfs.h"

struct process {
    pid_t pid, holder;
    int pidfd;
    int group; /* /proc/PID */
    clockid_t cpu_clock;

    /* A thread that has ended has no memory and no files in /proc, even if it is the main one. */
    _Atomic pid_t living;
    int directory;
    int status; /* kept open, since the tracer is polled */
    struct process_owner *owner;
};

static struct error *no_such_process(pid_t pid)
{
    return error_new("no process has pid %d: look it up with ps or pgrep", pid);
}

static struct error *cannot_read(pid_t pid)
{
    if (errno == ENOENT || errno == ESRCH)
        return no_such_process(pid);
    if (errno == EACCES || errno == EPERM)
        return error_new("no permission to read process %d: run racewatch as root", pid);
    return error_from_errno("cannot read /proc/%d", pid);
}

static struct error *take_hold(struct process *process)
{
    pid_t pid = process->pid;
    AUTO_FREE char *path = xasprintf("/proc/%d", pid);
    process->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *status =
        process->directory < 0 ? NULL : procfs_read(process->directory, "status");
    if (!status)
        return cannot_read(pid);

    pid_t group = procfs_number(status, "Tgid:");
    if (group != pid)
        return error_new("%d is a thread of process %d: use -p %d", pid, group, group);

    process->pidfd = syscall(SYS_pidfd_open, pid, 0);
    if (process->pidfd < 0)
        return errno == ESRCH ? no_such_process(pid)
                              : error_from_errno("cannot open a pidfd for process %d", pid);
    if (clock_getcpuclockid(pid, &process->cpu_clock) != 0)
        return no_such_process(pid);

    process->group = fcntl(process->directory, F_DUPFD_CLOEXEC, 0);
    /* That the directory still works shows that the pidfd is for the same process. */
    process->status = openat(process->directory, "status", O_RDONLY | O_CLOEXEC);
    return process->status < 0 ? cannot_read(pid) : NULL;
}

static struct error *check_runs_a_program(struct process *process)
{
    pid_t pid = process->pid;
    struct task_stat stat;
    if (!procfs_read_stat(process->directory, "stat", &stat))
        return no_such_process(pid);
    if (stat.flags & TASK_KERNEL_THREAD)
        return error_new("%d is a kernel thread: give the pid of a user process", pid);
    if (stat.threads > PROCESS_MOST_THREADS)
        return process_too_many_threads(process, stat.threads);
    if ((stat.flags & TASK_EXITING) && !process_turn_to_living_thread(process))
        return error_new("process %d has ended and is a zombie: give the pid of a running process",
                         pid);
    return NULL;
}

static struct error *check_is_readable_x86_64(const struct process *process)
{
    /* Opening `mem` takes the same right as reading memory or parking a thread. */
    AUTO_CLOSE int memory = openat(process->directory, "mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return cannot_read(process->pid);
    AUTO_CLOSE int program = openat(process->directory, "exe", O_RDONLY | O_CLOEXEC);
    unsigned char ident[EI_NIDENT] = {0};
    if (program < 0 || read(program, ident, sizeof(ident)) < 0)
        return cannot_read(process->pid);
    if (ident[EI_CLASS] != ELFCLASS64)
        return error_new("process %d is a 32-bit program: build it for x86-64", process->pid);
    return NULL;
}

static pid_t read_tracer(const struct process *process)
{
    char start[512] = {0}; /* the field comes before any of unbounded length */
    if (pread(process->status, start, sizeof(start) - 1, 0) < 0)
        return 0;
    return procfs_number(start, "TracerPid:");
}

static struct error *check_is_untraced(const struct process *process)
{
    pid_t tracer = process->holder ? process_foreign_tracer(process) : read_tracer(process);
    if (tracer)
        return error_new("process %d is traced by pid %d, and a debugger would make our probes "
                         "permanent: detach it first",
                         process->pid, tracer);
    return NULL;
}

static struct error *hold_and_check(struct process *process)
{
    if (process->pid == getpid())
        return error_new("process %d is racewatch itself: give the pid of the program to sample",
                         process->pid);
    TRY(take_hold(process));
    TRY(check_runs_a_program(process));
    TRY(check_is_readable_x86_64(process));
    return check_is_untraced(process);
}

struct error *process_open(pid_t pid, pid_t holder, struct process **opened)
{
    struct process *process = xcalloc(1, sizeof(*process));
    *process = (struct process){.pid = pid,
                                .holder = holder,
                                .pidfd = -1,
                                .group = -1,
                                .living = pid,
                                .directory = -1,
                                .status = -1};
    process->owner = xcalloc(1, sizeof(*process->owner));
    process->owner->root = -1;
    struct error *error = hold_and_check(process);
    if (error)
        process_close(process);
    else
        *opened = process;
    return error;
}

void process_close(struct process *process)
{
    if (!process)
        return;
    cleanup_close(&process->owner->root);
    free(process->owner->status);
    free(process->owner);
    cleanup_close(&process->status);
    cleanup_close(&process->directory);
    cleanup_close(&process->group);
    cleanup_close(&process->pidfd);
    free(process);
}

pid_t process_pid(const struct process *process)
{
    return process->pid;
}

int process_exit_fd(const struct process *process)
{
    return process->pidfd;
}

int process_directory(const struct process *process)
{
    return process->directory;
}

bool process_has_ended(const struct process *process)
{
    return pidfd_ends_within(process->pidfd, 0);
}

const char *process_executable(const struct process *process)
{
    AUTO_FREE char *root = procfs_link(process->directory, "root");
    AUTO_FREE char *path = procfs_link(process->directory, "exe");
    return path ? procfs_own_path(path, root) : NULL;
}

void process_threads(const struct process *process, tid_vec *tids)
{
    for (int tries = 0; tries < 3; tries++)
        if (procfs_list_ids(process->group, "task", tids))
            break;
    if (process_has_ended(process))
        tids->count = 0;
}

struct error *process_too_many_threads(const struct process *process, int count)
{
    return error_new("process %d has %d threads, and racewatch samples at most %d", process->pid,
                     count, PROCESS_MOST_THREADS);
}

pid_t process_living_thread(const struct process *process)
{
    return process->living;
}

bool process_has_lost_main_thread(const struct process *process)
{
    return process->living != process->pid;
}

/* The descriptors keep their numbers, as other threads may be using them. */
static bool turn_to(struct process *process, pid_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", tid); /* has more than /proc/PID/task/TID */
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int status = openat(directory, "status", O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = procfs_read(directory, "status");
    if ((pid_t)procfs_number(text, "Tgid:") != process->pid || !*procfs_field(text, "VmExe:") ||
        process_has_ended(process) || dup3(status, process->status, O_CLOEXEC) < 0 ||
        dup3(directory, process->directory, O_CLOEXEC) < 0)
        return false;
    process->living = tid;
    return true;
}

bool process_turn_to_living_thread(struct process *process)
{
    tid_vec oldest_first = {0};
    process_threads(process, &oldest_first);
    bool found = false;
    for (size_t i = 0; i < oldest_first.count && !found; i++)
        found = turn_to(process, oldest_first.items[i]);
    vec_free(&oldest_first);
    return found;
}

/* In this order: if it still has a root, then it was alive when its status was read. */
bool process_note_owner(const struct process *process)
{
    struct process_owner now = {.status = procfs_read(process->directory, "status")};
    now.root = openat(process->directory, "root", O_PATH | O_CLOEXEC);
    struct process_owner unwanted = now;
    bool is_alive = now.status && now.root >= 0;
    if (is_alive) {
        unwanted = *process->owner;
        *process->owner = now;
    }
    free(unwanted.status);
    cleanup_close(&unwanted.root);
    return is_alive;
}

const struct process_owner *process_owner(const struct process *process)
{
    return process->owner;
}

bool process_preloads(const struct process *process)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/environ", process_pid(process));
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *variable = NULL;
    for (size_t size = 0; file && getdelim(&variable, &size, '\0', file) > 0;) {
        if (starts_with(variable, "LD_PRELOAD="))
            return true;
    }
    return false;
}

bool process_has_children(const struct process *process)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", process->pid, process->pid);
    AUTO_FREE char *ids = procfs_read(AT_FDCWD, path);
    return ids && *ids;
}

bool process_has_shadow_stack(const struct process *process)
{
    AUTO_FREE char *status = procfs_read(process->directory, "status");
    const char *features = procfs_field(status, "x86_Thread_features:");
    return memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk")) != NULL;
}

/* In a tree, our parent holds the command at its entry point. */
static bool is_ours(const struct process *process, pid_t tracer)
{
    return tgkill(getpid(), tracer, 0) == 0 ||
           (process->holder && (tgkill(process->holder, tracer, 0) == 0 || tracer == getppid()));
}

pid_t process_foreign_tracer(const struct process *process)
{
    pid_t tracer = read_tracer(process);
    while (tracer && !is_ours(process, tracer)) {
        /* It may be a thread of ours that has just gone, but then it traces no longer. */
        pid_t still = read_tracer(process);
        if (still == tracer)
            return tracer;
        tracer = still;
    }
    return 0;
}

int64_t process_cpu_ns(const struct process *process)
{
    return clock_read(process->cpu_clock);
}

/* The line ends with the stack pointer and the program counter, or is one word. */
uint64_t process_stack_pointer(const struct process *process, pid_t tid)
{
    AUTO_FREE char *name = xasprintf("task/%d/syscall", tid);
    AUTO_FREE char *line = procfs_read(process_directory(process), name);
    const char *ip = line ? strrchr(line, ' ') : NULL;
    const char *sp = ip ? memrchr(line, ' ', ip - line) : NULL;
    return sp ? strtoull(sp, NULL, 16) : 0;
}

bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    struct iovec ours = {buffer, size}, theirs = {(void *)address, size};
    pid_t tid = process->living;
    /* The call goes by id, which was this process's if it is still there afterwards. */
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size &&
           (tid == process->pid || pid_is_thread_of(process->pid, tid)) &&
           !process_has_ended(process);
}
