/*
 * Decides which running store is held next, and for how long.
 *
 * This is stride scheduling: the turn goes to the store that has cost least for its weight. So
 * every store gets turns, also one whose address only readers share, and a rare store, which cannot
 * use its share, always has a turn waiting when it runs.
 */
#pragma once

#include "policy/budget.h"
#include "policy/site.h"

/* Start with `max_pause_ns` set, and the rest zero. */
struct turns {
    int64_t max_pause_ns;
    VEC(struct running *) running;
    double now[ACCOUNT_COUNT]; /* the pass of the latest turn */
};

void turns_free(struct turns *turns);
void turns_forget(struct turns *turns, const struct module *module);

/* Adds to what is known of a store. Its first hit makes it a running one. */
void turns_observe(struct turns *turns, struct store *store, const struct observation *seen);

/* The most deserving store whose holds this account pays for, or NULL. It now has a turn. */
struct store *turns_next(struct turns *turns, enum account account);
/* Ends a running store's turn, in which it was held `holds` times. */
void turns_end(struct turns *turns, struct store *store, unsigned holds, int64_t overhead_ns);

int64_t turns_hold_ns(const struct turns *turns, const struct store *store);
/* How many more holds a turn has after its first. */
unsigned turns_extra_holds(const struct turns *turns, const struct store *store);
