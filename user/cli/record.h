/* One run of `record` on one target. */
#pragma once

#include "cli/record_options.h"

struct record_outcome {
    int status;  /* to exit with */
    bool began;  /* the target was not refused */
    bool halted; /* by --halt-on-race */
};

/* `print_lock` is -1, or a file that runs which share stdout lock while they print. */
struct record_outcome record_target(const struct record_options *options, int print_lock);
