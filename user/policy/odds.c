#include "policy/odds.h"

#include "base/util.h"
#include "policy/tunables.h"

bool site_is_rare(const struct site *site)
{
    return site_gap_ns(site) >= RARE_GAP;
}

unsigned site_words(const struct site *site)
{
    return CLAMP(site->size / 8, 1, MOST_WORDS);
}

/* Stores that share an address meet at any of its words, so a few holds settle that. */
static bool has_other_writers(const struct site *site)
{
    return site->history->seen.shared_hits &&
           (site_words(site) <= MOST_HOLDS || site->history->holds < MOST_HOLDS);
}

static double chance_by_its_hits(const struct site *site)
{
    const struct observation *seen = &site->history->seen;
    if (has_other_writers(site) && seen->near_hits)
        return MAX((double)seen->near_hits / (double)(seen->hits + 1), PARTNER_CHANCE);
    if (site_writes_foreign(site))
        return PARTNER_CHANCE;
    if (has_other_writers(site) || (site->is_global && !site->is_load))
        return SHARED_CHANCE;
    if (site->is_load)
        return site_gap_ns(site) >= RARE_LOAD_GAP ? RARE_LOAD_CHANCE : PRIVATE_CHANCE;
    if (seen->hits < HITS_TO_TELL)
        return UNKNOWN_CHANCE;
    if (seen->private_hits == seen->hits)
        return PRIVATE_CHANCE;
    return seen->repeat_hits || site->is_locked ? UNKNOWN_CHANCE : FRESH_CHANCE;
}

static double guessed_chance(const struct site *site)
{
    return MAX(chance_by_its_hits(site), site->history->as_partner);
}

double odds_of_partner(const struct site *site, int64_t hold_ns)
{
    const struct odds *odds = &site->history->odds;
    double chance =
        (odds->near_misses + guessed_chance(site) * GUESS_LOOKS) / (odds->looks + GUESS_LOOKS);
    /* Where nobody has come, it is less likely that partners are slow than that there are none. */
    double length = (double)hold_ns / ORDINARY_HOLD;
    return MIN(chance * (odds->near_misses > 0 ? length : MIN(length, MOST_BLIND_GAIN)), 1);
}

/*
 * A pair needs one side to be unlocked, and that is the side to hold, unless the other is rare. A
 * locked store is worth a look until its partners are known.
 */
static double locking_factor(const struct site *site)
{
    const struct site_history *history = site->history;
    if (site_seems_unlocked(site))
        return 1;
    bool is_rarer = site_is_rare(site) || site_writes_foreign(site);
    if (history->meets_unlocked && !site->is_load)
        return is_rarer ? 1 : LOCKED_SIDE_FACTOR;
    if (!site->is_load && !history->partner_gap_ns)
        return MIN(LOCKED_CHANCE / guessed_chance(site), 1);
    if (is_rarer)
        return LOCKED_SIDE_FACTOR;
    return site->is_locked ? LOCKED_FACTOR : MAYBE_LOCKED_FACTOR;
}

static const double weights[] = {
    [CODE_CLASS_OWN] = OWN_WEIGHT,
    [CODE_CLASS_DEPENDENCY] = DEPENDENCY_WEIGHT,
    [CODE_CLASS_STANDARD_LIBRARY] = STANDARD_LIBRARY_WEIGHT,
};

float odds_worth_of_known_race(const struct site *site)
{
    double weight = weights[site->code_class] / OWN_WEIGHT;
    return (float)(weight * weight * weight / (1 + site->history->holds));
}

float odds_worth(const struct site *site, int64_t hold_ns)
{
    double doubt = 1 + site->history->odds.exposure;
    double weight =
        weights[site->code_class] * locking_factor(site) * (site_is_rare(site) ? RARE_FACTOR : 1);
    weight *= site->history->has_raced && !site->is_load ? RACED_FACTOR : 1;
    weight /= 1 + (site_words(site) - 1.0) / WORDS_TO_HALVE;
    return (float)(weight * odds_of_partner(site, hold_ns) / (doubt * doubt) * ORDINARY_HOLD /
                   (double)(hold_ns + PERMIT_COST));
}

void odds_note_holds(struct site *site, unsigned holds, int64_t hold_ns, unsigned looks)
{
    struct odds *odds = &site->history->odds;
    double words = site_words(site);
    odds->exposure += (float)(holds * odds_of_partner(site, hold_ns) / words);
    odds->looks += (float)((looks ?: BLIND_LOOK * MAX(holds, 1)) / words);
}

void odds_note_near_miss(struct site *site, int64_t gap_ns)
{
    struct odds *odds = &site->history->odds;
    odds->near_misses +=
        (float)(HALF_NEAR_GAP / (double)(HALF_NEAR_GAP + gap_ns) / site_words(site));
    odds->looks = MAX(odds->looks, odds->near_misses);
}

void odds_note_partner(struct site *site, int64_t gap_ns)
{
    double chance = MIN((double)ORDINARY_HOLD / (double)MAX(gap_ns, 1), PARTNER_CHANCE);
    site->history->as_partner = MAX(site->history->as_partner, (float)chance);
}

/* A load that races with one writer takes no lock, and so may race with others. Globals have few.
 */
void odds_note_overlap(struct site *site, enum overlap_result result)
{
    struct odds *odds = &site->history->odds;
    if (site->is_load && result == OVERLAP_NEW_RACE)
        odds->exposure = 0;
    else if (site->is_load && result == OVERLAP_KNOWN_RACE && !site->is_global)
        odds->exposure += KNOWN_WRITER_EXPOSURE;
    else
        odds->exposure += 1;
}
