#include "policy/watches.h"

#include "base/util.h"
#include "policy/tunables.h"

static void pay(const struct watches *watches, int64_t cpu_ns)
{
    budget_assign(&watches->meter->budget, watches->meter->watch_account, cpu_ns);
}

static void order(struct watches *watches, struct watch *watch, enum order_kind kind,
                  int64_t time_ns)
{
    struct order order = {
        .kind = kind,
        .watch = watch - watches->watches,
        .sites = &watch->site,
        .count = watch->site != NULL,
        .hit_limit = kind == ORDER_LEARN_ADDRESS ? LEARN_HIT_LIMIT : WATCH_HIT_LIMIT,
        .time_ns = time_ns,
    };
    pay(watches, order_issue(watches->executor, order).cpu_ns);
}

static void watch_variable(struct watches *watches, struct watch *watch)
{
    const struct budget *budget = &watches->meter->budget;
    if (watches->no_uprobes ? !budget_in_credit(budget, ACCOUNT_SPIN)
                            : budget_hold_credit_ns(budget, ACCOUNT_SURVEY) <= 0)
        return;
    watch->state = WATCH_ON_VARIABLE;
    order(watches, watch, ORDER_WATCH_VARIABLE, WATCH_TIME);
}

static struct site *take_running_site(struct watches *watches)
{
    struct site *site = hold_queue_next(&watches->queues->holds, ACCOUNT_SPIN);
    if (!site)
        return NULL;
    bool is_free = site->state == SITE_WAITING; /* or else another register has it already */
    if (is_free)
        site_change(site, SITE_GETS_PROBE);
    site_change(site, SITE_GETS_PERMIT);
    return is_free ? site : NULL;
}

static struct site *take_unknown_site(struct watches *watches)
{
    struct probe_queue *probes = &watches->queues->probes;
    site_vec sites = {0};
    enum queue queue = probe_queue_pick(probes);
    if (queue != QUEUE_COUNT)
        pay(watches, probe_queue_take(probes, queue, 1, &sites));
    struct site *site = sites.count ? sites.items[0] : NULL;
    vec_free(&sites);
    return site;
}

static void learn_address(struct watches *watches, struct watch *watch)
{
    if (!budget_in_credit(&watches->meter->budget, ACCOUNT_SPIN))
        return;
    if (watch->sites_tried++ % (EXPLORES_FOR_A_PERMIT + 1) == 0)
        watch->site = take_running_site(watches);
    watch->site = watch->site ?: take_unknown_site(watches);
    if (!watch->site)
        return;
    watch->state = WATCH_LEARNING;
    queues_note_probed(watches->queues, watch->site);
    order(watches, watch, ORDER_LEARN_ADDRESS, watch->site->history ? WATCH_TIME : EXPLORE_TIME);
}

int64_t watches_advance(struct watches *watches)
{
    int64_t rest_ns = LONGEST_REST;
    for (struct watch *watch = watches->watches; watch < watches->watches + watches->count;
         watch++) {
        bool guards_variable = watches->has_variable && watch == watches->watches;
        if (watch->state == WATCH_IDLE && guards_variable)
            watch_variable(watches, watch);
        else if (watch->state == WATCH_IDLE && watches->no_uprobes)
            learn_address(watches, watch);
        int64_t wait_ns = budget_wait_ns(&watches->meter->budget, ACCOUNT_SPIN);
        rest_ns = MIN(rest_ns, guards_variable ? WATCH_TIME : MAX(WATCH_REST, wait_ns));
    }
    return rest_ns;
}

static enum outcome outcome_of(const struct watch *watch, const struct watch_report *report)
{
    if (watch->state == WATCH_LEARNING)
        return report->has_address ? OUTCOME_address_learned : OUTCOME_address_missed;
    if (watch->state == WATCH_ON_ADDRESS)
        return report->site.holds ? OUTCOME_watch_held : OUTCOME_watch_not_held;
    return report->writer ? OUTCOME_variable_written : OUTCOME_variable_not_written;
}

void watches_note_report(struct watches *watches, unsigned number,
                         const struct watch_report *report)
{
    struct watch *watch = &watches->watches[number];
    enum outcome outcome = outcome_of(watch, report);
    watches->queues->stats->outcomes[outcome]++;
    pay(watches, report->cpu_ns);
    if (report->writer)
        queues_note_writer(watches->queues, report->writer);
    /* Only a breakpoint counts the site's own runs. */
    if (watch->site)
        queues_note_report(watches->queues, watch->site, &report->site,
                           watch->state == WATCH_LEARNING ? report->watched_ns : 0);

    if (outcome == OUTCOME_address_learned) {
        watch->state = WATCH_ON_ADDRESS;
        order(watches, watch, ORDER_WATCH_ADDRESS, WATCH_TIME);
        return;
    }
    if (watch->site)
        queues_release(watches->queues, watch->site, URGENCY_USUAL);
    watch->site = NULL;
    watch->state = WATCH_IDLE;
}
