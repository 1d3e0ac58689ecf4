#include "policy/queues.h"

#include "base/util.h"
#include "policy/odds.h"

#define LEAST_WATCHED_PART 8 /* holds on several threads can add up to more than the time */

void queues_note_probed(struct queues *queues, struct site *site)
{
    *(site->is_load ? &queues->stats->loads_probed : &queues->stats->stores_probed) +=
        !site->was_probed;
    site->was_probed = true;
}

enum stage {
    STAGE_UNCOUNTED,
    STAGE_NEVER_SHARED,
    STAGE_NEVER_HELD,
    STAGE_HELD_IN_VAIN,
};

static enum stage stage_of(const struct site *site)
{
    if (site->is_load || site->history->has_raced)
        return STAGE_UNCOUNTED;
    if (!site_is_shared(site))
        return STAGE_NEVER_SHARED;
    return site->history->holds ? STAGE_HELD_IN_VAIN : STAGE_NEVER_HELD;
}

static void count_stage(struct stats *stats, const struct site *site)
{
    uint64_t uncounted = 0;
    uint64_t *counts[] = {
        [STAGE_UNCOUNTED] = &uncounted,
        [STAGE_NEVER_SHARED] = &stats->stores_never_shared,
        [STAGE_NEVER_HELD] = &stats->stores_never_held,
        [STAGE_HELD_IN_VAIN] = &stats->stores_held_in_vain,
    };
    --*counts[site->history->stage];
    site->history->stage = stage_of(site);
    ++*counts[site->history->stage];
}

static void observe(struct queues *queues, struct site *site, const struct observation *seen)
{
    if (!site->history) {
        queues->stats->stores_run += !site->is_load;
        probe_queue_note_running(&queues->probes,
                                 (struct function_ref){site->module, site->function});
    }
    struct observation before = site->history ? site->history->seen : (struct observation){0};
    queues->stats->stores_shared += !site->is_load && seen->shared_hits && !before.shared_hits;
    site_change(site, SITE_RUNS);
    hold_queue_observe(&queues->holds, site, seen);
    count_stage(queues->stats, site);
    if (!before.hits || (seen->repeat_hits && !before.repeat_hits))
        readers_follow(&queues->probes.readers, site);
}

void queues_note_report(struct queues *queues, struct site *site, const struct site_report *report,
                        int64_t watched_ns)
{
    if (!report->hits && !site->history)
        return;
    struct observation seen = {
        .hits = report->hits,
        .repeat_hits = report->repeat_hits,
        .shared_hits = report->shared_hits,
        .near_hits = report->near_hits,
        .foreign_hits = report->foreign_hits,
        .private_hits = report->private_hits,
        /* Time in a hold says nothing of how often the site would have run. */
        .watched_ns = MAX(watched_ns - report->held_ns, watched_ns / LEAST_WATCHED_PART),
    };
    bool may_await_foreign = site->state == SITE_PERMITTED && site_can_await_foreign(site);
    observe(queues, site, &seen);
    /* Its permit would otherwise wait for ever for a run that there is no reason to expect. */
    if (!report->holds && may_await_foreign && !site_can_await_foreign(site)) {
        queues->stats->outcomes[OUTCOME_permit_lapsed]++;
        site_change(site, SITE_LOSES_PERMIT);
    }
    if (!report->holds)
        return;
    *(site->is_load ? &queues->stats->loads_held : &queues->stats->stores_held) +=
        !site->history->holds;
    queues->stats->outcomes[OUTCOME_permit_used] += site->state == SITE_PERMITTED;
    hold_queue_charge(&queues->holds, site, report->holds, report->held_ns);
    site_change(site, SITE_LOSES_PERMIT);
    count_stage(queues->stats, site);
    readers_follow(&queues->probes.readers, site);
}

/* News of a hold can come ahead of its batch's report. */
static void note_running(struct queues *queues, struct site *site)
{
    if (!site->history)
        observe(queues, site, &(struct observation){0});
}

static void note_reader(struct queues *queues, struct site *store, struct site *load)
{
    bool is_first = !store->history->reader;
    store->history->reader = load;
    if (!is_first)
        return;
    site_vec found = {0};
    order_issue(queues->probes.executor,
                (struct order){ORDER_FIND_LOCK, .sites = &store, .found = &found});
    store->history->lock = found.count ? found.items[0] : NULL;
    vec_free(&found);
}

void queues_note_near_miss(struct queues *queues, const struct near_miss *near_miss)
{
    struct site *site = near_miss->site;
    queues->stats->near_misses++;
    note_running(queues, site);
    struct site *reader = NULL;
    for (size_t i = near_miss->partner_count; i-- > 0;) {
        struct site *partner = near_miss->partners[i];
        note_running(queues, partner);
        hold_queue_note_partner(&queues->holds, partner, site);
        count_stage(queues->stats, partner);
        site->history->meets_unlocked |= site_seems_unlocked(partner);
        reader = odds_suggest_handover(site, partner) ? partner : reader;
        if (partner != site && partner->module == site->module) {
            site->history->partner = partner;
            partner->history->partner = partner->history->partner ?: site;
        }
    }
    if (reader)
        note_reader(queues, site, reader);
    hold_queue_note_near_miss(&queues->holds, site, near_miss->gap_ns);
    count_stage(queues->stats, site);
}

void queues_note_overlap(struct queues *queues, struct site *site, enum overlap_result result)
{
    note_running(queues, site);
    hold_queue_note_overlap(&queues->holds, site, result);
    count_stage(queues->stats, site);
}

void queues_note_writer(struct queues *queues, struct site *site)
{
    site->code_class = CODE_CLASS_OWN;
    note_running(queues, site);
    hold_queue_note_partner(&queues->holds, site, NULL);
}

void queues_release(struct queues *queues, struct site *site, enum urgency urgency)
{
    if (site->state == SITE_PERMITTED) {
        queues->stats->outcomes[OUTCOME_permit_lapsed]++;
        hold_queue_charge(&queues->holds, site, 0, 0);
    }
    site_change(site, SITE_LOSES_PROBE);
    if (site->state == SITE_QUEUED)
        probe_queue_put_back(&queues->probes, site, urgency);
}

void queues_retire(struct queues *queues, struct site *site, enum outcome why)
{
    queues->stats->outcomes[why] += site->state != SITE_RETIRED;
    queues->stats->outcomes[OUTCOME_permit_lapsed] += site->state == SITE_PERMITTED;
    site_change(site, SITE_RETIRES);
}
