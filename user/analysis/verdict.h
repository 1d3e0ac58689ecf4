/* Whether an overlap proves a race. */
#pragma once

#include "model/evidence.h"
#include "model/stats.h"

struct judgement {
    bool dropped;
    enum drop_cause cause; /* if dropped */
    enum verdict verdict;  /* if not */
    const char *reason;    /* if only possible */
};

/* The order of the two does not matter. */
struct judgement judge(const struct evidence *a, const struct evidence *b);
