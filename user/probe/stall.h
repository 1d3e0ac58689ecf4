/* Notices that a parked thread is only holding the rest of the program up. */
#pragma once

#include <stdatomic.h>

#include "proc/process.h"

struct stall_signs {
    const struct process *process;
    _Atomic double usual_cores;      /* what the target has been using */
    atomic_bool starting;            /* so nothing is usual yet */
                                     /* In a Go program; else 0. */
    _Atomic uint64_t gc_waiting;     /* the address of a flag: the world is being stopped */
    _Atomic uint32_t g_preempt_stop; /* the offset of one in a `g`: the collector waits for it */
};

struct stall {
    const struct stall_signs *signs;
    uint64_t goroutine;
    int64_t since_ns, cpu_ns;
};

void stall_begin(struct stall *stall, const struct stall_signs *signs, uint64_t goroutine);
bool stall_check(struct stall *stall, int64_t now_ns);
