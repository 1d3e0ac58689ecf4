/* Names what an access touched, and quotes its line. Both say nothing rather than guess. */
#pragma once

#include "program/modules.h"
#include "x86/trap.h"

/* Interned, or NULL. `found` is in the target's addresses, and its instruction is in `module`. */
const char *naming_variable(const module_vec *modules, const struct module *module,
                            const struct rw_snapshot *snapshot, const struct trapped_access *found);

/* Whether debug information gives what the access touched a C _Atomic type. */
bool naming_is_atomic(const module_vec *modules, const struct module *module,
                      const struct rw_snapshot *snapshot, const struct trapped_access *found);

/* Interned, without the white space around it; or NULL. */
const char *naming_source_line(const module_vec *modules, const struct process *process,
                               const struct frame *frame);
