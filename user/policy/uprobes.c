#include "policy/uprobes.h"

#include "base/util.h"
#include "policy/tunables.h"

/* --- The survey: finding the sites that run. */

/* A Go value is probed ahead of its stores, maybe on another one. tracefs wants each place once. */
static bool shares_probe(const site_vec *sites, const struct site *site)
{
    vec_for_each (other, sites) {
        if ((*other)->probe_offset == site->probe_offset)
            return true;
    }
    return false;
}

static size_t batch_size(const struct batches *batches, enum queue queue)
{
    bool hits_are_likely =
        queue < QUEUE_SWEEP || (queue == QUEUE_SWEEP + CODE_CLASS_OWN && !batches->uses_tracefs &&
                                batches->counts[PURPOSE_SURVEY] < SMALL_SWEEP_BATCHES);
    return hits_are_likely ? SMALL_BATCH : BATCH_SITES;
}

/* Returns how many sites it took. */
static size_t set_tripwires(struct uprobes *uprobes, enum queue queue, size_t size)
{
    struct batches *batches = &uprobes->batches;
    site_vec sites = {0};
    budget_assign(&batches->meter->budget, ACCOUNT_SURVEY,
                  probe_queue_take(&batches->queues->probes, queue, size, &sites));

    /*
     * Each probe goes in or out under the target's mmap lock, which a thread that is hitting one is
     * slow to give up. So a site that may be hit without a pause gets few to wait for.
     */
    site_vec groups[2] = {0};
    vec_for_each (site, &sites) {
        site_vec *group = &groups[queue < QUEUE_SWEEP && (*site)->in_tight_loop];
        if (!pages_reserve(&uprobes->pages, *site))
            queues_retire(batches->queues, *site, OUTCOME_site_without_page);
        if ((*site)->state == SITE_RETIRED || shares_probe(group, *site))
            queues_release(batches->queues, *site, URGENCY_USUAL);
        else
            vec_push(group, *site);
    }
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        struct permit permits[BATCH_SITES];
        for (size_t k = 0; k < groups[i].count; k++)
            permits[k] = hold_queue_first_permit(&batches->queues->holds, groups[i].items[k]);
        batches_attach(batches, PURPOSE_SURVEY, groups[i].items, permits, groups[i].count);
        vec_free(&groups[i]);
    }
    size_t count = sites.count;
    vec_free(&sites);
    return count;
}

/* Returns whether there is more to do. */
static bool survey(struct uprobes *uprobes, int64_t now_ns)
{
    enum queue queue = probe_queue_pick(&uprobes->batches.queues->probes);
    /* These lead through most of a program, and must leave pages for the code that runs. */
    bool is_open_ended = queue >= QUEUE_SWEEP || queue == QUEUE_STACKED || queue == QUEUE_REACHED;
    if (queue == QUEUE_COUNT || (is_open_ended && !pages_allow_sweep(&uprobes->pages)))
        return false;
    if (batches_make_room(&uprobes->batches, PURPOSE_SURVEY, now_ns))
        set_tripwires(uprobes, queue, batch_size(&uprobes->batches, queue));
    return true;
}

static enum survey_stage survey_stage(const struct queues *queues)
{
    if (!probe_queue_is_empty(&queues->probes, QUEUE_RUNNING))
        return SURVEY_BEHIND;
    if (!probe_queue_is_empty(&queues->probes, QUEUE_STACKED) ||
        !probe_queue_is_empty(&queues->probes, QUEUE_CALLED) ||
        !probe_queue_is_empty(&queues->probes, QUEUE_READERS))
        return SURVEY_FOLLOWING;
    bool has_news = queues->stats->functions_scanned < queues->stats->functions_known;
    for (enum queue queue = 0; has_news && queue < QUEUE_COUNT; queue++) {
        bool is_standard =
            queue == QUEUE_RUNNING_STANDARD || queue == QUEUE_SWEEP + CODE_CLASS_STANDARD_LIBRARY;
        if (!is_standard && !probe_queue_is_empty(&queues->probes, queue))
            return SURVEY_SWEEPING;
    }
    return SURVEY_GLEANING;
}

/*
 * A loop that sets a table up takes its whole batch out, at the very time that the rest are needed.
 * So they begin with one site each, and grow only as the program turns out to be large.
 */
static size_t primed_batch_size(const struct batches *batches, enum queue queue)
{
    size_t size = (size_t)1 << MIN(batches->counts[PURPOSE_SURVEY] / PRIMED_BATCHES_OF_A_SIZE, 7);
    return batches->uses_tracefs ? batch_size(batches, queue) : MIN(size, BATCH_SITES);
}

void uprobes_prime(struct uprobes *uprobes, int64_t now_ns)
{
    static const enum queue queues[] = {QUEUE_RUNNING, QUEUE_CALLED, QUEUE_SWEEP + CODE_CLASS_OWN,
                                        QUEUE_SWEEP + CODE_CLASS_DEPENDENCY};
    struct batches *batches = &uprobes->batches;
    /* What is deferred goes back to its queue, and the program must not wait for retries. */
    const uint64_t *deferred = &batches->queues->stats->outcomes[OUTCOME_batch_deferred];
    uint64_t deferred_before = *deferred;
    size_t primed = 0;
    for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
        while (primed < PRIMED_SITES && *deferred == deferred_before &&
               !probe_queue_is_empty(&batches->queues->probes, queues[i]) &&
               pages_left(&uprobes->pages) && batches_make_room(batches, PURPOSE_SURVEY, now_ns))
            primed += set_tripwires(uprobes, queues[i], primed_batch_size(batches, queues[i]));
    }
}

/* --- Permits: holding those that do. */

/* A partner that comes within microseconds is too soon for a watchpoint, but not for a probe. */
static struct site *partner_to_probe(struct uprobes *uprobes, const struct site *site)
{
    struct site *partner = site->history->partner;
    if (!partner || partner->state != SITE_WAITING || partner->probe_offset == site->probe_offset)
        return NULL;
    bool are_slow = MIN(site_gap_ns(site), site_gap_ns(partner)) >= PAIRED_GAP;
    return are_slow && site_runs_between(partner, site) <= PAIRED_RATIO &&
                   pages_reserve(&uprobes->pages, partner)
               ? partner
               : NULL;
}

/* Returns false if it needed a probe, the cost of which is not known until the next step. */
static bool permit(struct uprobes *uprobes, struct site *site, enum account account, int64_t now_ns)
{
    struct batches *batches = &uprobes->batches;
    struct queues *queues = batches->queues;
    struct permit permits[2] = {hold_queue_permit(&queues->holds, site, account)};
    struct site *lock = permits->reader ? site->history->lock : NULL;
    if (site->state == SITE_STANDING && lock && !batches_have_lock(batches, site)) {
        batches_detach_site(batches, site); /* the two go in together, once it is out */
        return false;
    }
    if (site->state == SITE_STANDING) {
        site_change(site, SITE_GETS_PERMIT);
        order_issue(batches->executor,
                    (struct order){ORDER_PERMIT, .sites = &site, .permits = permits, .count = 1});
        return true;
    }
    if (pages_reserve(&uprobes->pages, site) && (!lock || pages_reserve(&uprobes->pages, lock)) &&
        batches_make_room(batches, PURPOSE_PERMIT, now_ns)) {
        struct site *sites[] = {site, lock ?: partner_to_probe(uprobes, site)};
        size_t count = sites[1] ? 2 : 1;
        if (sites[1] && !lock)
            permits->skip /= 1 + site_runs_between(sites[1], site);
        for (size_t i = 0; i < count; i++)
            site_change(sites[i], SITE_GETS_PROBE);
        site_change(site, SITE_GETS_PERMIT);
        batches_attach(batches, PURPOSE_PERMIT, sites, permits, count);
        if (lock && site->state == SITE_PERMITTED && !batches_have_lock(batches, site)) {
            site->history->lock = NULL; /* its probe was refused */
            batches_detach_site(batches, site);
        }
    } else {
        queues->stats->outcomes[OUTCOME_permit_without_room]++;
        hold_queue_charge(&queues->holds, site, 0, 0);
    }
    return false;
}

/* Returns whether there is more to do. */
static bool permit_spins(struct uprobes *uprobes, int64_t now_ns)
{
    for (int given = 0; given < PERMITS_IN_A_STEP; given++) {
        struct site *site = hold_queue_next(&uprobes->batches.queues->holds, ACCOUNT_SPIN);
        if (!site)
            return false;
        if (!permit(uprobes, site, ACCOUNT_SPIN, now_ns))
            break;
    }
    return true;
}

static void permit_new_sites(struct uprobes *uprobes, int64_t now_ns)
{
    const struct budget *budget = &uprobes->batches.meter->budget;
    for (int given = 0; given < PERMITS_IN_A_STEP && budget_has_reserve(budget, ACCOUNT_SPIN);
         given++) {
        struct site *site = hold_queue_next_new(&uprobes->batches.queues->holds);
        if (!site)
            return;
        permit(uprobes, site, ACCOUNT_SPIN, now_ns);
    }
}

static void permit_park(struct uprobes *uprobes, int64_t now_ns)
{
    if (now_ns - uprobes->park_permitted_ns < PARK_PERMIT_INTERVAL)
        return;
    uprobes->park_permitted_ns = now_ns;
    struct site *site = hold_queue_next(&uprobes->batches.queues->holds, ACCOUNT_PARK);
    if (site)
        permit(uprobes, site, ACCOUNT_PARK, now_ns);
}

/* Returns whether the account has more to do once it is in credit. */
static bool spend(struct uprobes *uprobes, enum account account, int64_t now_ns)
{
    if (!budget_in_credit(&uprobes->batches.meter->budget, account))
        return true;
    if (account == ACCOUNT_SURVEY)
        return survey(uprobes, now_ns);
    if (account == ACCOUNT_SPIN)
        return permit_spins(uprobes, now_ns);
    permit_park(uprobes, now_ns);
    return false;
}

int64_t uprobes_advance(struct uprobes *uprobes, int64_t now_ns)
{
    struct budget *budget = &uprobes->batches.meter->budget;
    budget->stage = survey_stage(uprobes->batches.queues);
    permit_new_sites(uprobes, now_ns);
    int64_t rest_ns = LONGEST_REST;
    for (enum account account = 0; account < ACCOUNT_COUNT; account++) {
        bool has_more = spend(uprobes, account, now_ns);
        budget->worths[account] = uprobes->batches.queues->holds.worths[account];
        if (has_more)
            rest_ns = MIN(rest_ns, budget_wait_ns(budget, account));
    }
    return rest_ns;
}
