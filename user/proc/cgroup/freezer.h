/* The control groups that can freeze a process: version 1's freezer, and any of version 2. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct freezer {
    int states[2]; /* for each version; -1 where there is none */
};

/* `directory` is /proc/PID. It stays with the groups that the process is in now. */
void freezer_open(struct freezer *freezer, int directory);
void freezer_close(const struct freezer *freezer);
bool freezer_is_frozen(const struct freezer *freezer);
/* Whether it can be frozen without `other`, and only by version 2, which lets SIGKILL through. */
bool freezer_is_apart_and_killable(const struct freezer *freezer, const struct freezer *other);

/* Moves a process to the topmost of those groups that we can see, if we may. That thaws it. */
void freezer_lift_out(pid_t pid);
