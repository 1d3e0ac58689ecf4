/* Works out, from two threads' snapshots, what their accesses were and what can be said of each. */
#pragma once

#include "program/modules.h"

/* Free `accesses` afterwards. A stack is empty only if the origin is ORIGIN_UNKNOWN. */
void accesses_decode(const module_vec *modules, const struct process *process,
                     const struct rw_snapshot *const snapshots[2], struct access accesses[2],
                     struct evidence evidence[2]);
