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
        if (known->site)
            policy_aim_at(rechecker->policy, known->site, known->weight);
    }
    vec_remove_if(known, &rechecker->sites, !known->site);
}

bool rechecker_may_find(const struct rechecker *rechecker)
{
    vec_for_each (result, rechecker->results) {
        for (const struct recheck_side *side = result->sides; side < result->sides + 2; side++) {
            if (side->is_found || strstr(side->frame.module ?: "", ".so"))
                return true;
        }
    }
    return false;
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
    FIT_ELSEWHERE, /* in its function, though its statement seems to be on another line */
    FIT_LIKELY,
    FIT_EXACT,
};

/* Of each side of one known race, to each access of an overlap. */
struct fits {
    enum fit of[2][2];
};

static enum fit fit_by_name(const struct recheck_side *side, const struct access *seen)
{
    if (!recheck_side_is_known(side))
        return FIT_EXACT;
    const struct frame *frame = stack_own_frame(&seen->stack);
    if (side->line && frame->line != side->line)
        return FIT_NONE;
    struct function_key known = function_key_of(&side->frame), key = function_key_of(frame);
    return !function_keys_match(&known, &key) ? FIT_NONE : side->line ? FIT_EXACT : FIT_LIKELY;
}

static enum fit fit_by_site(const struct known_site *known)
{
    if (known->role == ROLE_WITNESS)
        return FIT_NONE;
    return known->role == ROLE_SIDE          ? FIT_EXACT
           : known->weight == CODE_CLASS_OWN ? FIT_LIKELY
                                             : FIT_ELSEWHERE;
}

/* One for each known race. The caller frees them. */
static struct fits *find_fits(const struct rechecker *rechecker, const struct overlap *overlap,
                              struct site *const sites[2])
{
    struct fits *fits = xcalloc(rechecker->results->count, sizeof(*fits));
    for (int seen = 0; seen < 2; seen++) {
        for (size_t race = 0; race < rechecker->results->count; race++) {
            for (int side = 0; side < 2; side++)
                fits[race].of[side][seen] = fit_by_name(
                    &rechecker->results->items[race].sides[side], &overlap->accesses[seen]);
        }
        vec_for_each (known, &rechecker->sites) {
            enum fit *fit = &fits[known->race].of[known->side][seen];
            if (known->site == sites[seen] && !known->is_in_library)
                *fit = MAX(*fit, fit_by_site(known));
        }
    }
    return fits;
}

static enum fit best_of(const struct fits *fits)
{
    return MAX(MIN(fits->of[0][0], fits->of[1][1]), MIN(fits->of[0][1], fits->of[1][0]));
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
void rechecker_note_overlap(struct rechecker *rechecker, const struct overlap *overlap,
                            struct site *const sites[2])
{
    if (!rechecker->known)
        return;
    AUTO_FREE struct fits *fits = find_fits(rechecker, overlap, sites);
    enum fit best = FIT_ELSEWHERE;
    for (size_t race = 0; race < rechecker->results->count; race++)
        best = MAX(best, best_of(&fits[race]));
    for (size_t race = 0; race < rechecker->results->count; race++) {
        struct recheck *result = &rechecker->results->items[race];
        if (recheck_result(result) == RECHECK_STILL_THERE || best_of(&fits[race]) != best)
            continue;
        result->race_id = identity_id(&overlap->keys);
        result->verdict = best == FIT_ELSEWHERE ? VERDICT_POSSIBLE : overlap->judgement.verdict;
        if (result->verdict == VERDICT_CONFIRMED)
            settle(rechecker, race);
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
    vec_for_each (held, &rechecker->sites) {
        bool has_waited = false;
        for (size_t i = 0; held->site == near_miss->site && i < near_miss->partner_count; i++)
            has_waited |= is_side(rechecker, near_miss->partners[i], held->race, !held->side);
        side_of(rechecker, held)->waits += has_waited && held->role == ROLE_SIDE;
    }
}
