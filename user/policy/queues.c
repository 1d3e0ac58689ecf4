#include "policy/queues.h"

#include "base/util.h"

#define LEAST_WATCHED_PART 8 /* holds on several threads can add up to more than the time */

void queues_note_probed(struct queues *queues, struct site *site)
{
    queues->stats->stores_probed += !site->was_probed;
    site->was_probed = true;
}

static void observe(struct queues *queues, struct site *site, const struct observation *seen)
{
    if (!site->history) {
        queues->stats->stores_run++;
        probe_queue_note_running(&queues->probes,
                                 (struct function_ref){site->module, site->function});
    }
    if (seen->shared_hits && !(site->history && site->history->seen.shared_hits))
        queues->stats->stores_shared++;
    site_change(site, SITE_RUNS);
    hold_queue_observe(&queues->holds, site, seen);
}

void queues_note_report(struct queues *queues, struct site *site, const struct site_report *report,
                        int64_t watched_ns)
{
    if (!report->hits && !site->history)
        return;
    struct observation seen = {
        .hits = report->hits,
        .shared_hits = report->shared_hits,
        .private_hits = report->private_hits,
        /* Time in a hold says nothing of how often the site would have run. */
        .watched_ns = MAX(watched_ns - report->held_ns, watched_ns / LEAST_WATCHED_PART),
    };
    observe(queues, site, &seen);
    if (!report->holds)
        return;
    queues->stats->stores_held += !site->history->holds;
    queues->stats->outcomes[OUTCOME_permit_used] += site->state == SITE_PERMITTED;
    hold_queue_charge(&queues->holds, site, report->holds);
    site_change(site, SITE_IS_HELD);
}

void queues_note_writer(struct queues *queues, struct site *site)
{
    site->code_class = CODE_CLASS_OWN;
    if (!site->history)
        observe(queues, site, &(struct observation){0});
}

void queues_release(struct queues *queues, struct site *site, bool soon)
{
    if (site->state == SITE_PERMITTED) {
        queues->stats->outcomes[OUTCOME_permit_lapsed]++;
        hold_queue_charge(&queues->holds, site, 0);
    }
    site_change(site, SITE_LOSES_PROBE);
    if (site->state == SITE_QUEUED)
        probe_queue_put_back(&queues->probes, site, soon);
}

void queues_retire(struct queues *queues, struct site *site, enum outcome why)
{
    queues->stats->outcomes[why] += site->state != SITE_RETIRED;
    queues->stats->outcomes[OUTCOME_permit_lapsed] += site->state == SITE_PERMITTED;
    site_change(site, SITE_RETIRES);
}
