/* One debug register in each of the target's threads. Safe in any thread. */
#pragma once

#include "probe/perf_event.h"
#include "probe/thread_stats.h"

struct watchpoints;

struct aim {
    enum {
        AIM_ACCESS,
        AIM_WRITE,
        AIM_EXECUTE
    } kind;
    uint64_t address;
    uint32_t size; /* 1, 2, 4 or 8, and aligned; unused for AIM_EXECUTE */
    pid_t spared;  /* a thread to leave unarmed, or 0 */
    /* Threads that are not armed by then stay unarmed: the most active ones, and the rest. */
    int64_t give_up_ns, give_up_rest_ns;
};

struct perf_event_attr watchpoint_attributes(const struct aim *aim);
/* How many of the thread's debug registers are free, up to `wanted`; or -1 with errno set. */
int watchpoints_available(pid_t tid, int wanted);

/*
 * `ancestors` is empty, or all the threads that there are, whose watchpoints the kernel then hands
 * on. No new thread runs unwatched, but all of them pay for it, and arming cannot be cut short.
 */
struct watchpoints *watchpoints_create(int program, pid_t pid, const tid_vec *ancestors);
void watchpoints_destroy(struct watchpoints *watchpoints);

/* A thread that comes while the rest are armed is armed too, if it is among the most active. */
void watchpoints_follow(struct watchpoints *watchpoints, const struct thread_stats *thread_stats);
/* Closes every event and forgets the threads. An inherited watchpoint does not come back. */
void watchpoints_drop(struct watchpoints *watchpoints);

/* Whether the most active threads were armed in time. Arming again, with the same aim, goes on. */
bool watchpoints_arm(struct watchpoints *watchpoints, const struct aim *aim);
/* When it returns, no hit is left in flight: disarming a running thread waits for its trap. */
void watchpoints_disarm(struct watchpoints *watchpoints);
/* The time spent armed since the last call. */
int64_t watchpoints_take_armed_ns(struct watchpoints *watchpoints);
