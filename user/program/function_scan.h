/* Takes stock of a function: the stores in it that may be sampled, and the functions that it calls.
 */
#pragma once

#include "model/options.h"
#include "model/stats.h"
#include "program/modules.h"
#include "x86/scan.h"

/* Start with `scan` zero. */
struct inventory {
    const struct process *process;
    const struct sampler_options *options;
    struct stats *stats;
    bool may_probe_calls;
    struct scan scan;
};

void inventory_free(struct inventory *inventory);

/* Scans the function unless that has been done, and returns its entry. */
struct function_entry *inventory_take(struct inventory *inventory, struct module *module,
                                      uint32_t function);
