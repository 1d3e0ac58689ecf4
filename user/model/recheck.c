#include "model/recheck.h"

#include "base/util.h"

/* Were the sides not ordered, an arrival would be four times as likely in a hold as just after. */
#define WAITS_TO_TELL 3

bool recheck_side_is_known(const struct recheck_side *side)
{
    return side->frame.function || side->frame.module;
}

enum recheck_result recheck_result(const struct recheck *recheck)
{
    if (recheck->race_id)
        return recheck->verdict == VERDICT_CONFIRMED ? RECHECK_STILL_THERE : RECHECK_POSSIBLE;
    const struct recheck_side *sides = recheck->sides;
    for (int side = 0; side < 2; side++) {
        if (recheck_side_is_known(&sides[side]) && !sides[side].runs)
            return RECHECK_NOT_EXERCISED;
    }
    return sides[0].holds || sides[1].holds ? RECHECK_NOT_SEEN : RECHECK_NOT_EXERCISED;
}

bool recheck_is_ordered(const struct recheck *recheck)
{
    return recheck_result(recheck) == RECHECK_NOT_SEEN && recheck->waits >= WAITS_TO_TELL;
}

size_t rechecks_count(const recheck_vec *rechecks, enum recheck_result result)
{
    size_t count = 0;
    vec_for_each (recheck, rechecks)
        count += recheck_result(recheck) == result;
    return count;
}

static bool is_same_side(const struct recheck_side *a, const struct recheck_side *b)
{
    return a->kind == b->kind && a->frame.function == b->frame.function &&
           a->frame.file == b->frame.file && a->frame.line == b->frame.line &&
           a->frame.module_address == b->frame.module_address;
}

static void add(struct recheck *sum, const struct recheck *added)
{
    for (int i = 0; i < 2; i++) {
        struct recheck_side *side = &sum->sides[i];
        side->line = side->is_found ? side->line : added->sides[i].line;
        side->is_found |= added->sides[i].is_found;
        side->sites = MAX(side->sites, added->sides[i].sites);
        side->runs = count_sum(side->runs, added->sides[i].runs);
        side->holds = count_sum(side->holds, added->sides[i].holds);
    }
    sum->waits = count_sum(sum->waits, added->waits);
    if (added->race_id && (!sum->race_id || added->verdict > sum->verdict)) {
        sum->race_id = added->race_id;
        sum->verdict = added->verdict;
    }
}

void rechecks_merge(recheck_vec *rechecks, recheck_vec *other)
{
    size_t known = rechecks->count;
    vec_for_each (added, other) {
        size_t i = 0;
        while (i < known && !(is_same_side(&rechecks->items[i].sides[0], &added->sides[0]) &&
                              is_same_side(&rechecks->items[i].sides[1], &added->sides[1])))
            i++;
        if (i < known)
            add(&rechecks->items[i], added);
        else if (rechecks->count < MOST_RECHECKS)
            vec_push(rechecks, *added);
    }
    vec_free(other);
}
