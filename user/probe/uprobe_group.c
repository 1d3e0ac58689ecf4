#include "probe/uprobe_group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "probe/tracepoint.h"
#include "site_key.h"

#define GROUP_PREFIX "racewatch_"
#define EVENT_NAME GROUP_PREFIX "%u/batch_%u"
#define MOST_GROUPS 4096
#define JANITOR_PATIENCE (60 * SECOND)
#define JANITOR_REST (50 * MILLISECOND)

struct uprobe_group {
    int tracefs, commands;
    unsigned number;
    pid_t janitor;
};

/* Never with O_TRUNC, which would remove every tool's events. */
static int open_commands(int tracefs)
{
    return openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
}

bool uprobe_group_supported(void)
{
    AUTO_CLOSE int tracefs = tracefs_open_writable();
    AUTO_CLOSE int commands = open_commands(tracefs);
    return commands >= 0;
}

/*
 * Group N belongs to whoever locks byte N of the file of commands. Unlike a pid, that means the
 * same in every container, and it ends with its owner.
 */
static bool set_lock(int commands, unsigned number, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
    return fcntl(commands, F_OFD_SETLK, &lock) == 0;
}

/* False while it is in use. */
static bool remove_event(int commands, unsigned number, unsigned event)
{
    char command[64];
    int length = snprintf(command, sizeof(command), "-:" EVENT_NAME "\n", number, event);
    return write(commands, command, length) >= 0 || errno != EBUSY;
}

static bool remove_events(int commands, unsigned number)
{
    bool all = true;
    for (unsigned event = 0; event < RW_EVENT_BATCHES; event++)
        all &= remove_event(commands, number, event);
    return all;
}

static void remove_abandoned_groups(const struct uprobe_group *group)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/events", group->tracefs);
    DIR *events = opendir(path);
    if (!events)
        return;
    for (const struct dirent *entry; (entry = readdir(events));) {
        if (!starts_with(entry->d_name, GROUP_PREFIX))
            continue;
        unsigned number = strtoul(entry->d_name + strlen(GROUP_PREFIX), NULL, 10);
        if (set_lock(group->commands, number, F_WRLCK)) {
            remove_events(group->commands, number);
            set_lock(group->commands, number, F_UNLCK);
        }
    }
    closedir(events);
}

/* An abandoned group is passed over while its events are still closing. */
static bool claim_number(struct uprobe_group *group)
{
    for (; group->number < MOST_GROUPS; group->number++) {
        if (set_lock(group->commands, group->number, F_WRLCK) &&
            remove_events(group->commands, group->number))
            return true;
    }
    return false;
}

static void close_all_but(unsigned one, unsigned other)
{
    unsigned low = MIN(one, other), high = MAX(one, other);
    if (low)
        close_range(0, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, ~0U, 0);
}

/* It shares the lock, so the group is not abandoned until it has finished. */
static _Noreturn void run_janitor(const struct uprobe_group *group, int racewatch)
{
    prctl(PR_SET_NAME, "rw-janitor");
    setsid();
    close_all_but(group->commands, racewatch);
    struct pollfd ended = {.fd = racewatch, .events = POLLIN};
    while (poll(&ended, 1, -1) <= 0)
        continue;
    int64_t deadline_ns = clock_now() + JANITOR_PATIENCE;
    while (!remove_events(group->commands, group->number) && clock_now() < deadline_ns)
        clock_sleep(JANITOR_REST);
    _exit(0);
}

static pid_t start_janitor(const struct uprobe_group *group)
{
    AUTO_CLOSE int racewatch = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (racewatch < 0)
        return -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* As fork(), but with no SIGCHLD to be taken for the command's. */
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (pid == 0)
        run_janitor(group, racewatch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static struct error *set_up(struct uprobe_group *group)
{
    group->tracefs = tracefs_open_writable();
    group->commands = open_commands(group->tracefs);
    if (group->commands < 0)
        return error_from_errno("cannot open uprobe_events in tracefs");
    remove_abandoned_groups(group);
    if (!claim_number(group))
        return error_from_errno("cannot claim a group of events in tracefs");
    group->janitor = start_janitor(group);
    return group->janitor < 0 ? error_from_errno("cannot start the janitor process") : NULL;
}

struct error *uprobe_group_create(struct uprobe_group **created)
{
    struct uprobe_group *group = xcalloc(1, sizeof(*group));
    struct error *error = set_up(group);
    if (error)
        uprobe_group_destroy(group);
    else
        *created = group;
    return error;
}

void uprobe_group_destroy(struct uprobe_group *group)
{
    if (!group)
        return;
    if (group->janitor > 0) {
        kill(group->janitor, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(group->janitor, NULL, __WALL));
    }
    cleanup_close(&group->commands);
    cleanup_close(&group->tracefs);
    free(group);
}

int uprobe_group_define(const struct uprobe_group *group, unsigned event,
                        const struct uprobe_link_request *request)
{
    AUTO_FREE char *name = xasprintf(EVENT_NAME, group->number, event);
    /* Probes that are left from its last use would be added to, and placed again. */
    if (!remove_event(group->commands, group->number, event)) {
        errno = EAGAIN;
        return -1;
    }
    for (size_t i = 0; i < request->count; i++) {
        AUTO_FREE char *command = xasprintf("p:%s /proc/self/fd/%d:0x%" PRIx64 "\n", name,
                                            request->file, request->file_offsets[i]);
        if (write(group->commands, command, strlen(command)) < 0)
            return -1;
    }
    return tracefs_event_id(group->tracefs, name);
}

void uprobe_group_remove(const struct uprobe_group *group, unsigned event)
{
    remove_event(group->commands, group->number, event);
}
