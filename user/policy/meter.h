/*
 * Measures what sampling costs, charges it to the budget, and tells BPF what is left for holds.
 * What cannot be timed is counted, and priced. docs/cost.md lists each item.
 */
#pragma once

#include "model/stats.h"
#include "policy/budget.h"
#include "policy/duty_cycle.h"
#include "probe/bpf_session.h"

/* Totals since the start. */
struct reading {
    int64_t time_ns, target_cpu_ns, own_cpu_ns;
    int64_t traps_ns, spun_ns, short_parks_ns, parked_ns, disarming_ns;
    int64_t timed_switches_ns;
    uint64_t samples, string_samples, slowed_string_samples;
};

struct meter {
    struct bpf_session *bpf; /* set by the caller, once there is one */
    struct budget *budget;
    struct stats *stats;
    int64_t began_ns;
    struct reading last, gauged;        /* `gauged` is the last to have read the target's clock */
    double cores;                       /* that the target was using then */
    double armed_samples, lost_samples; /* recent ones, as they would be if all were taken armed */
    int64_t patching_ns; /* lost to probes going in and out, and to mapping their files */
    struct duty_cycle watching;
};

/* The time from here to meter_start() shows how busy the target usually is. */
void meter_init(struct meter *meter, const struct process *process, struct budget *budget,
                struct stats *stats);
/* What racewatch has used so far, to load and to read the binary, becomes the budget's debt. */
void meter_start(struct meter *meter);
void meter_read(struct meter *meter, int64_t now_ns);
/* Lets holds begin, and the target be watched, as far as the budget has credit for them. */
void meter_allow_holds(const struct meter *meter);
void meter_stop_watching(struct meter *meter);

enum account meter_lookout_account(const struct meter *meter);
/* Charges for taking the probes out too, so that detaching is within the budget. Returns that part.
 */
int64_t meter_note_attaching(struct meter *meter, enum account account, size_t probes);
void meter_note_closing(struct meter *meter, size_t probes, int64_t deposit_ns);
/* Returns what it has cost processes to map files with so many probes in all. */
int64_t meter_note_mappings(struct meter *meter, size_t probes);
