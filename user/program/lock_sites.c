#include "program/lock_sites.h"

#include "program/function_scan.h"
#include "program/selection.h"
#include "program/sites.h"
#include "runtime/go_values.h"
#include "runtime/locks.h"
#include "x86/neighbour.h"

#define MOST_CALLERS 3

/* Its extent says where the mutex is. False if there is no place for a probe. */
static bool place_probe(struct function_scanner *scanner, const struct scanned *lock,
                        struct store *store)
{
    const struct instruction *instruction = &lock->instruction;
    bool is_go = store->module->functions[store->function].is_go;
    store->address = instruction->address;
    if (instruction->flow == FLOW_CALL) {
        store->extent = extent_at_register(is_go ? RW_AX : RW_DI, 0);
        return instruction->probeable && scanner->may_probe_calls;
    }
    if (is_go) {
        go_value_vec values = go_values_take(store->module->image, &scanner->scan);
        vec_free(&values);
    }
    struct led_store led = {lock, .extent = instruction->extent};
    if (!neighbour_find(scanner->scan.steps.items, &led))
        return false;
    store->extent = led.extent;
    store->lead = instruction->address - led.neighbour->address;
    return true;
}

static struct site *site_at(struct function_scanner *scanner, struct module *module,
                            uint32_t function, const struct scanned *lock)
{
    struct store store = {.module = module, .function = function, .is_lock = true};
    if (!place_probe(scanner, lock, &store) || store_is_hookable(&store) ||
        !selection_admits(scanner->options, module, store.address))
        return NULL;
    struct site *site = site_create(&store, scanner->options);
    vec_push(&module->locks, site);
    return site;
}

struct site *lock_site_of(struct function_scanner *scanner, const struct store *store)
{
    struct module *module = store->module;
    uint64_t address = store->address;
    for (int callers = 0; address && callers <= MOST_CALLERS; callers++) {
        uint32_t function = image_function_at(module->image, address) - module->functions;
        if (!module->entries[function].is_safe || !function_decode(scanner, module, function))
            return NULL;
        const struct scanned *lock = locks_taken_for(&scanner->scan, address);
        if (lock)
            return site_at(scanner, module, function, lock);
        address = module->entries[function].locked_call;
    }
    return NULL;
}
