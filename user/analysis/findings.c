#include "analysis/findings.h"

#include "analysis/access_decode.h"
#include "analysis/race_table.h"
#include "analysis/suppressions.h"
#include "base/clock.h"
#include "base/util.h"
#include "policy/tunables.h"

#define NAMING_SHARE 50 /* naming the shared addresses may take a fiftieth of the budget */
#define LEAST_NAMING_TIME (10 * MILLISECOND)

static struct site_overlaps *overlaps_at(struct findings *findings, const struct site *site)
{
    vec_for_each (known, &findings->sites) {
        if (known->site == site)
            return known;
    }
    vec_push(&findings->sites, (struct site_overlaps){.site = site});
    return vec_last(&findings->sites);
}

static void note_suppressed_id(struct run *run, uint64_t id)
{
    vec_for_each (known, &run->suppressed_ids) {
        if (*known == id)
            return;
    }
    vec_push(&run->suppressed_ids, id);
}

/* A race that has an unsuppressed overlap too is reported, and so is not among these. */
static void count_suppressed_races(struct run *run)
{
    run->stats.races_suppressed = run->suppressed_ids.count;
    vec_for_each (id, &run->suppressed_ids) {
        vec_for_each (race, &run->races)
            run->stats.races_suppressed -= race->id == *id && !race->part;
    }
}

/* Overlaps are suppressed one by one, before the race table groups them. `site` may be NULL. */
static bool suppress(struct findings *findings, const struct overlap *overlap, struct site *site)
{
    struct suppressions *rules = findings->scanner->options->suppressions;
    if (!rules)
        return false;
    uint64_t id = identity_id(&overlap->keys);
    struct site_overlaps *known = overlaps_at(findings, site);
    if (!suppressions_match(rules, &overlap->keys, overlap->accesses)) {
        known->reported = true;
        return false;
    }

    findings->run->stats.overlaps_suppressed++;
    note_suppressed_id(findings->run, id);
    count_suppressed_races(findings->run);
    known->suppressed++;
    if (site && !known->reported &&
        (known->suppressed >= SUPPRESSED_TO_RETIRE ||
         suppressions_match_store(rules, &overlap->accesses[1])))
        policy_note_suppressed(findings->policy, site);
    return true;
}

/* As in struct race, the held side is the second. Either site may be NULL. */
static void report(struct findings *findings, struct overlap *overlap, struct site *const sites[2])
{
    enum news news;
    const struct race *race = race_table_add(&findings->run->races, overlap, &news);
    bool store_is_held = sites[1] && !sites[1]->is_load;
    sharing_note_race(&findings->sharing, store_is_held ? sites[1] : sites[0], race);
    for (int side = 0; side < 2; side++)
        policy_note_overlap(findings->policy, sites[side],
                            news != NEWS_NONE ? OVERLAP_NEW_RACE : OVERLAP_KNOWN_RACE);
    count_suppressed_races(findings->run);
    if (news != NEWS_RACE)
        return;
    findings->listener(findings->listener_context, race, RACE_FOUND);
    creation_stacks_request(&findings->creation_stacks, race);
}

static struct site *site_of(const struct findings *findings, const struct rw_snapshot *snapshot)
{
    return function_scanner_site_at(findings->scanner, snapshot->registers[RW_IP],
                                    snapshot->position == RW_AFTER);
}

static void add_overlap(void *context, const struct rw_snapshot *holder,
                        const struct rw_snapshot *partner)
{
    struct findings *findings = context;
    struct stats *stats = &findings->run->stats;
    struct overlap overlap =
        overlap_decode(findings->scanner->modules, findings->scanner->process, holder, partner);
    overlap.time_ns = (int64_t)stats->elapsed_ns;
    overlap.accesses[0].latest_test = findings->test.name;

    struct site *site = site_of(findings, holder);
    sharing_note_overlap(&findings->sharing, site, holder, overlap.accesses);
    stats->overlaps++;
    struct site *sites[] = {overlap.judgement.dropped ? NULL : site_of(findings, partner), site};
    if (!overlap.judgement.dropped)
        rechecker_note_overlap(&findings->rechecker, &overlap, sites);
    if (overlap.judgement.dropped) {
        stats->dropped[overlap.judgement.cause]++;
        policy_note_overlap(findings->policy, site, OVERLAP_HARMLESS);
    } else if (!suppress(findings, &overlap, site)) {
        creation_stacks_recall(&findings->creation_stacks, partner, &overlap.accesses[0]);
        creation_stacks_recall(&findings->creation_stacks, holder, &overlap.accesses[1]);
        report(findings, &overlap, sites);
        return;
    }
    overlap_free(&overlap);
}

static void add_creation(struct findings *findings, const struct rw_snapshot *snapshot)
{
    vec_for_each (race, &findings->run->races) {
        if (creation_stacks_amend(&findings->creation_stacks, snapshot, race))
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

void findings_forget(struct findings *findings, const struct module *module)
{
    vec_remove_if(known, &findings->sites, known->site && known->site->store->module == module);
    creation_stacks_forget(&findings->creation_stacks, module);
    rechecker_forget(&findings->rechecker, module);
    sharing_forget(&findings->sharing, module);
}

static void sum_up_sharing(struct findings *findings)
{
    struct run *run = findings->run;
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    sharing_sum_up(&findings->sharing, findings->scanner->modules,
                   MAX((int64_t)run->stats.budget_ns / NAMING_SHARE, LEAST_NAMING_TIME),
                   &run->variables);
    run->stats.cost_own_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    sharing_free(&findings->sharing);
}

void findings_free(struct findings *findings)
{
    sum_up_sharing(findings);
    rechecker_free(&findings->rechecker);
    correlator_free(&findings->correlator);
    creation_stacks_free(&findings->creation_stacks);
    vec_free(&findings->sites);
}
