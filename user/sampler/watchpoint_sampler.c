#include "sampler/watchpoint_sampler.h"

#include "base/clock.h"
#include "base/util.h"

#define TEND_INTERVAL (10 * MILLISECOND)
#define EXPLORE_TIME (20 * MILLISECOND)
#define TASK_TIME (100 * MILLISECOND)
#define ARMING_TIME MILLISECOND
#define LEARN_HITS 4
#define WATCH_HITS 16

static void begin(struct lookout *lookout, enum rw_role role, struct aim *aim, int64_t time_ns)
{
    struct rw_slot *slot = lookout->slot;
    lookout->task = role == RW_ROLE_BREAKPOINT ? TASK_LEARN : TASK_WATCH;
    lookout->began_ns = clock_now();
    lookout->until_ns = lookout->began_ns + time_ns;
    hit_limit_grant(lookout->hit_limit, role == RW_ROLE_BREAKPOINT ? LEARN_HITS : WATCH_HITS);

    slot->role = role;
    slot->watched = aim->address;
    slot->watched_size = aim->size;
    slot->last_ip = 0;
    SHARED_STORE(slot->state, RW_STATE(RW_SERIAL(slot->state), RW_FREE));
    aim->give_up_ns = lookout->until_ns;
    aim->give_up_rest_ns = lookout->began_ns + ARMING_TIME;
    watchpoints_arm(lookout->watchpoints, aim);
}

static void begin_learning(struct lookout *lookout, struct store *store, int64_t time_ns)
{
    lookout->store = store;
    site_bind(lookout->plan, store, &lookout->slot->site);
    begin(lookout, RW_ROLE_BREAKPOINT,
          &(struct aim){.kind = AIM_EXECUTE, .address = store_probe_address(store)}, time_ns);
}

static void begin_watching_store(struct lookout *lookout)
{
    struct rw_slot *slot = lookout->slot;
    const struct store *store = lookout->store;
    slot->trigger_ip = store_address(store) + store->resume_offset;
    begin(lookout, RW_ROLE_WATCH,
          &(struct aim){.kind = AIM_ACCESS, .address = slot->watched, .size = slot->watched_size},
          TASK_TIME);
}

/* Takes the variable's aligned parts in turn, and only to learn which stores write them. */
static void begin_watching_variable(struct lookout *lookout)
{
    struct aim aim = {
        .kind = AIM_WRITE, .address = lookout->variable + lookout->next_offset, .size = 8};
    while (aim.address % aim.size || lookout->next_offset + aim.size > lookout->variable_size)
        aim.size /= 2;
    lookout->next_offset = (lookout->next_offset + aim.size) % lookout->variable_size;
    lookout->slot->trigger_ip = 0;
    begin(lookout, RW_ROLE_WATCH, &aim, TASK_TIME);
}

static struct store *next_unknown_store(struct plan *plan)
{
    store_vec stores = {0};
    enum queue queue = catalog_pick_queue(&plan->catalog);
    if (queue != QUEUE_COUNT)
        catalog_take(&plan->catalog, queue, 1, &stores);
    struct store *store = stores.count ? stores.items[0] : NULL;
    vec_free(&stores);
    return store;
}

static void begin_next(struct lookout *lookout)
{
    struct plan *plan = lookout->plan;
    if (lookout->variable_size) {
        bool alone = plan->catalog.scanner.options->no_uprobes;
        if (alone ? budget_in_credit(plan->budget, ACCOUNT_SPIN)
                  : budget_hold_credit_ns(plan->budget, ACCOUNT_SURVEY) > 0)
            begin_watching_variable(lookout);
        return;
    }
    if (!plan->catalog.scanner.options->no_uprobes || !budget_in_credit(plan->budget, ACCOUNT_SPIN))
        return;
    struct store *store =
        lookout->tasks_begun++ % 4 ? NULL : turns_next(&plan->turns, ACCOUNT_SPIN);
    if (store && !store->site && !(store->retired |= store->module->gone))
        begin_learning(lookout, store, TASK_TIME);
    else if ((store = next_unknown_store(plan)))
        begin_learning(lookout, store, EXPLORE_TIME);
}

static void hand_over_writer(struct lookout *lookout)
{
    struct catalog *catalog = &lookout->plan->catalog;
    uint64_t ip = lookout->slot->last_ip;
    struct store *store = catalog_store_at(catalog, ip, true);
    if (store)
        site_note_writer(lookout->plan, store);
}

static void disarm(struct lookout *lookout)
{
    struct rw_slot *slot = lookout->slot;
    watchpoints_disarm(lookout->watchpoints);
    SHARED_STORE(slot->state, RW_STATE(RW_SERIAL(slot->state), RW_OFF));
    if (lookout->store) {
        int64_t until_ns = (int64_t)lookout->hit_limit->passed_ns ?: clock_now();
        site_collect(lookout->plan, lookout->store,
                     lookout->task == TASK_LEARN ? until_ns - lookout->began_ns : 0);
    } else {
        hand_over_writer(lookout);
    }
}

static void release_store(struct lookout *lookout)
{
    struct store *store = lookout->store;
    lookout->task = TASK_NONE;
    lookout->store = NULL;
    if (!store)
        return;
    site_unbind(lookout->plan, store);
    if (!store->running && !store->retired)
        catalog_put_back(&lookout->plan->catalog, store, false);
}

static bool is_done(const struct lookout *lookout, int64_t now_ns)
{
    bool learned = lookout->task == TASK_LEARN && SHARED_LOAD(lookout->slot->watched_size);
    return learned || now_ns >= lookout->until_ns || !SHARED_LOAD(lookout->hit_limit->limit);
}

int64_t lookout_tend(struct lookout *lookout, int64_t now_ns)
{
    if (lookout->task != TASK_NONE && is_done(lookout, now_ns)) {
        disarm(lookout);
        if (lookout->task == TASK_LEARN && lookout->slot->watched_size)
            begin_watching_store(lookout);
        else
            release_store(lookout);
    }
    if (lookout->task == TASK_NONE)
        begin_next(lookout);
    if (lookout->variable_size)
        return TASK_TIME;
    return MAX(TEND_INTERVAL, budget_wait_ns(lookout->plan->budget, ACCOUNT_SPIN));
}

void lookout_stop(struct lookout *lookout)
{
    if (lookout->task == TASK_NONE)
        return;
    disarm(lookout);
    release_store(lookout);
}
