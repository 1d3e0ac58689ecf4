/* One race, as two runs saw it. They may be of different builds, at different addresses. */
#include "base/util.h"
#include "model/race.h"

static unsigned sides_with_lines(const struct race *race)
{
    return !!access_top(&race->accesses[0])->line + !!access_top(&race->accesses[1])->line;
}

static int compare_evidence(const struct race *a, const struct race *b)
{
    if (a->verdict != b->verdict)
        return COMPARE(a->verdict, b->verdict);
    if (identity_is_only_id(&a->keys) != identity_is_only_id(&b->keys))
        return identity_is_only_id(&a->keys) ? -1 : 1; /* its stacks may be another bug's */
    if (a->top_frames_only != b->top_frames_only)
        return a->top_frames_only ? -1 : 1;
    return COMPARE(sides_with_lines(a), sides_with_lines(b));
}

static bool same_side(const struct sighting *a, int a_side, const struct sighting *b, int b_side)
{
    return a->accesses[a_side].kind == b->accesses[b_side].kind &&
           frame_same_place(&a->frames[a_side], &b->frames[b_side]);
}

static struct sighting *find_sighting(const struct race *race, const struct sighting *wanted)
{
    vec_for_each (sighting, &race->sightings) {
        for (int first = 0; first < 2; first++) {
            if (same_side(sighting, first, wanted, 0) && same_side(sighting, !first, wanted, 1))
                return sighting;
        }
    }
    return NULL;
}

static void add_sighting(struct race *race, const struct sighting *added)
{
    struct sighting *known = find_sighting(race, added);
    if (!known) {
        if (race->sightings.count < RACE_MAX_MERGED_SIGHTINGS)
            vec_push(&race->sightings, *added);
        return;
    }
    uint64_t count = count_sum(known->count, added->count);
    enum race_kind kind = race_kind_worse(known->kind, added->kind);
    int64_t first_seen_ns = MIN(known->first_seen_ns, added->first_seen_ns);
    if (added->verdict > known->verdict)
        *known = *added;
    known->first_seen_ns = first_seen_ns;
    known->count = count;
    known->kind = kind;
}

bool race_merge(struct race *race, struct race *other)
{
    bool is_better = compare_evidence(other, race) > 0;
    if (is_better) {
        struct race worse = *race;
        *race = *other;
        *other = worse;
    }
    identity_merge(&race->keys, &other->keys);
    if (!identity_is_only_id(&race->keys))
        race->id = identity_id(&race->keys);
    race->count = count_sum(race->count, other->count);
    race->kind = race_kind_worse(race->kind, other->kind);
    vec_for_each (sighting, &other->sightings)
        add_sighting(race, sighting);
    race_free(other);
    return is_better;
}
