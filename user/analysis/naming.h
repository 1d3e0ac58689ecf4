/* Names what an access touched, and quotes its line. Both say nothing rather than guess. */
#pragma once

#include "analysis/naming_global.h"
#include "model/evidence.h"
#include "program/modules.h"
#include "x86/trap.h"

/* `found` is in the target's addresses, and its instruction is in `module`. */
struct description naming_variable(const module_vec *modules, const struct module *module,
                                   const struct rw_snapshot *snapshot,
                                   const struct trapped_access *found);

/* The same in two steps, of which the second needs no process. */
void naming_locate(const struct module *module, const struct rw_snapshot *snapshot,
                   const struct trapped_access *found, struct native_facts *facts);
struct description naming_recorded(struct image *image, const struct native_facts *facts);

/* Interned, without the white space around it; or NULL. */
const char *naming_source_line(const module_vec *modules, const struct process *process,
                               const struct frame *frame);
