#include "analysis/rechecker.h"

#include "base/util.h"
#include "runtime/function_key.h"

recheck_vec rechecks_begin(const race_vec *known)
{
    recheck_vec results = {0};
    for (size_t i = 0; known && i < known->count; i++) {
        struct recheck result = {0};
        for (int side = 0; side < 2; side++) {
            const struct access *access = &known->items[i].accesses[side];
            result.sides[side].kind = access->kind;
            if (access->stack.count)
                result.sides[side].frame = *stack_own_frame(&access->stack);
        }
        vec_push(&results, result);
    }
    return results;
}

static struct recheck_side *side_of(const struct rechecker *rechecker,
                                    const struct known_site *known)
{
    return &rechecker->results->items[known->race].sides[known->side];
}

void rechecker_aim(struct rechecker *rechecker, struct function_scanner *scanner,
                   struct module *module)
{
    size_t first = rechecker->sites.count;
    if (rechecker->known)
        known_sites_find(rechecker->known, scanner, module, &rechecker->sites);
    for (size_t i = first; i < rechecker->sites.count; i++) {
        const struct known_site *known = &rechecker->sites.items[i];
        struct recheck_side *side = side_of(rechecker, known);
        side->sites += known->role == ROLE_SIDE;
        side->is_found |= known->role != ROLE_NONE;
        side->line = known->line ?: side->line;
        policy_aim_at(rechecker->policy, known->site, known->weight);
    }
}

static void count(const struct rechecker *rechecker, const struct known_site *known)
{
    const struct site_history *history = known->site->history;
    if (!history || known->role == ROLE_NONE)
        return;
    side_of(rechecker, known)->runs += MAX(history->seen.hits, 1);
    side_of(rechecker, known)->holds += known->role == ROLE_SIDE ? history->holds : 0;
}

void rechecker_forget(struct rechecker *rechecker, const struct module *module)
{
    vec_for_each (known, &rechecker->sites) {
        if (known->site->store->module == module)
            count(rechecker, known);
    }
    vec_remove_if(known, &rechecker->sites, known->site->store->module == module);
}

void rechecker_free(struct rechecker *rechecker)
{
    vec_for_each (known, &rechecker->sites)
        count(rechecker, known);
    vec_free(&rechecker->sites);
}

/* --- Which known race an overlap is. */

enum fit {
    FIT_NONE,
    FIT_FUNCTION, /* at a line to which the statement may have moved */
    FIT_LINE,
};

static enum fit fit_of_frame(const struct recheck_side *side, const struct frame *frame)
{
    struct function_key known = function_key_of(&side->frame), seen = function_key_of(frame);
    if (!function_keys_match(&known, &seen))
        return FIT_NONE;
    if (frame->line == (side->line ?: side->frame.line))
        return FIT_LINE;
    return !side->line || lines_are_near(frame->line, side->line) ? FIT_FUNCTION : FIT_NONE;
}

static enum fit fit_of_side(const struct recheck_side *side, const frame_vec *reported,
                            const frame_vec *seen)
{
    if (!reported->count)
        return FIT_LINE;
    const struct frame *own = stack_own_frame(seen);
    bool may_be_caller = stack_may_lack_own_frame(reported) && own < vec_last(seen);
    return fit_of_frame(side, own) ?: may_be_caller ? fit_of_frame(side, own + 1) : FIT_NONE;
}

static enum fit fit_of(const struct rechecker *rechecker, const struct recheck *result,
                       const struct access seen[2])
{
    const struct access *reported =
        rechecker->known->items[result - rechecker->results->items].accesses;
    enum fit best = FIT_NONE;
    for (int first = 0; first < 2; first++) {
        enum fit one = fit_of_side(&result->sides[0], &reported[0].stack, &seen[first].stack);
        enum fit other =
            one ? fit_of_side(&result->sides[1], &reported[1].stack, &seen[!first].stack)
                : FIT_NONE;
        best = MAX(best, MIN(one, other));
    }
    return best;
}

static bool is_still_wanted(const struct rechecker *rechecker, const struct site *site)
{
    vec_for_each (known, &rechecker->sites) {
        if (known->site == site &&
            recheck_result(&rechecker->results->items[known->race]) != RECHECK_STILL_THERE)
            return true;
    }
    return false;
}

static void settle(struct rechecker *rechecker, uint32_t race)
{
    vec_for_each (known, &rechecker->sites) {
        if (known->race == race && !is_still_wanted(rechecker, known->site))
            policy_note_rechecked(rechecker->policy, known->site);
    }
}

/* Two known races may be in the same two functions, and only one of them fixed. */
void rechecker_note_overlap(struct rechecker *rechecker, const struct overlap *overlap)
{
    const struct access *accesses = overlap->accesses;
    enum verdict verdict = overlap->judgement.verdict;
    enum fit best = FIT_FUNCTION;
    vec_for_each (result, rechecker->results)
        best = MAX(best, fit_of(rechecker, result, accesses));
    vec_for_each (result, rechecker->results) {
        if (recheck_result(result) == RECHECK_STILL_THERE ||
            fit_of(rechecker, result, accesses) != best)
            continue;
        result->race_id = identity_id(&overlap->keys);
        result->verdict = verdict;
        if (verdict == VERDICT_CONFIRMED)
            settle(rechecker, result - rechecker->results->items);
    }
}

static bool is_side(const struct rechecker *rechecker, const struct site *site, uint32_t race,
                    uint32_t side)
{
    vec_for_each (known, &rechecker->sites) {
        if (known->site == site && known->race == race && known->side == side)
            return known->role == ROLE_SIDE;
    }
    return false;
}

void rechecker_note_wait(struct rechecker *rechecker, const struct near_miss *near_miss)
{
    uint32_t counted = UINT32_MAX;
    vec_for_each (held, &rechecker->sites) {
        if (held->site != near_miss->site || held->role != ROLE_SIDE)
            continue;
        for (size_t i = 0; i < near_miss->partner_count && held->race != counted; i++) {
            if (!is_side(rechecker, near_miss->partners[i], held->race, !held->side))
                continue;
            rechecker->results->items[held->race].waits++;
            counted = held->race;
        }
    }
}
