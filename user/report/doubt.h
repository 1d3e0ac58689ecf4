/* Whether a run that has confirmed nothing has seen enough for that to mean something. */
#pragma once

#include "model/recheck.h"
#include "model/stats.h"

struct doubt {
    const char *cause; /* NULL if the run is conclusive */
    const char *remedy;
};

struct doubt doubt_of(const struct stats *stats, const recheck_vec *rechecks);
