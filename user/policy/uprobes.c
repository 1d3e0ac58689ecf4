#include "policy/uprobes.h"

#include <sys/user.h>

#include "base/clock.h"
#include "base/util.h"

/* A hit store takes its batch out with it, so batches are small where hits are likely. */
#define SMALL_BATCH 32
#define SMALL_SWEEP_BATCHES 128
#define PRIMED_STORES 20000

#define MOST_PATCHED_BYTES (64 << 20)
#define HEADROOM_SHARE 4 /* patched pages take at most a quarter of what the cgroup has left */
#define HEADROOM_INTERVAL (2 * SECOND)

#define TURNS_IN_A_TICK 8
#define PARK_OFFER_INTERVAL (100 * MILLISECOND)

/* The kernel gives the target a private copy of each page that it patches. */
static size_t pages_left(struct survey *survey, int64_t now_ns)
{
    if (now_ns - survey->pages_checked_ns >= HEADROOM_INTERVAL || !survey->pages_checked_ns) {
        uint64_t headroom = MIN(process_memory_headroom(survey->process), UINT64_MAX / 2);
        uint64_t bytes = (headroom + survey->pages_patched * PAGE_SIZE) / HEADROOM_SHARE;
        survey->pages_allowed = MIN(bytes, MOST_PATCHED_BYTES) / PAGE_SIZE;
        survey->pages_checked_ns = now_ns;
    }
    return survey->pages_allowed - MIN(survey->pages_patched, survey->pages_allowed);
}

static bool reserve_page(struct survey *survey, const struct store *store, int64_t now_ns)
{
    const struct module *module = store->module;
    uint8_t *patched =
        &module->patched_pages[(store_probe_address(store) - module->mapping.start) / PAGE_SIZE];
    if (!*patched && pages_left(survey, now_ns)) {
        survey->pages_patched++;
        *patched = true;
    }
    return *patched;
}

void survey_forget_gone_modules(struct survey *survey)
{
    vec_for_each (each, survey->batches->plan->catalog.modules) {
        struct module *module = *each;
        size_t pages = (module->mapping.end - module->mapping.start) / PAGE_SIZE;
        for (size_t page = 0; module->gone && module->patched_pages && page < pages; page++) {
            survey->pages_patched -= module->patched_pages[page];
            module->patched_pages[page] = false;
        }
    }
    batches_close_gone_modules(survey->batches);
}

/* A Go value is probed ahead of its stores, maybe on another store. tracefs wants each place once.
 */
static bool shares_probe(const store_vec *stores, const struct store *store)
{
    vec_for_each (other, stores) {
        if (store_probe_address(*other) == store_probe_address(store))
            return true;
    }
    return false;
}

static size_t attach_next(struct survey *survey, enum queue queue, int64_t now_ns)
{
    struct batches *batches = survey->batches;
    struct catalog *catalog = &batches->plan->catalog;
    bool small = queue < QUEUE_SWEEP ||
                 (queue == QUEUE_SWEEP + CODE_CLASS_OWN && !links_use_tracefs(batches->links) &&
                  batches->counts[PURPOSE_SURVEY] < SMALL_SWEEP_BATCHES);
    store_vec stores = {0};
    catalog_take(catalog, queue, small ? SMALL_BATCH : RW_BATCH_SITES, &stores);

    /*
     * Each probe goes in or out under the target's mmap lock, which a thread that is hitting one is
     * slow to give up. So a store that may be hit without a pause gets few to wait for.
     */
    store_vec groups[2] = {0};
    vec_for_each (store, &stores) {
        store_vec *group = &groups[queue < QUEUE_SWEEP && (*store)->in_tight_loop];
        if (shares_probe(group, *store))
            catalog_put_back(catalog, *store, false);
        else if (reserve_page(survey, *store, now_ns))
            vec_push(group, *store);
        else
            (*store)->retired = true;
    }
    size_t count = groups[0].count + groups[1].count;
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        batches_attach(batches, PURPOSE_SURVEY, groups[i].items, groups[i].count);
        vec_free(&groups[i]);
    }
    vec_free(&stores);
    return count;
}

bool survey_explore(struct survey *survey, int64_t now_ns)
{
    struct plan *plan = survey->batches->plan;
    if (!budget_in_credit(plan->budget, ACCOUNT_SURVEY))
        return true;
    enum queue queue = catalog_pick_queue(&plan->catalog);
    if (queue == QUEUE_COUNT)
        return false;
    /* The last of the pages are kept for code that is seen to run. */
    if (queue >= QUEUE_SWEEP && pages_left(survey, now_ns) <= survey->pages_allowed / 4)
        return false;
    if (batches_make_room(survey->batches, PURPOSE_SURVEY))
        attach_next(survey, queue, now_ns);
    return true;
}

enum survey_stage survey_stage(const struct survey *survey)
{
    const struct plan *plan = survey->batches->plan;
    if (!catalog_is_empty(&plan->catalog, QUEUE_RUNNING))
        return SURVEY_BEHIND;
    bool has_news = plan->stats->functions_scanned < plan->stats->functions_known;
    for (enum queue queue = 0; has_news && queue < QUEUE_COUNT; queue++) {
        bool is_standard =
            queue == QUEUE_RUNNING_STANDARD || queue == QUEUE_SWEEP + CODE_CLASS_STANDARD_LIBRARY;
        if (!is_standard && !catalog_is_empty(&plan->catalog, queue))
            return SURVEY_SWEEPING;
    }
    return SURVEY_GLEANING;
}

void survey_prime(struct survey *survey, int64_t now_ns)
{
    const struct catalog *catalog = &survey->batches->plan->catalog;
    static const enum queue queues[] = {QUEUE_RUNNING, QUEUE_SWEEP + CODE_CLASS_OWN,
                                        QUEUE_SWEEP + CODE_CLASS_DEPENDENCY};
    size_t primed = 0;
    for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
        while (primed < PRIMED_STORES && !catalog_is_empty(catalog, queues[i]) &&
               pages_left(survey, now_ns) && batches_make_room(survey->batches, PURPOSE_SURVEY))
            primed += attach_next(survey, queues[i], now_ns);
    }
}

/* Returns false after attaching, the cost of which is not known until the next tick. */
static bool give_turn(struct survey *survey, struct store *store, int64_t now_ns)
{
    struct batches *batches = survey->batches;
    store->retired |= store->module->gone;
    if (store->site) {
        batches_permit(batches, store);
        return true;
    }
    if (!store->retired && reserve_page(survey, store, now_ns) &&
        batches_make_room(batches, PURPOSE_TURN))
        batches_attach(batches, PURPOSE_TURN, &store, 1);
    else
        site_note_holds(batches->plan, store, 0);
    return false;
}

bool survey_give_turns(struct survey *survey, enum account account, int64_t now_ns)
{
    struct plan *plan = survey->batches->plan;
    if (!budget_in_credit(plan->budget, account))
        return true;

    /* A rare store needs a while to take up its turn, before the next one is offered the credit. */
    if (account == ACCOUNT_PARK) {
        /* A start-up's advance is meant for the first runs of stores. */
        bool slowly = budget_has_advance(plan->budget, account);
        if (now_ns - survey->park_offered_ns < (slowly ? SECOND : PARK_OFFER_INTERVAL))
            return false;
        survey->park_offered_ns = now_ns;
    }
    for (int turn = 0; turn < (account == ACCOUNT_PARK ? 1 : TURNS_IN_A_TICK); turn++) {
        struct store *store = turns_next(&plan->turns, account);
        if (!store)
            return false;
        if (!give_turn(survey, store, now_ns))
            break;
    }
    return account != ACCOUNT_PARK;
}
