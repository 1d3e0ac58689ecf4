#include "sampler/findings.h"

#include "detect/ledger.h"
#include "sampler/witness.h"

static void mark_known(struct findings *findings, const struct rw_snapshot *holder)
{
    struct store *store = catalog_store_at(&findings->plan->catalog, holder->registers[RW_IP],
                                           holder->position == RW_AFTER);
    if (store && store->running)
        store->running->in_known_race = true;
}

static void add_overlap(void *context, const struct rw_snapshot *holder,
                        const struct rw_snapshot *partner)
{
    struct findings *findings = context;
    struct stats *stats = &findings->run->stats;
    struct overlap overlap = {
        .time_ns = (int64_t)stats->elapsed_ns,
        .held_ns = (int64_t)partner->held_ns,
    };
    const module_vec *modules = findings->plan->catalog.modules;
    struct evidence evidence[2];
    witness(modules, findings->process, partner, &overlap.accesses[0], &evidence[0]);
    witness(modules, findings->process, holder, &overlap.accesses[1], &evidence[1]);
    evidence[0].may_be_first = partner->armed_first;
    evidence[1].may_be_first = partner->holder_past;
    overlap.judgement = judge(&evidence[0], &evidence[1]);

    stats->overlaps++;
    if (overlap.judgement.dropped) {
        stats->dropped[overlap.judgement.cause]++;
        access_free(&overlap.accesses[0]);
        access_free(&overlap.accesses[1]);
        return;
    }
    if (overlap.judgement.verdict == VERDICT_CONFIRMED)
        mark_known(findings, holder);
    bool is_news;
    const struct race *race = ledger_add(&findings->run->races, &overlap, &is_news);
    if (!is_news)
        return;
    findings->listener(findings->listener_context, race, RACE_FOUND);
    creations_request(&findings->creations, race);
}

static void add_creation(struct findings *findings, const struct rw_snapshot *snapshot)
{
    vec_for_each (race, &findings->run->races) {
        if (creations_amend(&findings->creations, snapshot, race))
            findings->listener(findings->listener_context, race, RACE_AMENDED);
    }
}

void findings_add(struct findings *findings, const struct rw_snapshot *snapshot)
{
    findings->correlator.on_overlap = add_overlap;
    findings->correlator.context = findings;
    if (snapshot->kind == RW_EVENT_STACK)
        add_creation(findings, snapshot);
    else
        correlator_add(&findings->correlator, snapshot);
}

void findings_free(struct findings *findings)
{
    correlator_free(&findings->correlator);
    creations_free(&findings->creations);
}
