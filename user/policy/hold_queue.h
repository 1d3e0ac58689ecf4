/*
 * Decides which of the sites that have run is held next, and for how long.
 *
 * This is stride scheduling: the permit goes to the site that has cost least for its weight. So
 * every site gets permits, also one whose address only readers share, and a rare site, which cannot
 * use its share, always has a permit waiting when it runs.
 */
#pragma once

#include "policy/budget.h"
#include "policy/orders.h"

/* Start with the first three set, and the rest zero. */
struct hold_queue {
    int64_t max_pause_ns;
    int64_t longest_spin_ns; /* a longer hold is a park */
    uint64_t random;

    VEC(struct site_history *) histories;
    double now[ACCOUNT_COUNT]; /* the pass of the latest permit */
};

void hold_queue_free(struct hold_queue *queue);
void hold_queue_forget(struct hold_queue *queue, const struct code_module *module);

/* Adds to a site's history. The first call gives it one. */
void hold_queue_observe(struct hold_queue *queue, struct site *site,
                        const struct observation *seen);

/* The most deserving site without a permit whose holds this account pays for, or NULL. */
struct site *hold_queue_next(struct hold_queue *queue, enum account account);
/* Moves a site back for a permit that has ended, after so many holds. */
void hold_queue_charge(struct hold_queue *queue, struct site *site, unsigned holds);

/* For a site that has run. */
struct permit hold_queue_permit(struct hold_queue *queue, const struct site *site);
/* For a tripwire, whose first run may be its only one. */
struct permit hold_queue_first_permit(const struct hold_queue *queue, const struct site *site);
