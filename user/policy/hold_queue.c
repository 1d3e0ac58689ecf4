#include "policy/hold_queue.h"

#include "base/util.h"
#include "policy/tunables.h"

/* Between its runs. */
static int64_t gap_ns(const struct site *site)
{
    const struct site_history *history = site->history;
    return history && history->seen.hits ? history->seen.watched_ns / (int64_t)history->seen.hits
                                         : INT64_MAX;
}

/* A hold that shows nothing says more of a busy site, if the partner would be about as busy. */
static double back_off(const struct site *site)
{
    double chance = CLAMP((double)ORDINARY_HOLD / (double)MAX(gap_ns(site), 1), LEAST_CHANCE, 1);
    double holds = (double)site->earlier_holds + site->history->holds;
    return MIN(1 + holds * chance / CHANCES_TO_HALVE, MOST_BACK_OFF);
}

static double weight_of(const struct site *site)
{
    static const double weights[] = {
        [CODE_CLASS_OWN] = OWN_WEIGHT,
        [CODE_CLASS_DEPENDENCY] = DEPENDENCY_WEIGHT,
        [CODE_CLASS_STANDARD_LIBRARY] = STANDARD_LIBRARY_WEIGHT,
    };
    const struct observation *seen = &site->history->seen;
    double weight = weights[site->code_class];

    if (site->in_known_race)
        return weight * KNOWN_RACE_FACTOR;
    if (seen->private_hits == seen->hits && seen->hits >= HITS_TO_CALL_PRIVATE)
        return weight * PRIVATE_FACTOR;
    if (seen->shared_hits || site->is_global)
        weight *= SHARED_FACTOR;
    double words = CLAMP(site->size / 8.0, 1, MOST_WORDS);
    return weight * words / back_off(site);
}

/* Held for longer than the gap between its runs, a site would mostly wait for itself. */
static int64_t hold_ns(const struct hold_queue *queue, const struct site *site)
{
    int64_t useful_ns = MIN(gap_ns(site), site->never_park ? queue->longest_spin_ns : INT64_MAX);
    return MIN(MAX(useful_ns, ORDINARY_HOLD), queue->max_pause_ns);
}

static enum account account_of(const struct hold_queue *queue, const struct site *site)
{
    return hold_ns(queue, site) > queue->longest_spin_ns ? ACCOUNT_PARK : ACCOUNT_SPIN;
}

/* Parks leave the last slot to short holds and to globals, where start-up races mostly are. */
static struct permit one_hold(const struct hold_queue *queue, const struct site *site)
{
    return (struct permit){
        .hold_ns = hold_ns(queue, site), .holds = 1, .spares_slot = !site->is_global};
}

struct permit hold_queue_permit(struct hold_queue *queue, const struct site *site)
{
    struct permit permit = one_hold(queue, site);
    /* Not where they would follow so closely as to delay one request. */
    if (permit.hold_ns <= ORDINARY_HOLD && gap_ns(site) > 2 * permit.hold_ns &&
        gap_ns(site) < LONGEST_EXTRA_GAP)
        permit.holds += EXTRA_HOLDS;
    /* Nor is a hit skipped where hits are too few to spare. */
    const struct site_history *history = site->history;
    if (history->holds && history->seen.hits > (uint64_t)MOST_SKIPPED * history->holds)
        permit.skip = random_next(&queue->random) % MOST_SKIPPED;
    return permit;
}

struct permit hold_queue_first_permit(const struct hold_queue *queue, const struct site *site)
{
    if (site->code_class == CODE_CLASS_STANDARD_LIBRARY)
        return (struct permit){0};
    struct permit permit = one_hold(queue, site);
    permit.fallback_ns = MIN(ORDINARY_HOLD, permit.hold_ns);
    return permit;
}

void hold_queue_observe(struct hold_queue *queue, struct site *site, const struct observation *seen)
{
    if (!site->history) {
        site->history = xcalloc(1, sizeof(*site->history));
        site->history->site = site;
        vec_push(&queue->histories, site->history);
    }
    struct site_history *history = site->history;
    enum account before = history->seen.hits ? account_of(queue, site) : ACCOUNT_COUNT;
    history->seen.hits += seen->hits;
    history->seen.shared_hits += seen->shared_hits;
    history->seen.private_hits += seen->private_hits;
    history->seen.watched_ns += seen->watched_ns;

    /* A newcomer to an account waits half a stride, so that the weighty ones go first. */
    enum account account = account_of(queue, site);
    if (account != before)
        history->pass = queue->now[account] + (double)hold_ns(queue, site) / weight_of(site) / 2;
}

struct site *hold_queue_next(struct hold_queue *queue, enum account account)
{
    struct site_history *next = NULL;
    vec_for_each (each, &queue->histories) {
        struct site_history *history = *each;
        const struct site *site = history->site;
        if ((!next || history->pass < next->pass) &&
            (site->state == SITE_WAITING || site->state == SITE_STANDING) &&
            account_of(queue, site) == account)
            next = history;
    }
    if (!next)
        return NULL;
    /* Time that a site left unused is not saved up. */
    queue->now[account] = next->pass = MAX(next->pass, queue->now[account]);
    return next->site;
}

void hold_queue_charge(struct hold_queue *queue, struct site *site, unsigned holds)
{
    site->history->holds += holds;
    site->history->pass += (double)(holds * hold_ns(queue, site) + PERMIT_COST) / weight_of(site);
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
