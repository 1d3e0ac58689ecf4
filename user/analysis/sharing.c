#include "analysis/sharing.h"

#include <search.h>

#include "base/util.h"

static int compare_sites(const void *first, const void *second)
{
    const struct site_sharing *a = first, *b = second;
    return COMPARE((uintptr_t)a->site, (uintptr_t)b->site);
}

static struct site_sharing *sharing_of(struct sharing *sharing, const struct site *site)
{
    struct site_sharing key = {.site = site};
    struct site_sharing **known = tfind(&key, &sharing->by_site, compare_sites);
    if (known)
        return *known;
    struct site_sharing *added = xcalloc(1, sizeof(*added));
    *added = key;
    tsearch(added, &sharing->by_site, compare_sites);
    vec_push(&sharing->sites, added);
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
static void note_address(struct site_sharing *known, uint64_t address, bool is_shared)
{
    known->seen.has_more_addresses |= known->seen.address && known->seen.address != address;
    if (!known->seen.address || (is_shared && !known->address_is_shared)) {
        known->seen.address = address;
        known->address_is_shared = is_shared;
    }
}

void sharing_note_record(struct sharing *sharing, const struct site *site,
                         const struct rw_site *record)
{
    if (site->is_load || !record->address)
        return;
    struct site_sharing *known = sharing_of(sharing, site);
    note_address(known, record->address, record->shared_hits);
    for (size_t i = 0; i < ARRAY_SIZE(record->tids); i++)
        thread_set_add(&known->threads, record->tids[i]);
}

void sharing_note_overlap(struct sharing *sharing, const struct site *site,
                          const struct rw_snapshot *holder, const struct access accesses[2])
{
    const struct access *held = &accesses[1];
    if (!site || site->is_load || !held->stack.count)
        return;
    struct site_sharing *known = sharing_of(sharing, site);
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

void sharing_note_race(struct sharing *sharing, const struct site *site, const struct race *race)
{
    if (site && !site->is_load)
        shared_variable_add_race(&sharing_of(sharing, site)->seen, race->id, race->verdict);
}

static void site_sharing_free(void *node)
{
    struct site_sharing *known = node;
    vec_free(&known->threads);
    vec_free(&known->seen.users);
    free(known);
}

void sharing_forget(struct sharing *sharing, const struct module *module)
{
    for (size_t i = sharing->sites.count; i-- > 0;) {
        struct site_sharing *known = sharing->sites.items[i];
        if (known->site->store->module != module)
            continue;
        tdelete(known, &sharing->by_site, compare_sites);
        site_sharing_free(known);
        vec_swap_remove(&sharing->sites, i);
    }
}

void sharing_free(struct sharing *sharing)
{
    tdestroy(sharing->by_site, site_sharing_free);
    vec_free(&sharing->sites);
    sharing->by_site = NULL;
}
