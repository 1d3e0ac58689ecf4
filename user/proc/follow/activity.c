#include "proc/follow/activity.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "proc/procfs.h"

int activity_open(const struct process *process, pid_t tid)
{
    char name[32];
    snprintf(name, sizeof(name), "task/%d/schedstat", tid);
    return openat(process_directory(process), name, O_RDONLY | O_CLOEXEC);
}

/* Three numbers: the time spent running, the time spent waiting to, and the number of runs. */
bool activity_read(int fd, struct activity *activity)
{
    char text[80] = "", *rest;
    if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
        return false;
    activity->run_ns = strtoll(text, &rest, 10);
    strtoll(rest, &rest, 10);
    activity->switches = strtoull(rest, NULL, 10);
    return true;
}
