/*
 * An event must never be removed while a perf event has it open. The kernel refuses that only for
 * its last probe: it frees the others while they are still registered, and crashes at the next hit.
 * Nothing tells whether an event is open, so whoever removes one must know that its owner is done.
 */
#include "probe/uprobe/uprobe_group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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
#include "base/vec.h"
#include "probe/tracepoint.h"
#include "proc/pids.h"
#include "site_key.h"

#define GROUP_PREFIX "racewatch_"
#define EVENT_NAME GROUP_PREFIX "%u/batch_%u"
#define MOST_GROUPS 4096
/* A killed owner loses its lock first, and then takes a second or two to close its events. */
#define TIME_TO_DIE (15 * SECOND)
#define TIME_FOR_DEFERRED_CLOSES (250 * MILLISECOND)

struct uprobe_group {
    int tracefs, commands;
    unsigned number;
    VEC(unsigned) abandoned; /* groups that we have locked too, for the janitor to remove */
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
static bool take_lock(int commands, unsigned number)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
    return fcntl(commands, F_OFD_SETLK, &lock) == 0;
}

static void remove_event(int commands, unsigned number, unsigned event)
{
    char command[64];
    int length = snprintf(command, sizeof(command), "-:" EVENT_NAME "\n", number, event);
    (void)!write(commands, command, length);
}

static void remove_events(int commands, unsigned number)
{
    for (unsigned event = 0; event < RW_EVENT_BATCHES; event++)
        remove_event(commands, number, event);
}

static bool has_events(const struct uprobe_group *group, unsigned number)
{
    AUTO_FREE char *path = xasprintf("events/" GROUP_PREFIX "%u", number);
    return faccessat(group->tracefs, path, F_OK, 0) == 0;
}

static void claim_abandoned_groups(struct uprobe_group *group)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/events", group->tracefs);
    DIR *events = opendir(path);
    if (!events)
        return;
    for (const struct dirent *entry; (entry = readdir(events));) {
        if (!starts_with(entry->d_name, GROUP_PREFIX))
            continue;
        unsigned number = strtoul(entry->d_name + strlen(GROUP_PREFIX), NULL, 10);
        if (take_lock(group->commands, number))
            vec_push(&group->abandoned, number);
    }
    closedir(events);
}

static bool claim_number(struct uprobe_group *group)
{
    for (; group->number < MOST_GROUPS; group->number++) {
        if (take_lock(group->commands, group->number) && !has_events(group, group->number))
            return true;
    }
    return false;
}

/* It shares the locks, so the group is not abandoned until it has finished. */
static _Noreturn void run_janitor(const struct uprobe_group *group, const int owners[2])
{
    prctl(PR_SET_NAME, "rw-janitor");
    setsid();
    int highest = MAX(group->commands, MAX(owners[0], owners[1]));
    close_range(highest + 1, ~0U, 0);
    for (int fd = 0; fd < highest; fd++) {
        if (fd != group->commands && fd != owners[0] && fd != owners[1])
            close(fd);
    }
    if (!pidfd_ends_within(owners[0], TIME_TO_DIE / MILLISECOND)) {
        vec_for_each (number, &group->abandoned)
            remove_events(group->commands, *number);
    }
    pidfd_ends_within(owners[0], -1);
    pidfd_ends_within(owners[1], -1);
    clock_sleep(TIME_FOR_DEFERRED_CLOSES);
    remove_events(group->commands, group->number);
    _exit(0);
}

static pid_t start_janitor(const struct uprobe_group *group, pid_t sharer)
{
    AUTO_CLOSE int racewatch = (int)syscall(SYS_pidfd_open, getpid(), 0);
    AUTO_CLOSE int other = (int)syscall(SYS_pidfd_open, sharer, 0);
    if (racewatch < 0 || other < 0)
        return -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* As fork(), but with no SIGCHLD to be taken for the command's. */
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (pid == 0)
        run_janitor(group, (int[]){racewatch, other});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static struct error *set_up(struct uprobe_group *group, pid_t sharer)
{
    group->tracefs = tracefs_open_writable();
    group->commands = open_commands(group->tracefs);
    if (group->commands < 0)
        return error_from_errno("cannot open uprobe_events in tracefs");
    claim_abandoned_groups(group);
    if (!claim_number(group))
        return error_from_errno("cannot claim a group of events in tracefs");
    group->janitor = start_janitor(group, sharer);
    return group->janitor < 0 ? error_from_errno("cannot start the janitor process") : NULL;
}

struct error *uprobe_group_create(pid_t sharer, struct uprobe_group **created)
{
    struct uprobe_group *group = xcalloc(1, sizeof(*group));
    struct error *error = set_up(group, sharer);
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
    vec_free(&group->abandoned);
    free(group);
}

int uprobe_group_define(const struct uprobe_group *group, unsigned event,
                        const struct uprobe_link_request *request)
{
    AUTO_FREE char *name = xasprintf(EVENT_NAME, group->number, event);
    /* Probes that are left from its last use would be added to, and placed again. */
    if (tracefs_event_id(group->tracefs, name) >= 0) {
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
