/* Works out, from one thread's snapshot, what its access was and what can be said of it. */
#pragma once

#include "program/modules.h"

/* Free `access` afterwards. Its stack is empty only if the origin is ORIGIN_UNKNOWN. */
void access_decode(const module_vec *modules, const struct process *process,
                   const struct rw_snapshot *snapshot, struct access *access,
                   struct evidence *evidence);
