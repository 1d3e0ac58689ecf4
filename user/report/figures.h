/* Figures that every report derives from a run, and how they are written for people. */
#pragma once

#include "model/run.h"

size_t count_races(const race_vec *parts, enum verdict verdict);

/* What sampling cost, in the budget's terms: a share of the target's CPU time, or of one core. */
double cost_share(const struct stats *stats);

/* Returned by value, so that several can be arguments of one printf(). */
struct figure {
    char text[64];
};

/* 250us, 1.5ms, 12.3s, 2m05s, 1h30m */
struct figure figure_duration(uint64_t ns);
/* 0.02 is 2% */
struct figure figure_percent(double share);
/* 1 hold, 2 holds, 2 processes */
struct figure figure_count(uint64_t count, const char *noun);
/* 2023-11-14T22:13:20Z */
struct figure figure_time(int64_t unix_ns);
/* 0.25, 12, 3.4k, 1.2M */
struct figure figure_rate(double per_second);
