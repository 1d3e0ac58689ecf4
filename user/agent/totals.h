/* What the turns came to, for the metrics. Nothing here is interned. */
#pragma once

#include "model/run.h"

#define TOTALS_MAX_BUILDS 50

enum turn_outcome {
    TURN_SAMPLED,
    TURN_REFUSED, /* it never attached */
    TURN_FAILED,
    TURN_OUTCOME_COUNT,
};

struct build {
    char *executable, *build_id;
    struct stats stats; /* of its last turn */
};

struct totals {
    uint64_t outcomes[TURN_OUTCOME_COUNT];
    uint64_t holds, events_lost, without_uprobes;
    VEC(struct build) builds; /* the latest comes last */
};

void totals_add_run(struct totals *totals, const struct run *run);
void totals_free(struct totals *totals);
