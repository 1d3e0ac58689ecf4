#include "probe/tracepoint.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define USUAL_MOUNT "/sys/kernel/tracing"

/* A mount that is attached to no folder: nobody else sees it, and it goes with its descriptor. */
static int open_private_tracefs(unsigned attributes)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
}

int tracefs_open_writable(void)
{
    if (eaccess(USUAL_MOUNT "/uprobe_events", W_OK) == 0)
        return open(USUAL_MOUNT, O_PATH | O_CLOEXEC);
    return open_private_tracefs(0);
}

int tracefs_event_id(int tracefs, const char *name)
{
    AUTO_FREE char *path = xasprintf("events/%s/id", name);
    AUTO_CLOSE int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
    char text[16] = "";
    return fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? (int)strtol(text, NULL, 10) : -1;
}

int tracepoint_id(const char *name)
{
    AUTO_CLOSE int usual = open(USUAL_MOUNT, O_PATH | O_CLOEXEC);
    int id = tracefs_event_id(usual, name);
    if (id >= 0)
        return id;
    AUTO_CLOSE int private = open_private_tracefs(MOUNT_ATTR_RDONLY);
    return tracefs_event_id(private, name);
}
