#include "proc/cgroup/freezer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "proc/cgroup/cgroup.h"

enum {
    VERSION_1,
    VERSION_2,
};

static const struct {
    const char *controller, *state_file, *frozen;
} versions[] = {
    [VERSION_1] = {"freezer", "freezer.state", "FR"}, /* FREEZING or FROZEN */
    [VERSION_2] = {"", "cgroup.events", "frozen 1"},
};

void freezer_open(struct freezer *freezer, int directory)
{
    AUTO_CGROUP_SOURCES struct cgroup_sources sources = cgroup_sources_read(directory);
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(&sources, versions[i].controller);
        freezer->states[i] = cgroup_open(&group, versions[i].state_file, O_RDONLY);
    }
}

void freezer_close(const struct freezer *freezer)
{
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
        cleanup_close(&freezer->states[i]);
}

bool freezer_is_frozen(const struct freezer *freezer)
{
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        char state[128] = {0};
        if (pread(freezer->states[i], state, sizeof(state) - 1, 0) > 0 &&
            strstr(state, versions[i].frozen))
            return true;
    }
    return false;
}

bool freezer_is_apart_and_killable(const struct freezer *freezer, const struct freezer *other)
{
    struct stat own, others = {0};
    fstat(other->states[VERSION_2], &others);
    return freezer->states[VERSION_1] < 0 && fstat(freezer->states[VERSION_2], &own) == 0 &&
           own.st_ino != others.st_ino;
}

void freezer_lift_out(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d", pid);
    AUTO_CLOSE int directory = open(path, O_PATH | O_CLOEXEC);
    AUTO_CGROUP_SOURCES struct cgroup_sources sources = cgroup_sources_read(directory);
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(&sources, versions[i].controller);
        bool is_below_top = false;
        while (cgroup_ascend(&group))
            is_below_top = true;
        AUTO_CLOSE int members = is_below_top ? cgroup_open(&group, "cgroup.procs", O_WRONLY) : -1;
        if (members >= 0)
            dprintf(members, "%d", pid);
    }
}
