/* A binary as the perf export presents it. perf.c gives the design. */
#pragma once

#include "base/error.h"
#include "report/bytes.h"
#include "report/profile.h"

/* In the symbol folder. It marks the folder as ours, and holds the binaries that were renamed. */
#define PERF_OWN_FOLDER ".racewatch"

/* What the export adds to the binary of the same number in the profile. */
struct perf_module {
    const struct binary *binary;
    char *path; /* in perf.data and under the symbol folder; NULL if it is left out */
    byte_vec build_id;
    uint64_t shift; /* the binary's, or else the installed file's */
    /* For each of the binary's symbols, or none at all if the file is not on this machine. */
    VEC(byte_vec) code;
};

typedef VEC(struct perf_module) perf_module_vec;
