#include "policy/readers.h"

#include "policy/tunables.h"

void readers_free(struct readers *readers)
{
    vec_free(&readers->stores);
    vec_free(&readers->rare);
    vec_free(&readers->loads);
}

void readers_forget(struct readers *readers, const struct code_module *module)
{
    vec_remove_if(store, &readers->stores, (*store)->module == module);
    vec_remove_if(function, &readers->rare, function->module == module);
    vec_remove_if(load, &readers->loads, (*load)->module == module);
}

void readers_try(struct readers *readers, struct function_ref function)
{
    if (!function_of(function)->awaits_readers)
        vec_push(&readers->rare, function);
    function_of(function)->awaits_readers = true;
}

void readers_follow(struct readers *readers, struct site *site)
{
    struct site_history *history = site->history;
    struct code_function *function = &site->module->functions[site->function];
    if (site->is_load || site->state == SITE_RETIRED ||
        site->code_class == CODE_CLASS_STANDARD_LIBRARY || !history->seen.hits)
        return;
    if (!function->has_rate && history->seen.watched_ns >= SELDOM_GAP)
        readers_try(readers, (struct function_ref){site->module, site->function});
    function->has_rate = true;
    if (!history->leads_to_readers && !site->never_park && history->seen.repeat_hits &&
        site_gap_ns(site) <= LEADING_GAP) {
        history->leads_to_readers = true;
        vec_push(&readers->stores, site);
    }
}

void readers_put_back(struct readers *readers, struct site *load)
{
    vec_push(&readers->loads, load);
}

bool readers_are_none(const struct readers *readers)
{
    return !readers->stores.count && !readers->rare.count && !readers->loads.count;
}

/* The stores go first, since what is found in a function depends on them. */
static int64_t find_loads(struct readers *readers, const struct executor *executor, size_t wanted)
{
    int64_t cpu_ns = 0;
    vec_for_each (store, &readers->stores) {
        struct order order = {ORDER_FIND_READERS, .sites = store, .count = READERS_OF_A_STORE,
                              .found = &readers->loads};
        cpu_ns += order_issue(executor, order).cpu_ns;
        (*store)->history->leads_to_readers = false;
    }
    readers->stores.count = 0;

    size_t done = 0;
    for (; done < readers->rare.count && readers->loads.count < wanted; done++) {
        function_of(readers->rare.items[done])->awaits_readers = false;
        struct order order = {ORDER_FIND_READS, .function = readers->rare.items[done],
                              .count = READS_IN_A_FUNCTION, .found = &readers->loads};
        cpu_ns += order_issue(executor, order).cpu_ns;
    }
    vec_remove_if(function, &readers->rare, function < readers->rare.items + done);
    return cpu_ns;
}

int64_t readers_take(struct readers *readers, const struct executor *executor, size_t wanted,
                     site_vec *sites)
{
    int64_t cpu_ns = find_loads(readers, executor, wanted);
    vec_for_each (load, &readers->loads) {
        if ((*load)->state != SITE_QUEUED || sites->count == wanted ||
            (sites->count && sites->items[0]->module != (*load)->module))
            continue;
        site_change(*load, SITE_GETS_PROBE);
        vec_push(sites, *load);
    }
    vec_remove_if(load, &readers->loads, (*load)->state != SITE_QUEUED);
    return cpu_ns;
}
