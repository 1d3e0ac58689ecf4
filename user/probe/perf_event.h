/* Opening a perf event on one thread. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Runs `program`, unless it is -1, at each sample. Returns the descriptor, or -1 with errno set. */
static inline int perf_event_open_on(struct perf_event_attr *attributes, pid_t tid, int program)
{
    int fd = (int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 && program >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}
