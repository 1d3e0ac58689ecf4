#include "analysis/race_table.h"

#include <zlib.h>

#include "base/intern.h"
#include "base/util.h"

static uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t state = (uint64_t)crc32_z(0, bytes, size) << 32 | adler32_z(1, bytes, size);
    return random_next(&state);
}

/* Code without names has only its place in the file to go by. */
static uint64_t hash_function(const struct frame *frame)
{
    if (frame->function)
        return hash_bytes(frame->function, strlen(frame->function));
    const char *file = basename(frame->module ?: "");
    uint64_t state =
        hash_bytes(file, strlen(file)) + frame->module_address - frame->function_offset;
    return random_next(&state);
}

uint64_t race_id_of(const struct access accesses[2])
{
    uint64_t writers[2] = {0};
    for (int side = 0; side < 2; side++) {
        if (accesses[side].kind == ACCESS_WRITE)
            writers[side] = hash_function(accesses[side].stack.items);
    }
    return writers[0] == writers[1] ? writers[0] : writers[0] + writers[1];
}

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
        vec_push(&race->sightings, (struct sighting){.kind = overlap->kind});
        sighting = vec_last(&race->sightings);
    }
    if (!sighting->count || overlap->judgement.verdict > sighting->verdict)
        describe_sighting(sighting, overlap);
    sighting->count++;
    sighting->kind = race_kind_worse(sighting->kind, overlap->kind);
    if (is_shown) {
        struct sighting shown = *sighting;
        *sighting = race->sightings.items[0];
        race->sightings.items[0] = shown;
    }
}

static struct race *find_or_add(race_vec *races, uint64_t id, int64_t now_ns)
{
    vec_for_each (race, races) {
        if (race->id == id)
            return race;
    }
    vec_push(races, (struct race){.id = id, .first_seen_ns = now_ns});
    return vec_last(races);
}

struct race *race_table_add(race_vec *races, struct overlap *overlap, bool *is_news)
{
    struct race *race = find_or_add(races, race_id_of(overlap->accesses), overlap->time_ns);
    *is_news = !race->count || overlap->judgement.verdict > race->verdict;
    race->kind = race->count ? race_kind_worse(race->kind, overlap->kind) : overlap->kind;
    race->count++;
    race->last_seen_ns = overlap->time_ns;
    count_sighting(race, overlap, *is_news);

    for (int side = 0; side < 2; side++) {
        access_free(*is_news ? &race->accesses[side] : &overlap->accesses[side]);
        if (*is_news)
            race->accesses[side] = overlap->accesses[side];
    }
    if (*is_news) {
        race->verdict = overlap->judgement.verdict;
        race->reason = intern(overlap->judgement.reason);
        race->held_ns = overlap->held_ns;
    }
    return race;
}
