/* Decides when to take a burst of timer samples. They grow rarer while they show nothing new. */
#pragma once

#include "model/stats.h"
#include "policy/budget.h"
#include "policy/orders.h"

/* Start with the first three set, and the rest zero. */
struct profiles {
    const struct executor *executor;
    const struct budget *budget;
    struct stats *stats;

    bool is_running;
    bool had_news, is_ahead; /* the caller sets these; the second, of the survey */
    int64_t change_ns, gap_ns;
};

/* Returns how long it can be left alone. */
int64_t profiles_advance(struct profiles *profiles, int64_t now_ns, bool may_start);
