#include "policy/odds.h"

#include "base/util.h"
#include "policy/tunables.h"

bool site_is_rare(const struct site *site)
{
    return site_gap_ns(site) >= RARE_GAP;
}

bool site_can_await_foreign(const struct site *site)
{
    return site_writes_foreign(site) && !site_is_rare(site);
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

/* With no sign of another thread. */
static double chance_if_alone(const struct site *site)
{
    const struct observation *seen = &site->history->seen;
    if (site->is_load)
        return site_gap_ns(site) >= RARE_LOAD_GAP ? RARE_LOAD_CHANCE : PRIVATE_CHANCE;
    if (site->is_global)
        return SHARED_CHANCE;
    if (seen->hits < HITS_TO_TELL)
        return UNKNOWN_CHANCE;
    if (seen->private_hits == seen->hits)
        return PRIVATE_CHANCE;
    return seen->repeat_hits || site->is_locked ? UNKNOWN_CHANCE : FRESH_CHANCE;
}

/* How far so many of its hits are a sign of anything, from 0 to 1. */
static double strength_of(const struct site *site, uint64_t hits)
{
    return MIN((double)hits / (double)site->history->seen.hits / TELLING_SHARE, 1);
}

static double chance_of_other_writers(const struct site *site)
{
    const struct observation *seen = &site->history->seen;
    if (!has_other_writers(site))
        return 0;
    double chance = seen->near_hits ? PARTNER_CHANCE : SHARED_CHANCE;
    return MAX(chance * strength_of(site, seen->shared_hits),
               (double)seen->near_hits / (double)(seen->hits + 1));
}

/* A store that is not rare can wait for such a run, however few they are. */
static double chance_in_foreign_object(const struct site *site)
{
    if (!site_writes_foreign(site))
        return 0;
    uint64_t hits = site->history->seen.foreign_hits;
    return PARTNER_CHANCE * (site_is_rare(site) ? strength_of(site, hits) : 1);
}

static double guessed_chance(const struct site *site)
{
    double by_hits = MAX(chance_of_other_writers(site), chance_in_foreign_object(site));
    double otherwise = MAX(chance_if_alone(site), site->history->as_partner);
    return MAX(by_hits, otherwise);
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
    double most = site_writes_foreign(site) ? LOCKED_FOREIGN_CHANCE : LOCKED_CHANCE;
    if (!site->is_load && !history->partner_gap_ns)
        return MIN(most / guessed_chance(site), 1);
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

/* Not for a Go value: its watchpoint could stop another reader, just as the writer goes on. */
bool odds_suggest_handover(const struct site *held, const struct site *partner)
{
    return partner->is_load && site_seems_unlocked(partner) && partner->module == held->module &&
           !held->is_load && !site_seems_unlocked(held) && !held->never_park &&
           site_gap_ns(held) >= SLOW_GAP;
}

bool odds_need_handover(const struct site *site)
{
    const struct site_history *history = site->history;
    return history->lock && history->reader->state != SITE_RETIRED && !history->has_raced &&
           history->odds.exposure >= HANDOVER_EXPOSURE;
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
    double exposure = holds * odds_of_partner(site, hold_ns) / words;
    /* A handover that was never begun suggests a lock that does not lead to the store. */
    if (odds_need_handover(site))
        exposure = HANDOVER_FACTOR * (holds ? exposure : 1);
    odds->exposure += (float)exposure;
    double each_look = site_can_await_foreign(site) ? FOREIGN_LOOK : 1;
    odds->looks += (float)((looks ? looks * each_look : BLIND_LOOK * MAX(holds, 1)) / words);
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

/* A load that races with one writer takes no lock, and may race with others. Globals have few. */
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
