/*
 * Decides which of the sites that have run is held next, and for how long: the one at which a hold
 * is worth most (odds.h). As that rests on guesses, now and then a permit goes instead to the store
 * that has had the fewest looks.
 */
#pragma once

#include "policy/budget.h"
#include "policy/orders.h"

/* Start with the first four set, and the rest zero. */
struct hold_queue {
    int64_t max_pause_ns;
    int64_t longest_spin_ns; /* a longer hold is a park */
    int64_t first_run_ns;    /* for a store to the heap, in a program that is starting */
    uint64_t random;

    /* Kept up to date by the caller. */
    int64_t look_ns; /* 0 if there can be no looks */
    bool is_blind;   /* there are no watchpoints, so a hold can meet only other runs of a probe */
    bool is_starting;

    VEC(struct site_history *) histories;
    unsigned picks;
    float worths[ACCOUNT_COUNT]; /* of the latest permit, or hold at a tripwire */
};

void hold_queue_free(struct hold_queue *queue);
void hold_queue_forget(struct hold_queue *queue, const struct code_module *module);

/* Adds to a site's history. The first call gives it one, which all the rest need. */
void hold_queue_observe(struct hold_queue *queue, struct site *site,
                        const struct observation *seen);
/* For a permit that has ended, after so many holds. */
void hold_queue_charge(struct hold_queue *queue, struct site *site, unsigned holds,
                       int64_t held_ns);
void hold_queue_note_near_miss(const struct hold_queue *queue, struct site *site, int64_t gap_ns);
/* It came to the address of `held`, or to the user's variable if that is NULL. */
void hold_queue_note_partner(const struct hold_queue *queue, struct site *site,
                             const struct site *held);
void hold_queue_note_overlap(const struct hold_queue *queue, struct site *site,
                             enum overlap_result result);

/* The most promising site without a permit, for a hold that this account pays for; or NULL. */
struct site *hold_queue_next(struct hold_queue *queue, enum account account);
/* The same among those that are new to a program that is starting, or to its latest test. */
struct site *hold_queue_next_new(const struct hold_queue *queue);
/* A test has begun. */
void hold_queue_renew(struct hold_queue *queue);

/* For a site that has run. */
struct permit hold_queue_permit(struct hold_queue *queue, const struct site *site,
                                enum account account);
/* For a tripwire, whose first run may be its only one. */
struct permit hold_queue_first_permit(struct hold_queue *queue, const struct site *site);
