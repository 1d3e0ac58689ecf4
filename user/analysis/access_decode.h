/* From the snapshots of two threads to an overlap, with its verdict. */
#pragma once

#include "analysis/overlap.h"
#include "program/modules.h"

struct rw_snapshot;

/* Leaves `time_ns` to the caller. */
struct overlap overlap_decode(const module_vec *modules, const struct process *process,
                              const struct rw_snapshot *holder, const struct rw_snapshot *partner);
