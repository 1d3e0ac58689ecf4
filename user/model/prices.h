/* What the target pays for each thing that sampling does to it. */
#pragma once

#include <stdint.h>

struct prices {
    int64_t trap_ns;      /* a probe or a watchpoint that is hit */
    int64_t interrupt_ns; /* a timer sample, or the TLB flush after a probe goes in or out */
    int64_t removal_ns;   /* the time that it takes to get one probe out of a busy target */

    /* What is added to a context switch of a thread that has: */
    int64_t marked_switch_ns; /* had a perf event, while any thread on the machine has one */
    int64_t open_switch_ns;   /* a disabled event */
    int64_t armed_switch_ns;  /* a watchpoint */
    int64_t timed_switch_ns;  /* a timer */

    double string_slowdown; /* how many times longer `rep movs` takes beside a watchpoint */
};
