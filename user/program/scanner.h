/* What a scan of the target's functions works with. */
#pragma once

#include "model/stats.h"
#include "program/store.h"
#include "x86/scan.h"

/* Start with `scan` zero. */
struct function_scanner {
    const struct process *process;
    const struct sampler_options *options;
    const module_vec *modules;
    struct stats *stats;
    bool may_probe_calls;
    struct scan scan;
};
