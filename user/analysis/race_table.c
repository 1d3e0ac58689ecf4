#include "analysis/race_table.h"

#include "base/intern.h"
#include "base/util.h"

/* They are large, and a recording has room for only so many. */
#define MAX_PENDING_PARTS 1000

static bool same_place(const struct sighting *sighting, int side, const struct access *access)
{
    const struct frame *a = &sighting->frames[side], *b = access->stack.items;
    if (sighting->accesses[side].kind != access->kind || a->module != b->module)
        return false;
    if (!a->line)
        return a->module_address == b->module_address;
    return a->function == b->function && a->file == b->file && a->line == b->line;
}

static struct sighting *find_sighting(const struct race *race, const struct access accesses[2])
{
    vec_for_each (sighting, &race->sightings) {
        for (int first = 0; first < 2; first++) {
            if (same_place(sighting, first, &accesses[0]) &&
                same_place(sighting, !first, &accesses[1]))
                return sighting;
        }
    }
    return NULL;
}

static void describe_sighting(struct sighting *sighting, const struct overlap *overlap)
{
    for (int side = 0; side < 2; side++) {
        sighting->frames[side] = *overlap->accesses[side].stack.items;
        sighting->accesses[side] = access_without_stacks(&overlap->accesses[side]);
    }
    sighting->verdict = overlap->judgement.verdict;
    sighting->reason = intern(overlap->judgement.reason);
    sighting->held_ns = overlap->held_ns;
}

/* The sighting that a race's stacks show always has a place, and it is the first. */
static void count_sighting(struct race *race, const struct overlap *overlap, bool is_shown)
{
    struct sighting *sighting = find_sighting(race, overlap->accesses);
    if (!sighting) {
        if (race->sightings.count == RACE_MAX_SIGHTINGS && !is_shown)
            return;
        race->sightings.count = MIN(race->sightings.count, RACE_MAX_SIGHTINGS - 1);
        vec_push(&race->sightings,
                 (struct sighting){.kind = overlap->kind, .first_seen_ns = overlap->time_ns});
        sighting = vec_last(&race->sightings);
    }
    if (!sighting->count || is_shown || overlap->judgement.verdict > sighting->verdict)
        describe_sighting(sighting, overlap);
    sighting->count++;
    sighting->kind = race_kind_worse(sighting->kind, overlap->kind);
    if (is_shown) {
        struct sighting shown = *sighting;
        *sighting = race->sightings.items[0];
        race->sightings.items[0] = shown;
    }
}

static struct race *find_or_add(race_vec *races, struct overlap *overlap)
{
    uint64_t id = identity_id(&overlap->keys);
    struct race *settled = NULL;
    uint32_t parts = 0, pending_parts = 0;
    vec_for_each (race, races) {
        pending_parts += race->pending != NULL;
        parts += race->id == id;
        if (race->id != id || !identities_match(&race->keys, &overlap->keys, false))
            continue;
        if (!race->pending)
            settled = race;
        else if (overlap->pending && find_sighting(race, overlap->accesses))
            return race;
    }
    if (parts >= RACE_MAX_SIGHTINGS || pending_parts >= MAX_PENDING_PARTS) {
        pending_free(overlap->pending);
        overlap->pending = NULL;
    }
    if (settled && !overlap->pending)
        return settled;
    vec_push(races, (struct race){.id = id, .part = parts, .first_seen_ns = overlap->time_ns});
    return vec_last(races);
}

static enum news news_in(const race_vec *races, const struct overlap *overlap)
{
    enum news news = NEWS_RACE;
    uint64_t id = identity_id(&overlap->keys);
    vec_for_each (race, races) {
        if (race->verdict >= overlap->judgement.verdict &&
            identities_match(&race->keys, &overlap->keys, false))
            news = MIN(news, race->id == id ? NEWS_NONE : NEWS_WRITER);
    }
    return news;
}

static unsigned doubts_of_order(const struct pending *pending)
{
    return pending
               ? pending->sides[0].evidence.may_be_first + pending->sides[1].evidence.may_be_first
               : 0;
}

static void show(struct race *race, struct overlap *overlap)
{
    race->verdict = overlap->judgement.verdict;
    race->reason = intern(overlap->judgement.reason);
    race->held_ns = overlap->held_ns;
    race->revision++;
    struct overlap replaced = {.accesses = {race->accesses[0], race->accesses[1]},
                               .keys = overlap->keys,
                               .pending = race->pending};
    memcpy(race->accesses, overlap->accesses, sizeof(race->accesses));
    race->pending = overlap->pending;
    *overlap = replaced;
}

struct race *race_table_add(race_vec *races, struct overlap *overlap, enum news *news)
{
    *news = news_in(races, overlap);
    struct race *race = find_or_add(races, overlap);
    int order = COMPARE(overlap->judgement.verdict, race->verdict)
                    ?: COMPARE(doubts_of_order(race->pending), doubts_of_order(overlap->pending));
    bool is_shown = !race->count || order > 0;
    race->kind = race->count ? race_kind_worse(race->kind, overlap->kind) : overlap->kind;
    race->count++;
    race->last_seen_ns = overlap->time_ns;
    race->revision += identity_merge(&race->keys, &overlap->keys);
    count_sighting(race, overlap, is_shown);
    if (is_shown)
        show(race, overlap);
    overlap_free(overlap);
    return race;
}
