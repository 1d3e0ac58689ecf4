/* One debug register in each of the target's threads. Safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct watchpoints;

struct aim {
    enum {
        AIM_ACCESS,
        AIM_WRITE,
        AIM_EXECUTE
    } kind;
    uint64_t address;
    uint32_t size;      /* 1, 2, 4 or 8, and aligned; unused for AIM_EXECUTE */
    pid_t spared;       /* a thread to leave unarmed, or 0 */
    int64_t give_up_ns; /* leave the remaining threads unarmed at this time, if not 0 */
};

/* How many of the thread's debug registers are free, up to `wanted`; or -1 with errno set. */
int watchpoints_available(pid_t tid, int wanted);

/*
 * With `inherited`, the first thread to be added must be the only one, and the kernel hands its
 * watchpoint on. No new thread then runs unwatched, but arming can no longer be cut short.
 */
struct watchpoints *watchpoints_create(int program, bool inherited);
void watchpoints_destroy(struct watchpoints *watchpoints);

/* A thread that comes while the rest are armed is armed too. One with no register free is left out.
 */
void watchpoints_add_thread(struct watchpoints *watchpoints, pid_t tid);
void watchpoints_remove_thread(struct watchpoints *watchpoints, pid_t tid);

/* False if it gave up. Arming again, with the same aim, goes on from there. */
bool watchpoints_arm(struct watchpoints *watchpoints, const struct aim *aim);
/* When it returns, no hit is left in flight: disarming a running thread waits for its trap. */
void watchpoints_disarm(struct watchpoints *watchpoints);
