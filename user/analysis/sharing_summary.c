/* Joins the stores that write one variable, and names it. */
#include "analysis/naming_pointer.h"
#include "analysis/sharing.h"
#include "analysis/stacks.h"
#include "base/clock.h"
#include "base/util.h"
#include "symbols/names.h"

#define MOST_STORES (4 * MOST_SHARED_VARIABLES)
#define HITS_FOR_A_RATE 3

struct draft {
    struct shared_variable shared; /* first, for shared_variable_compare_heat() */
    const struct site_sharing *known;
    const char *file; /* of the store */
    bool is_global;
    thread_set threads;
};

typedef VEC(struct draft) draft_vec;

static struct draft draft_of(const struct site_sharing *known)
{
    const struct site_history *history = known->site->history;
    const struct observation *seen = &history->seen;
    struct shared_variable shared = known->seen;
    shared.users = (typeof(shared.users)){0};
    shared.writes = seen->hits - MIN(seen->hits, seen->private_hits);
    shared.handovers = seen->shared_hits;
    shared.holds = MAX(history->holds, shared.holds_overlapped);
    if (shared.writes >= HITS_FOR_A_RATE && seen->watched_ns > 0)
        shared.rate = (double)shared.writes * SECOND / (double)seen->watched_ns;
    return (struct draft){.shared = shared, .known = known};
}

static draft_vec hottest_stores(const struct sharing *sharing)
{
    draft_vec drafts = {0};
    vec_for_each (each, &sharing->sites) {
        const struct site *site = (*each)->site;
        if (!site->history || site->module->gone || !(*each)->seen.address)
            continue;
        struct draft draft = draft_of(*each);
        if (draft.shared.holds || shared_variable_is_shared(&draft.shared))
            vec_push(&drafts, draft);
    }
    vec_sort(&drafts, shared_variable_compare_heat);
    drafts.count = MIN(drafts.count, MOST_STORES);
    return drafts;
}

static const struct module *module_with_data(const module_vec *modules, uint64_t address)
{
    vec_for_each (each, modules) {
        const struct module *module = *each;
        if (module->image && !module->gone && image_occupies(module->image, address - module->bias))
            return module;
    }
    return NULL;
}

static const char *name_variable(const struct module *owner, const struct store *store,
                                 uint64_t address)
{
    const struct rw_extent *extent = &store->extent;
    struct named named;
    if (owner && naming_global(owner->image, address - owner->bias, extent->size,
                               owner == store->module ? store->address : 0, &named))
        return named.text;
    /* With no registers to go by, an index or a copy's length leaves the field in doubt. */
    if (extent->base >= RW_IP || extent->index != RW_ZERO || extent->rule != RW_FIXED)
        return NULL;
    return naming_pointee(store->module->image, store->address, extent->base, extent->displacement,
                          extent->size)
        .name;
}

static struct frame symbolized_frame(const module_vec *modules, const struct store *store)
{
    frame_vec frames = {0};
    stack_append(modules, store_address(store), false, &frames);
    struct frame frame = *sharing_telling_frame(&frames);
    vec_free(&frames);
    return frame;
}

/* What can be said without reading debug information. */
static struct frame bare_frame(const struct store *store)
{
    const struct function *function = &store->module->functions[store->function];
    return (struct frame){
        .function = readable_name(function->name),
        .module = image_path(store->module->image),
        .build_id = image_build_id(store->module->image),
        .address = store_address(store),
        .module_address = store->address,
        .function_offset = store->address - function->start,
    };
}

static void name_draft(const module_vec *modules, struct draft *draft, bool has_time)
{
    const struct store *store = draft->known->site->store;
    struct shared_variable *shared = &draft->shared;
    /* An overlap has named the store already, as its first user. */
    vec_for_each (user, &draft->known->seen.users)
        shared_variable_add_accessor(shared, user);
    if (!shared->users.count) {
        /* Go's own tables are at hand already. */
        bool is_cheap = store->module->functions[store->function].is_go;
        struct frame frame =
            has_time || is_cheap ? symbolized_frame(modules, store) : bare_frame(store);
        shared_variable_add_accessor(shared, &(struct accessor){frame, ACCESS_WRITE});
    }
    const struct module *owner = module_with_data(modules, shared->address);
    draft->is_global = owner;
    if (!shared->variable && has_time)
        shared->variable = name_variable(owner, store, shared->address);
    draft->file = shared->users.items[0].frame.file;
}

/* A field is the same in every object, but a name such as `this->size` only within a file. */
static bool same_variable(const struct draft *a, const struct draft *b)
{
    if (a->shared.address == b->shared.address)
        return true;
    return !a->is_global && !b->is_global && a->shared.variable &&
           a->shared.variable == b->shared.variable && a->file == b->file;
}

static void join(struct draft *group, struct draft *draft)
{
    double rate = group->shared.rate + draft->shared.rate;
    group->shared.has_more_addresses |= group->shared.address != draft->shared.address;
    group->shared.variable = group->shared.variable ?: draft->shared.variable;
    shared_variable_add(&group->shared, &draft->shared);
    group->shared.rate = rate;
}

static void add_to_group(draft_vec *groups, struct draft *draft)
{
    size_t i = 0;
    while (i < groups->count && !same_variable(&groups->items[i], draft))
        i++;
    if (i < groups->count)
        join(&groups->items[i], draft);
    else
        vec_push(groups, *draft);
    vec_for_each (tid, &draft->known->threads)
        thread_set_add(&groups->items[i].threads, *tid);
}

void sharing_sum_up(const struct sharing *sharing, const module_vec *modules, int64_t most_cpu_ns,
                    shared_variable_vec *variables)
{
    int64_t deadline_ns = INT64_MAX;
    draft_vec drafts = hottest_stores(sharing), groups = {0};
    vec_for_each (draft, &drafts) {
        name_draft(modules, draft, clock_read(CLOCK_THREAD_CPUTIME_ID) < deadline_ns);
        add_to_group(&groups, draft);
        /* The first may have had to open the debug information, which would leave no time to use
         * it. */
        deadline_ns = MIN(deadline_ns, clock_read(CLOCK_THREAD_CPUTIME_ID) + most_cpu_ns);
    }
    shared_variable_vec found = {0};
    vec_for_each (group, &groups) {
        group->shared.threads = group->threads.count;
        vec_push(&found, group->shared);
        vec_free(&group->threads);
    }
    shared_variables_merge(variables, &found, MOST_SHARED_VARIABLES);
    vec_free(&groups);
    vec_free(&drafts);
}
