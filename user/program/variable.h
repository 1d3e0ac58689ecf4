/* Finds the memory that --watch names. */
#pragma once

#include "model/options.h"
#include "program/modules.h"

struct error *variable_find(const struct watch_option *watch, const module_vec *modules,
                            const struct process *process, uint64_t *address, uint64_t *size);
