/*
 * The claim is a lock on a pidfd, which is the same file from every namespace and is on no disk.
 * Before Linux 6.9 all pidfds are one file, so each process has a byte of its own.
 */
#include "proc/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/pids.h"
#include "proc/procfs.h"

#define PATIENCE SECOND /* for one that is just taking its probes out */

/* Its own pid namespace and its pid there, which look the same from any other. */
static off_t byte_of(const struct process *process)
{
    struct stat namespace = {0};
    fstatat(process_directory(process), "ns/pid", &namespace, 0);
    AUTO_FREE char *status = procfs_read(process_directory(process), "status");
    char *rest = (char *)procfs_field(status, "NStgid:");
    long innermost = process_pid(process);
    while (*rest == '\t')
        innermost = strtol(rest + 1, &rest, 10);
    return (off_t)(uint32_t) namespace.st_ino * PIDS_MOST + innermost;
}

struct error *claim_process(const struct process *process, int *fd)
{
    pid_t pid = process_pid(process);
    *fd = (int)syscall(SYS_pidfd_open, pid, 0); /* a duplicate would keep the lock past `fd` */
    if (*fd < 0)
        return error_from_errno("cannot open a pidfd for process %d", pid);
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte_of(process), .l_len = 1};
    int64_t deadline_ns = clock_now() + PATIENCE;
    /* A kernel without file locks is no reason not to sample. */
    while (fcntl(*fd, F_OFD_SETLK, &lock) != 0 && errno == EAGAIN) {
        if (clock_now() > deadline_ns)
            return error_new("another racewatch is sampling process %d: wait for it, or stop it",
                             pid);
        clock_sleep(20 * MILLISECOND);
    }
    return NULL;
}
