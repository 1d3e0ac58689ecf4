/* Runs the real policy against a model, in the place of sampler/. */
#pragma once

#include "model/stats.h"
#include "sim/model.h"

struct simulation {
    struct stats stats;
    uint64_t races, races_found;
    int64_t first_race_ns; /* INT64_MAX if none was found */
    int64_t overspent_ns;  /* the most by which the cost, less loading, was ever over the budget */
    int64_t longest_hold_ns;
    uint64_t sites_unheld;   /* that run and are not private, but were never held */
    uint64_t sites_unprobed; /* that were never probed, nor given up */
    uint64_t sites_left_probed;
};

/* The same model and seed give the same result. */
struct simulation simulate(const struct model *model, uint64_t seed);
/* Of the model's runs, from its seed on. Each figure is a median of its own. */
struct simulation simulate_median(const struct model *model);
