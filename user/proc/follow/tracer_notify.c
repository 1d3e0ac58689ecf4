#include "proc/follow/tracer_notify.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

int tracer_notify_open(const struct process *process)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", process_pid(process));
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(fd, path, IN_OPEN);
    return fd;
}

void tracer_notify_forget(int fd)
{
    for (char events[4096]; read(fd, events, sizeof(events)) > 0;)
        continue;
}
