#include "proc/pids.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/util.h"

#define LONGEST_SPELLED_RANGE 4096

struct error *pids_open(int *fd)
{
    /* The first needs CONFIG_CHECKPOINT_RESTORE; the second may be lxcfs's imitation. */
    *fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (*fd < 0)
        *fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? error_from_errno("cannot open /proc/loadavg, which tells of new threads")
                   : NULL;
}

pid_t pids_last(int fd)
{
    char text[128] = {0};
    if (pread(fd, text, sizeof(text) - 1, 0) < 0)
        return 0;
    return (pid_t)strtol(strrchr(text, ' ') ?: text, NULL, 10);
}

bool pid_range_has(struct pid_range range, pid_t id)
{
    return range.after <= range.last ? id > range.after && id <= range.last
                                     : id > range.after || id <= range.last;
}

bool pid_range_spell_out(struct pid_range range, tid_vec *ids)
{
    ids->count = 0;
    if (range.last < range.after || range.last - range.after > LONGEST_SPELLED_RANGE)
        return false;
    for (pid_t id = range.after + 1; id <= range.last; id++)
        vec_push(ids, id);
    return true;
}

bool pid_is_thread_of(pid_t pid, pid_t tid)
{
    return tgkill(pid, tid, 0) == 0 || errno != ESRCH;
}

bool pidfd_ends_within(int pidfd, int milliseconds)
{
    struct pollfd ended = {.fd = pidfd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&ended, 1, milliseconds)) > 0;
}
