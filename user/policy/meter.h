/*
 * Works out what sampling has cost, and charges it to the budget. What cannot be timed is counted,
 * and priced. docs/cost.md lists each item.
 */
#pragma once

#include <stddef.h>

#include "model/prices.h"
#include "model/stats.h"
#include "policy/budget.h"
#include "policy/duty_cycle.h"

struct reading {
    /* Totals. */
    int64_t time_ns, own_cpu_ns;
    int64_t target_cpu_ns; /* needed only when meter_wants_target_cpu() */
    uint64_t traps, samples;
    uint64_t string_samples, slowed_string_samples; /* in a long `rep movs`, at either speed */
    int64_t spun_ns, parked_ns, short_parks_ns;     /* the short ones stand in for spins */
    int64_t worked_ns;                              /* by other threads during spins */
    int64_t armed_ns;                               /* summed over the debug registers */
    double timed_switches;                          /* of threads that were being profiled */

    /* At this moment. */
    size_t threads;
    bool has_switch_rates;
    double switch_rate;        /* in a nanosecond */
    double closed_switch_rate; /* of that, in threads that have an event only during a hold */
    bool is_watching;
};

struct meter {
    struct budget budget;
    struct prices prices;
    struct stats *stats;
    enum account watch_account; /* pays for armed_ns */
    double usual_cores;         /* that the target uses */
    struct duty_cycle watching; /* whether the target's threads are to have perf events */
    bool is_starting;           /* a launched program */

    double full_share; /* the budget's, before any portion */
    int64_t advances_ns[ACCOUNT_COUNT];
    int64_t began_ns, start_up_end_ns;
    struct reading last, gauged;        /* `gauged` is the last to have the target's CPU time */
    double cores;                       /* that the target was using then */
    double armed_samples, lost_samples; /* recent ones, as they would be if all were taken armed */
    int64_t patching_ns; /* lost to probes going in and out, and to mapping their files */
    int64_t gauged_traps_ns;
};

struct meter_setup {
    double share;             /* --budget */
    int64_t launch_pauses_ns; /* 0 for the default */
    double cpu_quota;         /* the target's, in cores */
    struct prices prices;
    struct stats *stats;
    /* From before loading, to show how busy the target usually is. */
    int64_t time_ns, target_cpu_ns;
};

void meter_init(struct meter *meter, const struct meter_setup *setup);
/* What racewatch has used so far, to load and to read the binary, becomes the budget's debt. */
void meter_start(struct meter *meter, const struct reading *now);
/* Gives the advance for a launched program. */
void meter_begin_start_up(struct meter *meter, int64_t now_ns);
/* For each of its tests, which starts afresh too, though with no new advance. */
void meter_prolong_start_up(struct meter *meter);
/* For one of several processes under one budget. */
void meter_set_portion(struct meter *meter, double portion);

bool meter_wants_target_cpu(const struct meter *meter, const struct reading *now);
void meter_read(struct meter *meter, const struct reading *now);

/* How long holds of this account may take in all, until the next reading. */
int64_t meter_hold_credit_ns(const struct meter *meter, enum account account);
/* A start-up never runs out of parks: they get shorter. */
int64_t meter_longest_hold_ns(const struct meter *meter);
/* How long a look can be afforded. */
int64_t meter_look_ns(const struct meter *meter);
/* Past this rate, keeping a thread's event open costs more than opening it for each hold. */
double meter_high_switch_rate(const struct meter *meter);

/* For CPU time that was spent on overlaps, or on reading a program: a long stretch is a debt. */
void meter_note_work(struct meter *meter, int64_t cpu_ns);
/* Also charges for taking the probes out, so that detaching is in the budget. Returns that part. */
int64_t meter_note_attaching(struct meter *meter, enum account account, size_t probes);
void meter_note_closing(struct meter *meter, size_t probes, int64_t deposit_ns);
/* Returns what it has cost processes to map files with so many probes in all. */
int64_t meter_note_mappings(struct meter *meter, size_t probes);
