/* Measures what sampling costs, charges it to the budget, and tells BPF what is left for holds. */
#pragma once

#include "detect/budget.h"
#include "model/stats.h"
#include "probe/rig.h"

struct meter {
    struct rig *rig;
    struct budget *budget;
    struct stats *stats;
    int64_t began_ns;
    struct reading {
        int64_t time_ns, target_cpu_ns, own_cpu_ns, traps_ns, spun_ns, parked_ns;
    } last, gauged; /* `gauged` is the last to have read the target's clock */
    double cores;   /* that the target was using then */
};

/* The time from here to meter_start() shows how busy the target usually is. */
void meter_init(struct meter *meter, const struct process *process, struct budget *budget,
                struct stats *stats);
/* What racewatch has used so far, to load and to read the binary, is reported apart. */
void meter_start(struct meter *meter, struct rig *rig);
void meter_read(struct meter *meter, int64_t now_ns);
/* Lets holds begin, as far as the budget has credit for them. */
void meter_allow_holds(const struct meter *meter);
