/*
 * Opens files with the rights of the target's user, who chooses the paths in its debug information.
 *
 * The kernel keeps credentials for each thread, so a short-lived thread takes on the user's and
 * lets the kernel judge. It makes raw system calls, since glibc's would change every thread.
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proc/process.h"
#include "proc/procfs.h"

#define READS_ANY_FILE (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH))

struct request {
    const char *status; /* the text of /proc/PID/status */
    int root;
    const char *path;
    int opened;
};

static bool take_groups(const char *status)
{
    VEC(gid_t) groups = {0};
    const char *next = procfs_field(status, "Groups:");
    for (char *end;; next = end) {
        gid_t group = strtoul(next, &end, 10);
        if (end == next)
            break;
        vec_push(&groups, group);
    }
    bool taken = syscall(SYS_setgroups, groups.count, groups.items) == 0;
    vec_free(&groups);
    return taken;
}

static bool keep_only_capabilities(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0].effective &= kept;
    sets[1].effective = 0;
    return syscall(SYS_capset, &header, sets) == 0;
}

static bool become_owner(const char *status)
{
    uid_t user;
    gid_t group;
    if (sscanf(procfs_field(status, "Uid:"), "%*u %*u %*u %u", &user) != 1 ||
        sscanf(procfs_field(status, "Gid:"), "%*u %*u %*u %u", &group) != 1)
        return false;
    if (!take_groups(status) && user != geteuid())
        return false;

    /* These two report no failure, but an invalid id reads the current one back. */
    setfsgid(group);
    setfsuid(user);
    if ((gid_t)setfsgid(-1) != group || (uid_t)setfsuid(-1) != user)
        return false;

    /* Another user's capabilities may hold only in a user namespace of its own. */
    uint64_t capabilities = user == 0 ? strtoull(procfs_field(status, "CapEff:"), NULL, 16) : 0;
    return keep_only_capabilities(capabilities & READS_ANY_FILE);
}

static void *serve(void *argument)
{
    struct request *request = argument;
    if (become_owner(request->status))
        request->opened = procfs_open_in_root(request->root, request->path);
    return NULL;
}

int process_open_as_owner(const struct process *process, const char *path)
{
    process_note_owner(process);
    const struct process_owner *owner = process_owner(process);
    if (!owner->status)
        return -1;

    struct request request = {owner->status, owner->root, path, .opened = -1};
    int dumpable = prctl(PR_GET_DUMPABLE); /* any thread's change of user resets it */
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, &request) == 0)
        pthread_join(thread, NULL);
    prctl(PR_SET_DUMPABLE, dumpable);
    return request.opened;
}
