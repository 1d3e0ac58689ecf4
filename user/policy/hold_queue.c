#include "policy/hold_queue.h"

#include "base/util.h"
#include "policy/odds.h"
#include "policy/tunables.h"

/* --- How long. */

static int64_t longest_hold_ns(const struct hold_queue *queue, const struct site *site)
{
    return MIN(queue->max_pause_ns, site->never_park ? queue->longest_spin_ns : INT64_MAX);
}

static bool can_park(const struct hold_queue *queue, const struct site *site)
{
    return longest_hold_ns(queue, site) > queue->longest_spin_ns;
}

/* It is known to race, and short holds have not shown that. A lock would keep its partner away. */
static bool awaits_rare_partner(const struct hold_queue *queue, const struct site *site)
{
    return site->is_aimed_at && site->history->holds >= SHORT_HOLDS_OF_A_KNOWN_RACE &&
           site->code_class == CODE_CLASS_OWN && !site->is_locked && can_park(queue, site);
}

/*
 * A few of its partners' gaps, and more after each in vain, as a rarer partner may be the one that
 * races. But held for longer than the gap between its own runs, a site mostly waits for itself.
 */
static int64_t useful_hold_ns(const struct hold_queue *queue, const struct site *site)
{
    const struct site_history *history = site->history;
    if (awaits_rare_partner(queue, site))
        return longest_hold_ns(queue, site);
    double for_partner_ns = MAX((double)history->partner_gap_ns * PARTNER_GAPS, ORDINARY_HOLD);
    double useful_ns = (double)site_gap_ns(site);
    if (history->partner_gap_ns)
        useful_ns = CLAMP(useful_ns, for_partner_ns, for_partner_ns * (1 + history->odds.exposure));
    return MIN((int64_t)MAX(useful_ns, ORDINARY_HOLD), longest_hold_ns(queue, site));
}

/* A longer --max-pause must not slow the first round of a store's words, which finds the most. */
static int64_t spin_ns(const struct hold_queue *queue, const struct site *site)
{
    int64_t useful_ns = useful_hold_ns(queue, site);
    if (useful_ns > queue->longest_spin_ns)
        return ORDINARY_HOLD;
    if (site->history->partner_gap_ns || site_is_rare(site) || site->is_aimed_at)
        return useful_ns;
    return MIN(useful_ns, ORDINARY_HOLD * (1 + site->history->holds / site_words(site)));
}

/* --- Which. */

static void rank(const struct hold_queue *queue, const struct site *site)
{
    int64_t useful_ns = useful_hold_ns(queue, site);
    site->history->spin_worth = odds_worth(site, spin_ns(queue, site));
    site->history->park_worth =
        useful_ns > queue->longest_spin_ns ? odds_worth(site, useful_ns) : 0;
    if (!site->is_aimed_at)
        return;
    bool parks = useful_ns > queue->longest_spin_ns && !site->is_locked;
    site->history->spin_worth =
        awaits_rare_partner(queue, site) ? 0 : odds_worth_of_known_race(site);
    site->history->park_worth = parks ? odds_worth_of_known_race(site) : 0;
}

/* In a short test it may have few runs left, and cannot wait for evidence to single it out. */
static bool is_new(const struct hold_queue *queue, const struct site *site)
{
    return queue->is_starting && site->code_class != CODE_CLASS_STANDARD_LIBRARY &&
           !site->history->has_raced && site->history->holds < NEW_HOLDS_IN_ALL &&
           site->history->recent_holds < (site_is_shared(site) ? NEW_SHARED_HOLDS : NEW_HOLDS);
}

static bool may_get_permit(const struct hold_queue *queue, const struct site *site)
{
    return (site->state == SITE_WAITING || site->state == SITE_STANDING) &&
           (!queue->is_blind || (!site->is_load && site->history->seen.shared_hits));
}

/* The accesses of one function tend to race together or not at all, and then as one race. */
static float share_in_function(const struct site *site)
{
    int others = site->module->functions[site->function].sites_held - !!site->history->holds;
    return site->history->has_raced ? 1 : 1 / (1 + (float)others / SITES_TO_HALVE);
}

static float ranked_worth(const struct site *site, enum account account)
{
    float worth = account == ACCOUNT_PARK ? site->history->park_worth : site->history->spin_worth;
    return site->is_aimed_at ? worth : worth * share_in_function(site);
}

struct site *hold_queue_next_new(const struct hold_queue *queue)
{
    const struct site_history *next = NULL;
    vec_for_each (each, &queue->histories) {
        const struct site *site = (*each)->site;
        if (is_new(queue, site) && may_get_permit(queue, site) &&
            (!next || (*each)->spin_worth > next->spin_worth))
            next = *each;
    }
    return next ? next->site : NULL;
}

void hold_queue_renew(struct hold_queue *queue)
{
    vec_for_each (history, &queue->histories)
        (*history)->recent_holds = 0;
}

struct site *hold_queue_next(struct hold_queue *queue, enum account account)
{
    bool explores = account == ACCOUNT_SPIN && ++queue->picks % PICKS_TO_EXPLORE == 0;
    struct site *next = NULL;
    float most = 0;
    vec_for_each (each, &queue->histories) {
        const struct site_history *history = *each;
        float worth = ranked_worth(history->site, account);
        if (explores && !history->site->is_load && !history->site->is_aimed_at)
            worth += UNEXPLORED_WORTH / (1 + history->odds.looks);
        if (worth > most && may_get_permit(queue, history->site)) {
            most = worth;
            next = history->site;
        }
    }
    return next;
}

/* --- Permits. */

/*
 * Parks leave the last slot to other holds and to globals, where start-up races mostly are. A look
 * could stop a reader between the words of a value while its holder stores them.
 */
static struct permit one_hold(const struct hold_queue *queue, const struct site *site,
                              int64_t hold_ns)
{
    return (struct permit){
        .hold_ns = hold_ns,
        .fallback_ns = MIN(ORDINARY_HOLD, hold_ns),
        .look_ns = site->never_park ? 0 : queue->look_ns,
        .holds = 1,
        .spares_slot = !site->is_global,
    };
}

/* It waits for a run that is likely to meet another thread. A rare store has none to waste. */
static void choose_runs(struct hold_queue *queue, const struct site *site, struct permit *permit)
{
    const struct site_history *history = site->history;
    bool has_no_partner = history->as_partner == 0 && history->odds.near_misses == 0;
    permit->takes_shared = site->is_load && has_no_partner && !site->is_aimed_at;
    bool takes_any = history->odds.looks > 0 && !history->partner_gap_ns &&
                     random_next(&queue->random) % PERMITS_TO_TAKE_ANY == 0;
    permit->takes_foreign = site_can_await_foreign(site) && !takes_any;
    if (permit->takes_shared || permit->takes_foreign)
        permit->delay_ns = FOR_EVER;

    /* Not always the first run of a burst, unless runs are too few to spare. */
    uint64_t hits = permit->takes_foreign ? history->seen.foreign_hits : history->seen.hits;
    uint64_t hits_for_a_hold = hits / (history->holds + 1);
    if (history->holds && hits_for_a_hold > 2)
        permit->skip = random_next(&queue->random) % MIN(hits_for_a_hold, MOST_SKIPPED);
}

/* A short hold at each word that has had none, for its look. Two looks can go on at once. */
static void plan_looks(const struct site *site, struct permit *permit)
{
    int64_t spacing = permit->look_ns / 2 / MAX(site_gap_ns(site), 1);
    bool is_too_busy = spacing > MOST_SPACING;
    permit->hold_ns = MIN(permit->hold_ns, FIRST_HOLD);
    permit->holds = MIN(site_words(site) - site->history->holds, is_too_busy ? 2 : MOST_LOOKS);
    permit->spacing = is_too_busy ? 0 : spacing;
}

/* As many as should show one overlap, with the site running freely in between. */
static void plan_holds(const struct site *site, struct permit *permit)
{
    int64_t runs = permit->hold_ns / MAX(site_gap_ns(site), 1);
    if (permit->needs_look || permit->hold_ns > ORDINARY_HOLD || runs >= MOST_SPACING / 2)
        return;
    permit->holds =
        (uint8_t)CLAMP(site_words(site) / odds_of_partner(site, permit->hold_ns), 1, MOST_HOLDS);
    permit->spacing = 2 * runs;
}

/* A rare site keeps its permit for long, so either account may have credit when it runs. */
static bool may_park_unasked(const struct hold_queue *queue, const struct site *site)
{
    return site_is_rare(site) && !queue->is_starting &&
           (site_is_shared(site) || site->history->holds >= LOOKS_BEFORE_A_PARK);
}

/* A park is the surer way, but most stores that are not seen to be shared are private. */
static struct permit new_permit(const struct hold_queue *queue, const struct site *site)
{
    int64_t hold_ns = site_is_shared(site) ? queue->first_run_ns : ORDINARY_HOLD;
    struct permit permit = one_hold(queue, site, MIN(hold_ns, longest_hold_ns(queue, site)));
    permit.word = site->history->holds;
    permit.skip = site_is_shared(site) ? 0 : 2; /* which may show that it is */
    return permit;
}

static struct permit handover_permit(struct hold_queue *queue, const struct site *site)
{
    struct permit permit = {
        .hold_ns = MIN(useful_hold_ns(queue, site), queue->longest_spin_ns),
        .reader = site->history->reader,
        .word = site->history->holds,
        .holds = HANDOVERS_IN_A_PERMIT,
    };
    choose_runs(queue, site, &permit);
    return permit;
}

struct permit hold_queue_permit(struct hold_queue *queue, const struct site *site,
                                enum account account)
{
    const struct site_history *history = site->history;
    if (account == ACCOUNT_SPIN && is_new(queue, site))
        return new_permit(queue, site);
    if (account == ACCOUNT_SPIN)
        queue->worths[ACCOUNT_SPIN] = history->spin_worth;
    if (account == ACCOUNT_SPIN && odds_need_handover(site))
        return handover_permit(queue, site);
    bool may_park = account == ACCOUNT_PARK || may_park_unasked(queue, site);
    struct permit permit =
        one_hold(queue, site, may_park ? useful_hold_ns(queue, site) : spin_ns(queue, site));
    /* Whichever account picked the site, a park is paid from its own. */
    if (permit.hold_ns > queue->longest_spin_ns)
        queue->worths[ACCOUNT_PARK] = history->park_worth;
    permit.word = history->holds;
    choose_runs(queue, site, &permit);
    if (may_park)
        return permit;

    permit.needs_look = permit.look_ns && !history->partner_gap_ns;
    permit.is_urgent = site_gap_ns(site) >= SLOW_GAP && history->spin_worth >= URGENT_WORTH;
    if (permit.needs_look && !permit.takes_foreign && history->holds < site_words(site))
        plan_looks(site, &permit);
    else
        plan_holds(site, &permit);
    permit.spacing += random_next(&queue->random) % 3;
    return permit;
}

struct permit hold_queue_first_permit(struct hold_queue *queue, const struct site *site)
{
    if (site->code_class == CODE_CLASS_STANDARD_LIBRARY)
        return (struct permit){0};
    /* Most of those only set an object up, and a test that is held long may run out of time. */
    int64_t hold_ns = queue->is_starting && !site->is_global ? queue->first_run_ns : INT64_MAX;
    if (site->is_load && !site->is_aimed_at)
        hold_ns = MIN(hold_ns, site->is_locked ? ORDINARY_HOLD : FIRST_LOAD_HOLD);
    struct permit permit = one_hold(queue, site, MIN(hold_ns, longest_hold_ns(queue, site)));
    permit.word = random_next(&queue->random);
    /* One that runs soon will run again, and can wait for its turn. */
    if (!site->is_aimed_at)
        permit.delay_ns = site->is_load ? FOR_EVER : queue->is_starting ? 0 : RECURRING_GAP;
    permit.takes_shared = site->is_load || site_seems_unlocked(site);
    return permit;
}

/* --- Learning. */

void hold_queue_observe(struct hold_queue *queue, struct site *site, const struct observation *seen)
{
    if (!site->history) {
        site->history = xcalloc(1, sizeof(*site->history));
        *site->history = (struct site_history){.site = site, .odds = site->earlier};
        vec_push(&queue->histories, site->history);
    }
    struct observation *total = &site->history->seen;
    total->hits += seen->hits;
    total->repeat_hits += seen->repeat_hits;
    total->shared_hits += seen->shared_hits;
    total->near_hits += seen->near_hits;
    total->foreign_hits += seen->foreign_hits;
    total->private_hits += seen->private_hits;
    total->watched_ns += seen->watched_ns;
    rank(queue, site);
}

void hold_queue_charge(struct hold_queue *queue, struct site *site, unsigned holds, int64_t held_ns)
{
    if (holds && site->state != SITE_PERMITTED)
        queue->worths[ACCOUNT_SPIN] = MAX(queue->worths[ACCOUNT_SPIN], site->history->spin_worth);
    site->module->functions[site->function].sites_held += holds && !site->history->holds;
    site->history->holds += holds;
    site->history->recent_holds += holds;
    unsigned looks = site->history->partner_gap_ns ? MIN(holds, 1) : holds;
    odds_note_holds(site, holds, held_ns / MAX(holds, 1),
                    queue->look_ns && !site->never_park ? looks : 0);
    rank(queue, site);
}

void hold_queue_note_near_miss(const struct hold_queue *queue, struct site *site, int64_t gap_ns)
{
    struct site_history *history = site->history;
    odds_note_near_miss(site, gap_ns);
    history->partner_gap_ns = ((history->partner_gap_ns ?: gap_ns) + gap_ns) / 2 + 1;
    rank(queue, site);
}

void hold_queue_note_partner(const struct hold_queue *queue, struct site *site,
                             const struct site *held)
{
    odds_note_partner(site, held ? site_gap_ns(held) : 0);
    rank(queue, site);
}

void hold_queue_note_overlap(const struct hold_queue *queue, struct site *site,
                             enum overlap_result result)
{
    site->history->has_raced |= result != OVERLAP_HARMLESS;
    odds_note_overlap(site, result);
    rank(queue, site);
}

void hold_queue_forget(struct hold_queue *queue, const struct code_module *module)
{
    for (size_t i = queue->histories.count; i-- > 0;) {
        if (queue->histories.items[i]->site->module != module)
            continue;
        free(queue->histories.items[i]);
        vec_swap_remove(&queue->histories, i);
    }
}

void hold_queue_free(struct hold_queue *queue)
{
    vec_for_each (history, &queue->histories)
        free(*history);
    vec_free(&queue->histories);
}
