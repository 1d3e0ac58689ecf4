#include "analysis/sharing.h"

#include <search.h>

#include "base/util.h"

static int compare_stores(const void *first, const void *second)
{
    const struct store_sharing *a = first, *b = second;
    return COMPARE((uintptr_t)a->store, (uintptr_t)b->store);
}

static struct store_sharing *sharing_of(struct sharing *sharing, const struct store *store)
{
    struct store_sharing key = {.store = store};
    struct store_sharing **known = tfind(&key, &sharing->by_store, compare_stores);
    if (known)
        return *known;
    struct store_sharing *added = xcalloc(1, sizeof(*added));
    *added = key;
    tsearch(added, &sharing->by_store, compare_stores);
    vec_push(&sharing->stores, added);
    return added;
}

void thread_set_add(thread_set *threads, uint32_t tid)
{
    if (!tid || threads->count == SHARING_MAX_THREADS)
        return;
    vec_for_each (known, threads) {
        if (*known == tid)
            return;
    }
    vec_push(threads, tid);
}

const struct frame *sharing_telling_frame(const frame_vec *stack)
{
    const struct frame *frame = stack->items;
    while (frame < vec_last(stack) && frame->inlined && frame->function &&
           (starts_with(frame->function, "std::") || starts_with(frame->function, "core::")))
        frame++;
    return frame;
}

/* The first address that is seen shared stands for the store. */
static void note_address(struct store_sharing *known, uint64_t address, bool is_shared)
{
    known->seen.has_more_addresses |= known->seen.address && known->seen.address != address;
    if (!known->seen.address || (is_shared && !known->address_is_shared)) {
        known->seen.address = address;
        known->address_is_shared = is_shared;
    }
}

void sharing_note_site(struct sharing *sharing, const struct store *store,
                       const struct rw_site *site)
{
    if (!site->hits || !site->address)
        return;
    struct store_sharing *known = sharing_of(sharing, store);
    note_address(known, site->address, site->shared_hits);
    for (size_t i = 0; i < ARRAY_SIZE(site->tids); i++)
        thread_set_add(&known->threads, site->tids[i]);
}

void sharing_note_overlap(struct sharing *sharing, const struct store *store,
                          const struct rw_snapshot *holder, const struct access accesses[2])
{
    const struct access *held = &accesses[1];
    if (!store || !held->stack.count)
        return;
    struct store_sharing *known = sharing_of(sharing, store);
    uint64_t hold = holder->serial + 1;
    known->seen.holds_overlapped += known->last_holds[holder->slot] != hold;
    known->last_holds[holder->slot] = hold;

    note_address(known, held->address, true);
    if (held->address == known->seen.address && !known->seen.variable)
        known->seen.variable = held->variable ?: accesses[0].variable;
    for (int side = 1; side >= 0; side--) {
        const struct access *access = &accesses[side];
        thread_set_add(&known->threads, access->thread);
        if (access->stack.count)
            shared_variable_add_accessor(
                &known->seen,
                &(struct accessor){*sharing_telling_frame(&access->stack), access->kind});
    }
}

void sharing_note_race(struct sharing *sharing, const struct store *store, const struct race *race)
{
    if (store)
        shared_variable_add_race(&sharing_of(sharing, store)->seen, race->id, race->verdict);
}

static void store_sharing_free(void *node)
{
    struct store_sharing *known = node;
    vec_free(&known->threads);
    vec_free(&known->seen.users);
    free(known);
}

void sharing_forget(struct sharing *sharing, const struct module *module)
{
    for (size_t i = sharing->stores.count; i-- > 0;) {
        struct store_sharing *known = sharing->stores.items[i];
        if (known->store->module != module)
            continue;
        tdelete(known, &sharing->by_store, compare_stores);
        store_sharing_free(known);
        vec_swap_remove(&sharing->stores, i);
    }
}

void sharing_free(struct sharing *sharing)
{
    tdestroy(sharing->by_store, store_sharing_free);
    vec_free(&sharing->stores);
    sharing->by_store = NULL;
}
