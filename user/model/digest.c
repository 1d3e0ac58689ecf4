#include "model/digest.h"

#include <search.h>

#include "base/util.h"

/* An entry of `origins_by_process`. A pid may come round again, in another pod or build. */
struct known_process {
    uintptr_t key[7];
    size_t index;
};

static int compare_processes(const void *first, const void *second)
{
    const struct known_process *a = first, *b = second;
    return memcmp(a->key, b->key, sizeof(a->key));
}

static struct origin *origin_for(struct digest *digest, const struct run_info *info)
{
    struct known_process *process = xcalloc(1, sizeof(*process));
    *process = (struct known_process){
        {info->pid, (uintptr_t)info->host, (uintptr_t)info->executable, (uintptr_t)info->build_id,
         (uintptr_t)info->container, (uintptr_t)info->pod, (uintptr_t)info->pod_namespace},
        digest->origins.count,
    };
    struct known_process **known = tsearch(process, &digest->origins_by_process, compare_processes);
    if (*known == process)
        vec_push(&digest->origins, (struct origin){.info = *info, .complete = true});
    else
        free(process);
    return &digest->origins.items[(*known)->index];
}

static void add_stats(struct stats *sum, const struct stats *added)
{
#define X(name) sum->name = count_sum(sum->name, added->name);
    STATS_COUNTERS(X)
#undef X
    for (size_t i = 0; i < DROP_CAUSE_COUNT; i++)
        sum->dropped[i] = count_sum(sum->dropped[i], added->dropped[i]);
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        sum->outcomes[i] = count_sum(sum->outcomes[i], added->outcomes[i]);
    stats_note_unsampled(sum, added->unsampled);
}

/* Each recording of a process counts the same threads and code again, so the largest stands. */
static struct stats news_in(const struct stats *stats, const struct stats *known)
{
    struct stats news = *stats;
#define ONLY_THE_RISE(name) news.name -= MIN(news.name, known->name)
    ONLY_THE_RISE(threads);
    ONLY_THE_RISE(modules);
    ONLY_THE_RISE(functions_known);
    ONLY_THE_RISE(functions_scanned);
    ONLY_THE_RISE(functions_skipped);
    ONLY_THE_RISE(stores_known);
    ONLY_THE_RISE(stores_probed);
    ONLY_THE_RISE(stores_run);
    ONLY_THE_RISE(stores_shared);
    ONLY_THE_RISE(stores_held);
    ONLY_THE_RISE(stores_never_shared);
    ONLY_THE_RISE(stores_never_held);
    ONLY_THE_RISE(stores_held_in_vain);
    ONLY_THE_RISE(loads_probed);
    ONLY_THE_RISE(loads_held);
#undef ONLY_THE_RISE
    return news;
}

static uint32_t add_origin(struct digest *digest, const struct run *run)
{
    struct origin *origin = origin_for(digest, &run->info);
    if (run->info.started_unix_ns < origin->info.started_unix_ns)
        origin->info = run->info;
    origin->recordings++;
    origin->complete &= run->complete;

    struct stats news = news_in(&run->stats, &origin->stats);
    add_stats(&origin->stats, &news);
    add_stats(&digest->stats, &news);
    return origin - digest->origins.items;
}

static void add_occurrence(struct finding *finding, const struct occurrence *added)
{
    size_t at = finding->occurrences.count;
    while (at && finding->occurrences.items[at - 1].origin > added->origin)
        at--;
    if (at && finding->occurrences.items[at - 1].origin == added->origin) {
        struct occurrence *known = &finding->occurrences.items[at - 1];
        known->verdict = MAX(known->verdict, added->verdict);
        known->count = count_sum(known->count, added->count);
        known->first_seen_unix_ns = MIN(known->first_seen_unix_ns, added->first_seen_unix_ns);
        known->last_seen_unix_ns = MAX(known->last_seen_unix_ns, added->last_seen_unix_ns);
        return;
    }
    vec_push(&finding->occurrences, *added);
    struct occurrence *slot = &finding->occurrences.items[at];
    memmove(slot + 1, slot, (vec_last(&finding->occurrences) - slot) * sizeof(*slot));
    *slot = *added;
}

/* It stays, with no occurrences, until the digest is finished. */
static void absorb(struct finding *finding, struct finding *other)
{
    vec_for_each (occurrence, &other->occurrences)
        add_occurrence(finding, occurrence);
    vec_free(&other->occurrences);
    if (race_merge(&finding->race, &other->race))
        finding->origin = other->origin;
}

static void add_race(struct digest *digest, uint32_t origin, int64_t started_ns, struct race *race)
{
    struct finding added = {.race = *race, .origin = origin};
    identity_add_own_id(&added.race.keys, race->id);
    /* Unsigned, because a file may hold any time at all. */
    vec_push(&added.occurrences,
             (struct occurrence){
                 .origin = origin,
                 .verdict = race->verdict,
                 .count = race->count,
                 .first_seen_unix_ns = (uint64_t)started_ns + race->first_seen_ns,
                 .last_seen_unix_ns = (uint64_t)started_ns + race->last_seen_ns,
             });

    const char *executable = digest->origins.items[origin].info.executable;
    struct finding *same = digest_find_same(digest, &added.race, executable);
    if (!same) {
        vec_push(&digest->findings, added);
        digest_index(digest, vec_last(&digest->findings));
        return;
    }
    /* It may show that two findings are one, unless all that it has is an id. */
    bool may_join = !identity_is_only_id(&added.race.keys);
    absorb(same, &added);
    for (struct finding *other;
         may_join && (other = digest_find_same(digest, &same->race, executable));)
        absorb(same, other);
    digest_index(digest, same);
}

static void add_run(struct digest *digest, struct run *run)
{
    uint32_t origin = add_origin(digest, run);
    vec_for_each (race, &run->races)
        add_race(digest, origin, run->info.started_unix_ns, race);
    run->races.count = 0;
    shared_variables_merge(&digest->variables, &run->variables, DIGEST_MAX_SHARED_VARIABLES);
    rechecks_merge(&digest->rechecks, &run->rechecks);
    run_free(run);
}

void digest_add(struct digest *digest, struct run *run)
{
    races_join_parts(&run->races);
    add_run(digest, run);
}

static void time_from_origin(const struct digest *digest, struct finding *finding)
{
    uint64_t started_ns = digest->origins.items[finding->origin].info.started_unix_ns;
    vec_for_each (occurrence, &finding->occurrences) {
        if (occurrence->origin == finding->origin) {
            finding->race.first_seen_ns = occurrence->first_seen_unix_ns - started_ns;
            finding->race.last_seen_ns = occurrence->last_seen_unix_ns - started_ns;
        }
    }
}

int finding_compare_urgency(const void *first, const void *second)
{
    const struct finding *a = first, *b = second;
    int order = race_compare_urgency(&a->race, &b->race);
    order = order ?: COMPARE(finding_first_seen_unix_ns(a), finding_first_seen_unix_ns(b));
    return order ?: COMPARE(a->race.id, b->race.id);
}

static void remove_absorbed(struct digest *digest)
{
    vec_remove_if(finding, &digest->findings, !finding->occurrences.count);
    digest_findings_moved(digest);
    vec_for_each (finding, &digest->findings)
        time_from_origin(digest, finding);
}

void races_join_parts(race_vec *races)
{
    struct digest digest = {0};
    add_run(&digest, &(struct run){.races = *races});
    remove_absorbed(&digest);
    *races = (race_vec){0};
    vec_for_each (finding, &digest.findings) {
        vec_remove_if(key, &finding->race.keys, key->kind == KEY_ADDRESS);
        identity_add_own_id(&finding->race.keys, finding->race.id);
        vec_push(races, finding->race);
        finding->race = (struct race){0};
    }
    digest_free(&digest);
}

race_vec races_outline(const race_vec *parts)
{
    race_vec races = {0};
    vec_for_each (part, parts) {
        vec_push(&races, (struct race){.id = part->id, .verdict = part->verdict});
        identity_merge(&vec_last(&races)->keys, &part->keys);
    }
    races_join_parts(&races);
    return races;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct finding *)a)->race.id, ((const struct finding *)b)->race.id);
}

/* Namesakes, as in two programs, keep the id that they share as a former one. */
static void make_ids_distinct(struct digest *digest)
{
    vec_sort(&digest->findings, compare_ids);
    uint64_t last_id = 0;
    vec_for_each (finding, &digest->findings) {
        struct race *race = &finding->race;
        bool is_shared = (finding > digest->findings.items && race->id == last_id) ||
                         (finding < vec_last(&digest->findings) && race->id == finding[1].race.id);
        last_id = race->id;
        identity_add_own_id(&race->keys, race->id);
        if (is_shared)
            race->id += identity_distinction(&race->keys);
        identity_add_own_id(&race->keys, race->id);
    }
}

void digest_finish(struct digest *digest)
{
    remove_absorbed(digest);
    make_ids_distinct(digest);
    /* A race that a report has suppressed is no longer there to point to. */
    vec_for_each (shared, &digest->variables) {
        const struct finding *finding =
            shared->race_id ? digest_find(digest, shared->race_id) : NULL;
        shared->race_id = finding ? finding->race.id : 0;
        shared->verdict = finding ? finding->race.verdict : VERDICT_POSSIBLE;
    }
    vec_for_each (recheck, &digest->rechecks) {
        const struct finding *finding =
            recheck->race_id ? digest_find(digest, recheck->race_id) : NULL;
        recheck->race_id = finding ? finding->race.id : recheck->race_id;
    }
    vec_sort(&digest->variables, shared_variable_compare_heat);
    vec_sort(&digest->findings, finding_compare_urgency);
    digest_findings_moved(digest);
}

void digest_free(struct digest *digest)
{
    digest_findings_moved(digest);
    vec_for_each (finding, &digest->findings)
        finding_free(finding);
    vec_free(&digest->findings);
    vec_free(&digest->origins);
    shared_variables_free(&digest->variables);
    vec_free(&digest->rechecks);
    tdestroy(digest->origins_by_process, free);
    *digest = (struct digest){0};
}

int64_t finding_first_seen_unix_ns(const struct finding *finding)
{
    int64_t first = INT64_MAX;
    vec_for_each (occurrence, &finding->occurrences)
        first = MIN(first, occurrence->first_seen_unix_ns);
    return first;
}

int64_t finding_last_seen_unix_ns(const struct finding *finding)
{
    int64_t last = INT64_MIN;
    vec_for_each (occurrence, &finding->occurrences)
        last = MAX(last, occurrence->last_seen_unix_ns);
    return last;
}

void finding_free(struct finding *finding)
{
    race_free(&finding->race);
    vec_free(&finding->occurrences);
}
