#include "policy/hold_queue.h"

#include "base/clock.h"
#include "base/util.h"

#define CHANCES_TO_HALVE                                                     \
    16 /* a store that keeps showing nothing backs off, but never to nothing \
        */
#define LEAST_CHANCE 0.1
#define MAX_BACK_OFF 8
#define MOST_WORDS 6
#define HITS_TO_CALL_PRIVATE 8
#define ENCORES 3
#define LONGEST_ENCORE_GAP (100 * MILLISECOND)

static const double code_class_weights[] = {
    [CODE_CLASS_OWN] = 16,
    [CODE_CLASS_DEPENDENCY] = 8,
    [CODE_CLASS_STANDARD_LIBRARY] = 1,
};

/* Between its runs. */
static int64_t gap_ns(const struct running *running)
{
    return running && running->seen.hits ? running->seen.watched_ns / (int64_t)running->seen.hits
                                         : INT64_MAX;
}

/* A hold that shows nothing says more of a busy store, if the partner would be about as busy. */
static double back_off(const struct running *running)
{
    double chance = CLAMP((double)RW_SPIN_NS / (double)MAX(gap_ns(running), 1), LEAST_CHANCE, 1);
    return MIN(1 + running->holds * chance / CHANCES_TO_HALVE, MAX_BACK_OFF);
}

static double weight_of(const struct running *running)
{
    const struct observation *seen = &running->seen;
    const struct store *store = running->store;
    double weight = code_class_weights[store->code_class];

    if (running->in_known_race)
        return weight / 4;
    if (seen->private_hits == seen->hits && seen->hits >= HITS_TO_CALL_PRIVATE)
        return weight / 64;
    /* A global can be shared with readers alone, which no probe on a store would show. */
    if (seen->shared_hits || store->extent.base == RW_IP)
        weight *= 6;
    /* Only one word is watched in a hold, so a wide store needs more of them to show as much. */
    double words = CLAMP(store->extent.size / 8.0, 1, MOST_WORDS);
    return weight * words / back_off(running);
}

int64_t turns_hold_ns(const struct turns *turns, const struct store *store)
{
    /* Held for longer than the gap between its runs, a store would mostly wait for itself. */
    int64_t hold_ns = MIN(gap_ns(store->running), store->never_park ? RW_SPIN_MAX_NS : INT64_MAX);
    return MIN(MAX(hold_ns, RW_SPIN_NS), turns->max_pause_ns);
}

/*
 * Putting a probe in and taking it out costs as much as a hold, so a turn takes several. Not where
 * they would follow so closely as to delay one request, nor for a store whose probe stays in.
 */
unsigned turns_extra_holds(const struct turns *turns, const struct store *store)
{
    int64_t gap = gap_ns(store->running), hold_ns = turns_hold_ns(turns, store);
    return gap > 2 * hold_ns && gap < LONGEST_ENCORE_GAP && hold_ns <= RW_SPIN_NS ? ENCORES : 0;
}

static enum account account_of(const struct turns *turns, const struct store *store)
{
    return turns_hold_ns(turns, store) > RW_SPIN_MAX_NS ? ACCOUNT_PARK : ACCOUNT_SPIN;
}

void turns_observe(struct turns *turns, struct store *store, const struct observation *seen)
{
    if (!store->running) {
        store->running = xcalloc(1, sizeof(*store->running));
        store->running->store = store;
        store->running->holds = store->earlier_holds;
        vec_push(&turns->running, store->running);
    }
    struct running *running = store->running;
    enum account before = running->seen.hits ? account_of(turns, store) : ACCOUNT_COUNT;
    running->seen.hits += seen->hits;
    running->seen.shared_hits += seen->shared_hits;
    running->seen.private_hits += seen->private_hits;
    running->seen.watched_ns += seen->watched_ns;

    /* A newcomer to a queue waits half a stride, so that the weighty ones go first. */
    enum account account = account_of(turns, store);
    if (account != before)
        running->pass =
            turns->now[account] + (double)turns_hold_ns(turns, store) / weight_of(running) / 2;
}

struct store *turns_next(struct turns *turns, enum account account)
{
    struct running *next = NULL;
    vec_for_each (each, &turns->running) {
        struct running *running = *each;
        if (running->has_turn || running->store->retired || (next && running->pass >= next->pass))
            continue;
        if (account_of(turns, running->store) == account)
            next = running;
    }
    if (!next)
        return NULL;
    /* Time that a store left unused is not saved up. */
    turns->now[account] = next->pass = MAX(next->pass, turns->now[account]);
    next->has_turn = true;
    return next->store;
}

void turns_end(struct turns *turns, struct store *store, unsigned holds, int64_t overhead_ns)
{
    struct running *running = store->running;
    running->has_turn = false;
    running->holds += holds;
    running->pass +=
        (double)(holds * turns_hold_ns(turns, store) + overhead_ns) / weight_of(running);
}

void turns_forget(struct turns *turns, const struct module *module)
{
    for (size_t i = turns->running.count; i-- > 0;) {
        if (turns->running.items[i]->store->module != module)
            continue;
        free(turns->running.items[i]);
        vec_swap_remove(&turns->running, i);
    }
}

void turns_free(struct turns *turns)
{
    vec_for_each (running, &turns->running)
        free(*running);
    vec_free(&turns->running);
}
