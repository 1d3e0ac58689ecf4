/* One run of `record` on one target. */
#pragma once

#include "cli/record_company.h"
#include "cli/record_options.h"
#include "proc/process.h"

struct record_outcome {
    int status;  /* to exit with */
    bool began;  /* the target was not refused */
    bool halted; /* by --halt-on-race, or as --recheck has confirmed every race */
};

struct record_outcome record_target(const struct record_options *options,
                                    struct record_company company);
/* What a recording says of the process. */
struct run_info record_describe(const struct record_options *options,
                                const struct process *process);
