/* DWARF 4 for the recorded addresses, from which perf gets source lines and inlined functions. */
#pragma once

#include "report/perf/perf_module.h"

struct perf_dwarf {
    byte_vec abbreviations, info, lines;
};

/* Describes the binary's places, and nothing between them. */
struct perf_dwarf perf_dwarf_of(const struct profile *profile, const struct binary *binary);
