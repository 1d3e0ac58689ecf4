/* Durations and percentages. Each parser takes all of `text` or leaves its result alone. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum bare_number {
    BARE_NUMBER_REFUSED,
    BARE_NUMBER_IS_SECONDS,
};

/* A positive duration such as 250us, 1.5m or 1h30m. `option` is named in errors. */
struct error *parse_duration(const char *option, const char *text, enum bare_number bare,
                             int64_t *ns);

/* Above 0% and at most 100%. "2%" gives 0.02. */
struct error *parse_percentage(const char *option, const char *text, double *share);
