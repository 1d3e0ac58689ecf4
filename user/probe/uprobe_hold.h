/*
 * The loader's half of a uprobe hold: while a uprobe holds a thread, arm its address on the others,
 * park it if the hold is a long one, and after it and its look, disarm and free the slot.
 */
#pragma once

#include <stdatomic.h>

#include "probe/looks.h"
#include "probe/programs.h"
#include "probe/stall.h"
#include "probe/watchpoints.h"

struct uprobe_hold;

struct hold_counts {
    atomic_ullong late, parked, cut_short;
    atomic_ullong long_parks_ns, short_parks_ns; /* the short ones stand in for spins */
};

/* What the uprobe holds of all slots share. It outlives them. */
struct hold_settings {
    const struct programs *programs;
    struct stall_signs signs;
    struct hold_counts counts;
    struct looks looks;
    atomic_bool may_park_any; /* even a thread that park_may_interrupt_others() warns of */
    atomic_bool parks_always; /* the target has one CPU, where a spin would keep the partner out */
    atomic_bool let_go;       /* ends parks at once, and starts none */
};

struct error *uprobe_hold_start(struct hold_settings *setting, unsigned slot,
                                struct watchpoints *watchpoints, struct uprobe_hold **started);
/* Ends a hold that is under way, and starts no more. */
void uprobe_hold_stop(struct uprobe_hold *hold);
