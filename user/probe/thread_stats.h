/*
 * The target's threads, and how busy each has been of late. A hold is too short to arm thousands,
 * so the most active come first; and an open perf event slows each of a thread's context switches,
 * so those that switch often have one only while it is in use.
 */
#pragma once

#include "proc/follow/activity.h"

#define ROSTER_FAVOURED 24

struct member {
    pid_t tid;
    bool favoured; /* one of the ROSTER_FAVOURED most active */
    bool restless; /* switches too often to keep an event open */
    bool ever_restless;
    double switch_rate; /* in a nanosecond */
    double activity;    /* about the share of a core that it uses */

    int fd;
    int64_t read_ns; /* 0 before the first reading */
    struct activity last;
};

/* Start with `process` set, and the rest zero. */
struct roster {
    const struct process *process;
    VEC(struct member) members;               /* in the order of their ids */
    double switch_rate, restless_switch_rate; /* in all */
    bool changed;
    size_t next_to_read;
    int64_t due_ns, interval_ns;
};

void roster_free(struct roster *roster);
void roster_add(struct roster *roster, pid_t tid);
void roster_remove(struct roster *roster, pid_t tid);

/* NULL if there is none. */
const struct member *roster_find(const struct roster *roster, pid_t tid);

/* Reads some of the threads, if it is time to. Returns whether the roster is any different. */
bool roster_update(struct roster *roster, int64_t now_ns, double restless_rate);
/* Whether there have been readings enough for the rates to mean something. */
bool roster_has_rates(const struct roster *roster);
