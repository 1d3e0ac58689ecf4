#include "analysis/correlator.h"

#include <string.h>

static struct rw_snapshot *copy_of(const struct rw_snapshot *snapshot)
{
    return memcpy(xcalloc(1, sizeof(*snapshot)), snapshot, sizeof(*snapshot));
}

static void forget_partners(struct open_hold *hold)
{
    vec_for_each (partner, &hold->partners)
        free(*partner);
    vec_free(&hold->partners);
}

static void forget(struct open_hold *hold)
{
    forget_partners(hold);
    free(hold->holder);
    hold->holder = NULL;
}

static void pair(const struct correlator *correlator, const struct rw_snapshot *holder,
                 const struct rw_snapshot *partner)
{
    if (holder->tid != partner->tid)
        correlator->on_overlap(correlator->context, holder, partner);
}

void correlator_add(struct correlator *correlator, const struct rw_snapshot *snapshot)
{
    if (snapshot->slot >= RW_SLOTS)
        return;
    struct open_hold *hold = &correlator->holds[snapshot->slot];
    if (snapshot->serial < hold->serial)
        return;
    if (snapshot->serial > hold->serial) {
        forget(hold);
        hold->serial = snapshot->serial;
    }

    if (snapshot->kind == RW_EVENT_HOLDER) {
        vec_for_each (partner, &hold->partners)
            pair(correlator, snapshot, *partner);
        forget(hold);
        hold->holder = copy_of(snapshot);
    } else if (hold->holder) {
        pair(correlator, hold->holder, snapshot);
    } else {
        vec_push(&hold->partners, copy_of(snapshot));
    }
}

void correlator_free(struct correlator *correlator)
{
    for (int slot = 0; slot < RW_SLOTS; slot++)
        forget(&correlator->holds[slot]);
}
