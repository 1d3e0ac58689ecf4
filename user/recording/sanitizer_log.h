/* Reads the race reports of Go's -race, ThreadSanitizer and racewatch from a log or a paste. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/race.h"

#define SANITIZER_LOG_MAX_BYTES ((size_t)256 << 20)
#define SANITIZER_LOG_MAX_RACES 1000 /* distinct ones */

struct sanitizer_log {
    /* Only kinds, sizes, stacks and variables are set. One of a race's stacks may be empty. */
    race_vec races;
    size_t incomplete; /* reports without one usable stack */
};

/*
 * `name` is for errors. A text with no usable report is an error. Free `races` with races_free()
 * after success.
 */
struct error *sanitizer_log_read(FILE *file, const char *name, struct sanitizer_log *log);
