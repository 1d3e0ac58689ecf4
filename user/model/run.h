/* Everything that one recording holds. */
#pragma once

#include "model/race.h"
#include "model/recheck.h"
#include "model/shared_variable.h"
#include "model/site_log.h"
#include "model/stats.h"

/* Strings are interned. */
struct run_info {
    const char *host;
    const char *container, *pod, *pod_namespace; /* NULL when unknown */
    const char *executable;                      /* no arguments: they may hold secrets */
    const char *build_id;                        /* the executable's, in hex */
    uint32_t pid;
    int64_t started_unix_ns;
    double budget; /* 0.02 is 2% */
    int64_t max_pause_ns;
};

struct run {
    struct run_info info;
    race_vec races;
    shared_variable_vec variables; /* known only once the run has ended */
    recheck_vec rechecks;
    site_log_vec site_logs; /* kept only while recording */
    struct stats stats;
    VEC(uint64_t) suppressed_ids; /* kept only while recording, to count them */
    bool complete;                /* false when the recording was cut off */
};

void run_free(struct run *run);
