#include "policy/queues.h"

#include "base/clock.h"
#include "base/util.h"

/* About what it takes to put a probe in and take it out, so that a wasted turn is not free. */
#define TURN_OVERHEAD (300 * MICROSECOND)

#define TAKE(counter) __atomic_exchange_n(&(counter), 0, __ATOMIC_RELAXED)

void site_bind(struct plan *plan, struct store *store, struct rw_site *site)
{
    *site = (struct rw_site){.extent = store->extent,
                             .resume_offset = store->resume_offset,
                             .never_park = store->never_park,
                             .lead = store->lead,
                             .base_slot = store->base_slot};
    store->site = site;
    store->module->probed_stores++;
    plan->stats->stores_probed += !store->was_probed;
    store->was_probed = true;
}

static void observe(struct plan *plan, struct store *store, const struct observation *seen)
{
    if (!store->running) {
        plan->stats->stores_run++;
        catalog_note_running(&plan->catalog, store_address(store));
    }
    if (seen->shared_hits && !(store->running && store->running->seen.shared_hits))
        plan->stats->stores_shared++;
    turns_observe(&plan->turns, store, seen);
}

void site_note_writer(struct plan *plan, struct store *store)
{
    store->code_class = CODE_CLASS_OWN;
    if (!store->running)
        observe(plan, store, &(struct observation){0});
}

void site_note_holds(struct plan *plan, struct store *store, unsigned holds)
{
    plan->stats->stores_held += holds && !store->running->holds;
    turns_end(&plan->turns, store, holds, TURN_OVERHEAD);
}

void site_collect(struct plan *plan, struct store *store, int64_t watched_ns)
{
    struct rw_site *site = store->site;
    if (!site->hits && !store->running)
        return;
    sharing_note_site(&plan->sharing, store, site);
    unsigned holds = TAKE(site->holds);
    struct observation seen = {
        .hits = TAKE(site->hits),
        .shared_hits = TAKE(site->shared_hits),
        .private_hits = TAKE(site->private_hits),
        /* Time in a hold says nothing of how often the store would have run. */
        .watched_ns =
            MAX(watched_ns - (int64_t)holds * site->hold_us * MICROSECOND, watched_ns / 8),
    };
    observe(plan, store, &seen);
    if (holds)
        site_note_holds(plan, store, holds);
}

void site_unbind(struct plan *plan, struct store *store)
{
    store->site->permit = RW_PERMIT_NONE;
    store->site = NULL;
    store->module->probed_stores--;
    store->retired |= store->module->gone;
    if (store->running && store->running->has_turn)
        site_note_holds(plan, store, 0);
}
