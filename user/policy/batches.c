#include "policy/batches.h"

#include <errno.h>

#include "base/clock.h"
#include "base/util.h"
#include "program/hazards.h"
#include "sampler/open_counter.h"

#define REVIEW_INTERVAL SECOND
#define STANDING_COST_SHARE 0.15 /* of the budget, for the probes that stay in */
#define MOST_SKIPPED 4
#define SHORTEST_STAY SECOND /* of a tripwire that is not hit */
/* An account with a small share would take minutes to pay for more, so all pay for the rest. */
#define LONGEST_OWN_STALL (10 * MILLISECOND)

/* No more probes stand than can be taken out in so long: that bounds an exit, and a clean-up. */
#define REMOVAL_TIME (800 * MILLISECOND)
#define FEWEST_PROBES 2048

/* At 128 stores each, the tripwires take about 55 MB of the kernel's memory. */
static const unsigned most_batches[] = {
    [PURPOSE_SURVEY] = 704,
    [PURPOSE_TURN] = 256,
    [PURPOSE_STACK] = 32,
};

/* They leave room for the three that can be attached in one tick. */
static const unsigned most_tracefs_batches[] = {
    [PURPOSE_SURVEY] = 7,
    [PURPOSE_TURN] = 4,
    [PURPOSE_STACK] = 2,
};

/* Hits between two reviews. */
static const uint32_t hit_limits[] = {
    [PURPOSE_SURVEY] = 24,
    [PURPOSE_TURN] = 8,
    [PURPOSE_STACK] = 1,
};

static struct rw_hit_limit *hit_limit_of(const struct batches *batches, unsigned number)
{
    return &batches->programs->shared->hit_limits[number];
}

static bool is_open(const struct batch *batch)
{
    return batch->purpose != PURPOSE_NONE && batch->purpose != PURPOSE_CLOSING;
}

static void set_purpose(struct batches *batches, struct batch *batch, enum purpose purpose)
{
    batches->counts[batch->purpose]--;
    batches->counts[purpose]++;
    batch->purpose = purpose;
}

/* RW_BATCHES if all are in use. */
static unsigned unused_batch(const struct batches *batches)
{
    for (unsigned number = 0; number < links_capacity(batches->links); number++) {
        if (batches->batches[number].purpose == PURPOSE_NONE)
            return number;
    }
    return RW_BATCHES;
}

static unsigned most_open(const struct batches *batches, enum purpose purpose)
{
    if (links_use_tracefs(batches->links))
        return most_tracefs_batches[purpose];
    return MAX(most_batches[purpose] * links_capacity(batches->links) / RW_BATCHES, 1);
}

static bool are_full(const struct batches *batches, enum purpose purpose)
{
    bool is_slow_to_clear = batches->removal_ns >= REMOVAL_TIME && batches->probes >= FEWEST_PROBES;
    return batches->counts[purpose] >= most_open(batches, purpose) ||
           (purpose == PURPOSE_SURVEY && is_slow_to_clear);
}

/* Tripwires beside code that runs are the likeliest to be hit, and stay longest. */
static bool goes_before(const struct batches *batches, const struct batch *a, const struct batch *b)
{
    if (a->is_remote != b->is_remote && !links_use_tracefs(batches->links))
        return a->is_remote;
    return a->attached_ns < b->attached_ns;
}

bool batches_make_room(struct batches *batches, enum purpose purpose)
{
    if (!are_full(batches, purpose))
        return unused_batch(batches) < RW_BATCHES;

    struct batch *oldest = NULL;
    for (struct batch *batch = batches->batches; batch < batches->batches + batches->used;
         batch++) {
        if (batch->purpose == purpose && (!oldest || goes_before(batches, batch, oldest)))
            oldest = batch;
    }
    if (!oldest || oldest->evicted ||
        (purpose == PURPOSE_SURVEY && clock_now() - oldest->attached_ns < SHORTEST_STAY))
        return false;
    oldest->evicted = true;
    links_close(batches->links, oldest - batches->batches);
    /* Scarce links are always at their limit, and cannot be attached while one is cleared away. */
    return links_use_tracefs(batches->links);
}

static void set_permit(struct batches *batches, struct store *store, enum rw_permit permit)
{
    store->site->hold_us = turns_hold_ns(&batches->plan->turns, store) / MICROSECOND;
    store->site->extra_holds =
        permit == RW_PERMIT_HOLD ? turns_extra_holds(&batches->plan->turns, store) : 0;
    SHARED_STORE(store->site->permit, permit);
}

void batches_permit(struct batches *batches, struct store *store)
{
    if (store->running->holds && store->running->seen.hits > 4ULL * store->running->holds)
        store->site->skip = random_next(&batches->plan->random) % MOST_SKIPPED;
    set_permit(batches, store, RW_PERMIT_HOLD);
}

static void prepare_site(struct batches *batches, enum purpose purpose, struct store *store)
{
    if (purpose == PURPOSE_TURN)
        batches_permit(batches, store);
    else if (purpose == PURPOSE_STACK)
        set_permit(batches, store, RW_PERMIT_STACK);
    else if (store->code_class != CODE_CLASS_STANDARD_LIBRARY)
        set_permit(batches, store, RW_PERMIT_FIRST); /* its first run may be its only one */
}

static void release_stores(struct batches *batches, struct batch *batch)
{
    meter_note_closing(batches->meter, batch->stores.count, batch->deposit_ns);
    vec_for_each (each, &batch->stores) {
        struct store *store = *each;
        site_unbind(batches->plan, store);
        if (batch->purpose == PURPOSE_SURVEY && !store->running && !store->retired)
            catalog_put_back(&batches->plan->catalog, store, !batch->evicted);
    }
    batches->probes -= batch->stores.count;
    batches->removal_ns -= batch->removal_ns;
    vec_free(&batch->stores);
    set_purpose(batches, batch, PURPOSE_CLOSING);
}

/* Returns 0 or an errno. */
static int attach(struct batches *batches, unsigned number, enum purpose purpose,
                  struct store *const *stores, size_t count)
{
    struct batch *batch = &batches->batches[number];
    const struct image *image = stores[0]->module->image;
    uint64_t file_offsets[RW_BATCH_SITES], cookies[RW_BATCH_SITES], addresses[RW_BATCH_SITES];

    *batch = (struct batch){
        .account = purpose == PURPOSE_TURN ? ACCOUNT_SPIN : ACCOUNT_SURVEY,
        .attached_ns = clock_now(),
        .is_remote = catalog_is_remote(stores[0]),
    };
    batch->collected_ns = batch->attached_ns;
    set_purpose(batches, batch, purpose);
    batches->probes += count;
    batches->used = MAX(batches->used, number + 1);
    hit_limit_grant(hit_limit_of(batches, number), hit_limits[purpose]);

    bool as_in_file = true;
    for (size_t i = 0; i < count; i++) {
        as_in_file &=
            image_offset_of(image, stores[i]->address - stores[i]->lead, &file_offsets[i]) &&
            !store_is_patched(batches->plan->catalog.scanner.process, stores[i]);
        cookies[i] = (uint64_t)number * RW_BATCH_SITES + i;
        addresses[i] = store_probe_address(stores[i]);
        vec_push(&batch->stores, stores[i]);
        site_bind(batches->plan, stores[i], &batches->programs->sites[cookies[i]]);
        prepare_site(batches, purpose, stores[i]);
    }
    struct uprobe_link_request request = {
        .program = batches->programs->on_store,
        .file = image_fd(image),
        .pid = batches->pid,
        .file_offsets = file_offsets,
        .cookies = cookies,
        .count = count,
        .addresses = addresses,
    };
    if (!as_in_file)
        return EINVAL;
    open_counter_watch(batches->open_counter, stores[0]->module);
    struct link_result result = links_attach(batches->links, number, &request);
    budget_assign(batches->plan->budget, batch->account, result.cpu_ns);
    if (result.failure)
        return result.failure;
    /* Going in or out, each probe locks every process that maps the file, and there may be many. */
    batch->removal_ns = MAX((int64_t)count * batches->meter->bpf->prices.removal_ns, result.cpu_ns);
    batches->removal_ns += batch->removal_ns;
    batch->deposit_ns = meter_note_attaching(batches->meter, batch->account, count);
    return 0;
}

void batches_attach(struct batches *batches, enum purpose purpose, struct store *const *stores,
                    size_t count)
{
    unsigned number = unused_batch(batches);
    /* Probes are placed by pid, which may be another's if the target has gone. */
    if (number == RW_BATCHES || !count || process_has_ended(batches->meter->bpf->request.process))
        return;
    int failure = attach(batches, number, purpose, stores, count);
    if (!failure)
        return;

    struct batch *batch = &batches->batches[number];
    bool passing = failure == ENOMEM || failure == EMFILE || failure == EAGAIN || failure == ESRCH;
    if (passing) {
        batch->evicted = true;
        return; /* the next collection finds it closed */
    }
    /* One instruction that the kernel refuses fails the whole link: halve until it is alone. */
    vec_for_each (store, &batch->stores)
        site_unbind(batches->plan, *store);
    batches->probes -= batch->stores.count;
    vec_free(&batch->stores);
    set_purpose(batches, batch, PURPOSE_NONE);
    if (count == 1) {
        stores[0]->retired = true;
        return;
    }
    batches_attach(batches, purpose, stores, count / 2);
    batches_attach(batches, purpose, stores + count / 2, count - count / 2);
}

/* Returns whether it has been hit. */
static bool pay_for_standing(struct batches *batches, unsigned number)
{
    struct batch *batch = &batches->batches[number];
    uint32_t hits = SHARED_LOAD(hit_limit_of(batches, number)->hits) - batch->hits_collected;
    batch->hits_collected += hits;
    int64_t cost_ns = hits * batches->meter->bpf->prices.trap_ns;
    if (is_open(batch))
        cost_ns += meter_note_mappings(batches->meter,
                                       batch->stores.count * batch->stores.items[0]->module->opens);
    budget_assign(batches->plan->budget, batch->account, cost_ns);
    batch->recent_cost_ns += cost_ns;
    return hits;
}

static void collect_stores(struct batches *batches, unsigned number, int64_t now_ns)
{
    struct batch *batch = &batches->batches[number];
    int64_t until_ns = (int64_t)hit_limit_of(batches, number)->passed_ns ?: now_ns;
    vec_for_each (store, &batch->stores) {
        int64_t from_ns = (*store)->running ? batch->collected_ns : batch->attached_ns;
        site_collect(batches->plan, *store, MAX(until_ns - from_ns, 0));
    }
    batch->collected_ns = now_ns;
}

static void collect(struct batches *batches, unsigned number, int64_t now_ns)
{
    struct batch *batch = &batches->batches[number];
    enum link_state state = links_state(batches->links, number);
    bool was_hit = pay_for_standing(batches, number);

    if (batch->purpose == PURPOSE_STACK && was_hit)
        links_close(batches->links, number);
    else if (batch->purpose != PURPOSE_STACK && (was_hit || state != LINK_OPEN))
        collect_stores(batches, number, now_ns);
    if (is_open(batch) && state != LINK_OPEN)
        release_stores(batches, batch);
    if (state == LINK_NONE)
        set_purpose(batches, batch, PURPOSE_NONE);
}

static int64_t recent_cost_ns(const struct batch *batch)
{
    return is_open(batch) ? batch->recent_cost_ns : 0;
}

/* Many batches that each keep within their hit limit could still cost too much together. */
static void close_dearest(struct batches *batches, int64_t elapsed_ns)
{
    double affordable_ns = batches->plan->budget->pace * STANDING_COST_SHARE * (double)elapsed_ns;
    for (;;) {
        struct batch *dearest = batches->batches;
        int64_t cost_ns = 0;
        for (struct batch *batch = dearest; batch < batches->batches + batches->used; batch++) {
            cost_ns += recent_cost_ns(batch);
            dearest = recent_cost_ns(batch) > recent_cost_ns(dearest) ? batch : dearest;
        }
        if ((double)cost_ns <= affordable_ns)
            return;
        dearest->evicted |= !dearest->hits_collected;
        dearest->recent_cost_ns = 0;
        links_close(batches->links, dearest - batches->batches);
    }
}

static void renew_hit_limits(struct batches *batches)
{
    for (unsigned number = 0; number < batches->used; number++) {
        struct batch *batch = &batches->batches[number];
        struct rw_hit_limit *hit_limit = hit_limit_of(batches, number);
        uint32_t limit = SHARED_LOAD(hit_limit->limit);
        if (is_open(batch) && limit)
            __sync_bool_compare_and_swap(&hit_limit->limit, limit,
                                         batch->hits_collected + hit_limits[batch->purpose]);
        batch->recent_cost_ns = 0;
    }
}

void batches_collect(struct batches *batches, int64_t now_ns)
{
    open_counter_count(batches->open_counter, batches->plan->catalog.modules);
    for (unsigned number = 0; number < batches->used; number++) {
        if (batches->batches[number].purpose != PURPOSE_NONE)
            collect(batches, number, now_ns);
    }
    /* Halving can pass the limit, and scarce links would then never be ready for another batch. */
    if (batches->counts[PURPOSE_SURVEY] > most_open(batches, PURPOSE_SURVEY))
        batches_make_room(batches, PURPOSE_SURVEY);
    if (now_ns - batches->reviewed_ns < REVIEW_INTERVAL)
        return;
    close_dearest(batches, now_ns - batches->reviewed_ns);
    renew_hit_limits(batches);
    batches->reviewed_ns = now_ns;
}

void batches_charge_stall(struct batches *batches, int64_t stall_ns)
{
    const unsigned *counts = batches->counts;
    unsigned open = counts[PURPOSE_SURVEY] + counts[PURPOSE_TURN] + counts[PURPOSE_STACK];
    int64_t own_ns = MIN(stall_ns, LONGEST_OWN_STALL);
    for (struct batch *batch = batches->batches; batch < batches->batches + batches->used;
         batch++) {
        if (is_open(batch))
            budget_charge(batches->plan->budget, batch->account, own_ns / open);
    }
    budget_charge_all(batches->plan->budget, stall_ns - own_ns);
    batches->plan->stats->cost_stalls_ns += stall_ns;
}

void batches_close_gone_modules(struct batches *batches)
{
    for (unsigned number = 0; number < batches->used; number++) {
        const struct batch *batch = &batches->batches[number];
        if (is_open(batch) && batch->stores.items[0]->module->gone)
            links_close(batches->links, number);
    }
}

void batches_clear(struct batches *batches)
{
    for (unsigned number = 0; number < batches->used; number++)
        batches->batches[number].evicted = true;
    links_close_all(batches->links);
    links_settle(batches->links);
    batches_collect(batches, clock_now());
}
