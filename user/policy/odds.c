#include "policy/odds.h"

#include "base/util.h"
#include "policy/tunables.h"

bool site_is_rare(const struct site *site)
{
    return site_gap_ns(site) >= RARE_GAP;
}

float site_words(const struct site *site)
{
    return (float)CLAMP(site->size / 8, 1, MOST_WORDS);
}

static double guessed_chance(const struct site *site)
{
    const struct site_history *history = site->history;
    const struct observation *seen = &history->seen;
    if (seen->shared_hits || history->is_partner || (site->is_global && !site->is_load))
        return SHARED_CHANCE;
    bool is_known = seen->hits >= HITS_TO_TELL;
    if (site->is_load || (is_known && seen->private_hits == seen->hits))
        return PRIVATE_CHANCE;
    return is_known && !seen->repeat_hits && !site->is_locked ? FRESH_CHANCE : UNKNOWN_CHANCE;
}

double odds_of_partner(const struct site *site, int64_t hold_ns)
{
    const struct odds *odds = &site->history->odds;
    double chance =
        (odds->near_misses + guessed_chance(site) * GUESS_LOOKS) / (odds->looks + GUESS_LOOKS);
    return MIN(chance * (double)hold_ns / ORDINARY_HOLD, 1);
}

/* A locked store can race with an unlocked read, which only a look will show. */
static double locking_factor(const struct site *site)
{
    const struct site_history *history = site->history;
    if (site_seems_unlocked(site) || (history->meets_unlocked && !site->is_load))
        return 1;
    double factor = site->is_locked ? LOCKED_FACTOR : MAYBE_LOCKED_FACTOR;
    if (!site->is_load && !history->partner_gap_ns)
        return CLAMP(UNKNOWN_CHANCE / guessed_chance(site), factor, 1);
    return site_is_rare(site) ? MAYBE_LOCKED_FACTOR : factor;
}

float odds_worth(const struct site *site, int64_t hold_ns)
{
    static const double weights[] = {
        [CODE_CLASS_OWN] = OWN_WEIGHT,
        [CODE_CLASS_DEPENDENCY] = DEPENDENCY_WEIGHT,
        [CODE_CLASS_STANDARD_LIBRARY] = STANDARD_LIBRARY_WEIGHT,
    };
    double doubt = 1 + site->history->odds.exposure;
    double weight =
        weights[site->code_class] * locking_factor(site) * (site_is_rare(site) ? RARE_FACTOR : 1);
    weight /= 1 + (site_words(site) - 1) / WORDS_TO_HALVE;
    return (float)(weight * odds_of_partner(site, hold_ns) / (doubt * doubt) * ORDINARY_HOLD /
                   (double)(hold_ns + PERMIT_COST));
}

void odds_note_holds(struct site *site, unsigned holds, int64_t hold_ns, bool has_looked)
{
    struct odds *odds = &site->history->odds;
    odds->exposure += (float)(holds * odds_of_partner(site, hold_ns)) / site_words(site);
    odds->looks += (has_looked ? 1 : BLIND_LOOK * (float)MAX(holds, 1)) / site_words(site);
}

void odds_note_near_miss(struct site *site, int64_t gap_ns)
{
    struct odds *odds = &site->history->odds;
    odds->near_misses += (float)HALF_NEAR_GAP / (float)(HALF_NEAR_GAP + gap_ns) / site_words(site);
    odds->looks = MAX(odds->looks, odds->near_misses);
}

/* A load that races with one writer takes no lock, and so may race with others. */
void odds_note_overlap(struct site *site, enum overlap_result result)
{
    struct odds *odds = &site->history->odds;
    if (result == OVERLAP_HARMLESS || !site->is_load)
        odds->exposure += 1;
    else if (result == OVERLAP_NEW_RACE)
        odds->exposure = 0;
}
