/* Takes stock of a function: the stores in it that may be sampled, and the functions that it calls.
 */
#pragma once

#include "model/options.h"
#include "model/stats.h"
#include "program/modules.h"
#include "x86/scan.h"

/* Start with `scan` zero. */
struct function_scanner {
    const struct process *process;
    const struct sampler_options *options;
    struct stats *stats;
    bool may_probe_calls;
    struct scan scan;
};

void function_scanner_free(struct function_scanner *scanner);

/* Scans the function unless that has been done, and returns its entry. */
struct function_entry *function_scan(struct function_scanner *scanner, struct module *module,
                                     uint32_t function);
