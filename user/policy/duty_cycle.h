/*
 * Decides when to bear a standing cost that may be more than its income. One that is affordable is
 * always borne. A dearer one is saved up for, and borne in spells.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each is so many nanoseconds in a nanosecond, but for the last. */
struct duty_cycle_terms {
    double income, cost;
    int64_t ending_ns; /* what a spell goes on to cost after it has ended */
};

/* A zeroed one is off. */
struct duty_cycle {
    bool on;
    int64_t saved_ns;
};

/* Returns how much of the income it took. */
int64_t duty_cycle_advance(struct duty_cycle *duty, const struct duty_cycle_terms *terms,
                           int64_t elapsed_ns);
