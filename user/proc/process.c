#include "proc/process.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proc/procfs.h"

struct process {
    pid_t pid;
    int pidfd;
    int directory;
    int status; /* kept open, since the tracer is polled */
    clockid_t cpu_clock;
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

    /* That the directory still works shows that the pidfd is for the same process. */
    process->status = openat(process->directory, "status", O_RDONLY | O_CLOEXEC);
    return process->status < 0 ? cannot_read(pid) : NULL;
}

static struct error *check_runs_a_program(const struct process *process)
{
    pid_t pid = process->pid;
    struct task_stat stat;
    if (!procfs_read_stat(process->directory, "stat", &stat))
        return no_such_process(pid);
    if (stat.flags & TASK_KERNEL_THREAD)
        return error_new("%d is a kernel thread: give the pid of a user process", pid);
    if (!(stat.flags & TASK_EXITING))
        return NULL;
    if (stat.threads > 1)
        return error_new("the main thread of process %d has ended, so probes would never fire: "
                         "make that thread wait for the others",
                         pid);
    return error_new("process %d has ended and is a zombie: give the pid of a running process",
                     pid);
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

static struct error *check_is_untraced(const struct process *process, bool may_be_ours)
{
    pid_t tracer = may_be_ours ? process_foreign_tracer(process) : read_tracer(process);
    if (tracer)
        return error_new("process %d is traced by pid %d, and a debugger would make our probes "
                         "permanent: detach it first",
                         process->pid, tracer);
    return NULL;
}

static struct error *hold_and_check(struct process *process, bool may_be_ours)
{
    if (process->pid == getpid())
        return error_new("process %d is racewatch itself: give the pid of the program to sample",
                         process->pid);
    TRY(take_hold(process));
    TRY(check_runs_a_program(process));
    TRY(check_is_readable_x86_64(process));
    return check_is_untraced(process, may_be_ours);
}

struct error *process_open(pid_t pid, bool may_be_ours, struct process **opened)
{
    struct process *process = xcalloc(1, sizeof(*process));
    *process = (struct process){.pid = pid, .pidfd = -1, .directory = -1, .status = -1};
    struct error *error = hold_and_check(process, may_be_ours);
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
    cleanup_close(&process->status);
    cleanup_close(&process->directory);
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
    return poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, 0) > 0;
}

const char *process_executable(const struct process *process)
{
    AUTO_FREE char *root = procfs_link(process->directory, "root");
    AUTO_FREE char *path = procfs_link(process->directory, "exe");
    return path ? procfs_own_path(path, root) : NULL;
}

/* False if the list may be short: the kernel stops listing when the thread that it is at ends. */
static bool list_threads(const struct process *process, tid_vec *tids)
{
    tids->count = 0;
    int fd = openat(process->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *tasks = fd < 0 ? NULL : fdopendir(fd);
    if (!tasks) {
        cleanup_close(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(tasks));)
        if (entry->d_name[0] != '.')
            vec_push(tids, (pid_t)strtol(entry->d_name, NULL, 10));

    struct stat directory; /* has a link for each thread, and the usual two */
    bool complete = fstat(fd, &directory) == 0 && directory.st_nlink <= tids->count + 2;
    closedir(tasks);
    return complete;
}

void process_threads(const struct process *process, tid_vec *tids)
{
    for (int tries = 0; tries < 3; tries++)
        if (list_threads(process, tids))
            break;
    if (process_has_ended(process))
        tids->count = 0;
}

bool process_has_shadow_stack(const struct process *process)
{
    AUTO_FREE char *status = procfs_read(process->directory, "status");
    const char *features = procfs_field(status, "x86_Thread_features:");
    return memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk")) != NULL;
}

pid_t process_foreign_tracer(const struct process *process)
{
    pid_t tracer = read_tracer(process);
    while (tracer && tgkill(getpid(), tracer, 0) != 0) {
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

bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    struct iovec ours = {buffer, size}, theirs = {(void *)address, size};
    /* The call goes by pid, which was this process's if it is still there afterwards. */
    return process_vm_readv(process->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size &&
           !process_has_ended(process);
}

bool process_child_copies_code(const struct process *process, pid_t child)
{
    if (child == 0)
        return true;
    struct task_stat stat;
    if (!procfs_thread_stat(child, child, &stat) || !(stat.flags & TASK_FORKED_WITHOUT_EXEC))
        return false;
    if ((stat.flags & TASK_EXITING) && stat.threads <= 1)
        return false;
    /* The child of a vfork() has no copy: it borrows its parent's memory. */
    return syscall(SYS_kcmp, process->pid, child, KCMP_VM, 0, 0) != 0;
}
