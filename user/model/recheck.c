#include "model/recheck.h"

#include "base/util.h"

#define WAITS_TO_TELL 2 /* one may be chance */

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

/* A side that takes no lock may still wait for one just before, so one direction says nothing. */
bool recheck_is_ordered(const struct recheck *recheck)
{
    return recheck_result(recheck) == RECHECK_NOT_SEEN &&
           MIN(recheck->sides[0].waits, recheck->sides[1].waits) >= WAITS_TO_TELL;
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

static int progress_of(const struct recheck *recheck)
{
    const struct recheck_side *sides = recheck->sides;
    return sides[0].is_found + sides[1].is_found + !!sides[0].runs + !!sides[1].runs;
}

/* One side in one process, and the other in another, have not been exercised. */
static void add(struct recheck *sum, const struct recheck *added)
{
    enum recheck_result own = recheck_result(sum), other = recheck_result(added);
    if (own == RECHECK_NOT_SEEN && other == RECHECK_NOT_SEEN) {
        for (int i = 0; i < 2; i++) {
            sum->sides[i].runs = count_sum(sum->sides[i].runs, added->sides[i].runs);
            sum->sides[i].holds = count_sum(sum->sides[i].holds, added->sides[i].holds);
            sum->sides[i].waits = count_sum(sum->sides[i].waits, added->sides[i].waits);
        }
    } else if (other < own || (other == own && progress_of(added) > progress_of(sum))) {
        *sum = *added;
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
