#include "program/sites.h"

#include "base/memory.h"
#include "program/coverage.h"

/* Nearly every atomic write is shared, and correct. */
static enum code_class class_of(const struct store *store)
{
    return store->is_atomic ? CODE_CLASS_STANDARD_LIBRARY
                            : store->module->code.functions[store->function].code_class;
}

struct site site_of_call(const struct store *call)
{
    return site_of_store(call, &(struct sampler_options){0});
}

struct site site_of_store(const struct store *store, const struct sampler_options *options)
{
    struct module *module = store->module;
    return (struct site){
        .store = store,
        .module = &module->code,
        .function = store->function,
        .probe_offset = store_probe_address(store) - module->mapping.start,
        .earlier = coverage_earlier_odds(module, store->address),
        .size = store->extent.size,
        .code_class = options->focus.count ? CODE_CLASS_OWN : class_of(store),
        .is_global = store->is_global || store->extent.base == RW_IP,
        .is_locked = store->is_locked,
        .is_load = store->is_load,
        .is_lasting = store->reports_callee,
        .is_lock = store->is_lock,
        .state = options->known_races || store->is_lock ? SITE_RETIRED : SITE_QUEUED,
        .never_park = store->never_park,
        .in_tight_loop = store->in_tight_loop,
    };
}

struct site *site_create(const struct store *store, const struct sampler_options *options)
{
    struct {
        struct site site;
        struct store store;
    } *made = xcalloc(1, sizeof(*made));
    made->store = *store;
    made->site = site_of_store(&made->store, options);
    return &made->site;
}
