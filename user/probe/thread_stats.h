/*
 * The target's threads, and how busy each has been of late. A hold is too short to arm thousands,
 * so the most active come first; and an open perf event slows each of a thread's context switches,
 * so those that switch often have one only while it is in use.
 */
#pragma once

#include "proc/follow/activity.h"

#define MOST_ACTIVE_THREADS 24

struct thread_entry {
    pid_t tid;
    bool is_most_active; /* one of the MOST_ACTIVE_THREADS most active */
    bool switches_often; /* switches too often to keep an event open */
    bool ever_switched_often;
    double switch_rate; /* in a nanosecond */
    double activity;    /* about the share of a core that it uses */

    int fd;
    int64_t read_ns; /* 0 before the first reading */
    struct activity last;
};

/* Start with `process` set, and the rest zero. */
struct thread_stats {
    const struct process *process;
    VEC(struct thread_entry) entries;        /* in the order of their ids */
    double switch_rate, high_switchers_rate; /* in all */
    bool changed;
    size_t next_to_read;
    int64_t due_ns, interval_ns;
};

void thread_stats_free(struct thread_stats *thread_stats);
void thread_stats_add(struct thread_stats *thread_stats, pid_t tid);
void thread_stats_remove(struct thread_stats *thread_stats, pid_t tid);

/* NULL if there is none. */
const struct thread_entry *thread_stats_find(const struct thread_stats *thread_stats, pid_t tid);

/* Reads some of the threads, if it is time to. Returns whether the list is any different. */
bool thread_stats_update(struct thread_stats *thread_stats, int64_t now_ns,
                         double high_switch_rate);
/* Whether there have been readings enough for the rates to mean something. */
bool thread_stats_has_rates(const struct thread_stats *thread_stats);
