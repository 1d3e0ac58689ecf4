/*
 * The loader's half of an ambush: while a uprobe holds a thread, arm its address on the others,
 * park it if the hold is a long one, and afterwards disarm and free the slot.
 */
#pragma once

#include <stdatomic.h>

#include "probe/programs.h"
#include "probe/stall.h"
#include "probe/watchpoints.h"

struct ambush;

struct ambush_counts {
    atomic_ullong late, parked, cut_short, disarming_ns;
    atomic_ullong long_parks_ns, short_parks_ns; /* the short ones stand in for spins */
};

/* What the ambushes of all slots share. It outlives them. */
struct ambush_setting {
    const struct programs *programs;
    struct stall_signs signs;
    struct ambush_counts counts;
    atomic_bool may_park_any; /* even a thread that park_may_interrupt_others() warns of */
    atomic_bool parks_always; /* the target has one CPU, where a spin would keep the partner out */
    atomic_bool let_go;       /* ends parks at once, and starts none */
};

struct error *ambush_start(struct ambush_setting *setting, unsigned slot,
                           struct watchpoints *watchpoints, struct ambush **started);
/* Ends a hold that is under way, and starts no more. */
void ambush_stop(struct ambush *ambush);
