#include "program/stores.h"

#include "base/util.h"
#include "program/selection.h"
#include "runtime/go_values.h"
#include "runtime/library_calls.h"
#include "runtime/locks.h"
#include "runtime/names.h"
#include "x86/neighbour.h"

static void add_store(const struct function_scanner *scanner, struct store store, store_vec *found)
{
    if (store_is_hookable(&store))
        return;
    store.is_locked = locks_held_at(&scanner->scan, store.address);
    uint64_t global = store.extent.base == RW_IP ? store.address + store.extent.displacement : 0;
    if (!profile_counters_may_hold(&store.module->counters, &store.extent, global) &&
        selection_admits(scanner->options, store.module, store.address))
        vec_push(found, store);
}

/* A thread is stopped only before all of a value's stores; without uprobes, also after them all. */
static void find_go_values(struct function_scanner *scanner, struct module *module,
                           uint32_t function, store_vec *found)
{
    go_value_vec values = go_values_take(module->image, &scanner->scan);
    vec_for_each (value, &values) {
        const struct instruction *first = &value->first->instruction;
        struct store store = {
            .address = first->address,
            .module = module,
            .extent = scanner->options->no_uprobes ? value->last_word : value->whole,
            .resume_offset = (int32_t)(value->end - first->address),
            .lead = value->lead,
            .base_slot = value->base_slot,
            .function = function,
            .never_park = true,
            .in_tight_loop = value->first->in_tight_loop && !value->starts_in_loop,
        };
        bool may_probe_first = first->probeable && !value->starts_in_loop &&
                               (first->flow == FLOW_NEXT || scanner->may_probe_calls);
        if (store.extent.size && (value->lead || may_probe_first))
            add_store(scanner, store, found);
    }
    vec_free(&values);
}

static struct store store_of(struct module *module, uint32_t function, const struct scanned *step)
{
    return (struct store){
        .address = step->instruction.address,
        .module = module,
        .extent = step->instruction.extent,
        .resume_offset = step->instruction.length,
        .function = function,
        .in_tight_loop = step->in_tight_loop,
        .is_global = step->is_global,
        .is_atomic = step->instruction.locked,
    };
}

static void find_stores(const struct function_scanner *scanner, struct module *module,
                        uint32_t function, store_vec *found)
{
    vec_for_each (step, &scanner->scan.stores)
        add_store(scanner, store_of(module, function, step), found);
}

/* A debug register needs no neighbour. It holds after the store, which is too late for an atomic.
 */
static void find_vector_stores(const struct function_scanner *scanner, struct module *module,
                               uint32_t function, store_vec *found)
{
    vec_for_each (step, &scanner->scan.steps) {
        const struct instruction *store = &step->instruction;
        if (store->needs_neighbour && !store->locked && !store->string &&
            !(step->private_registers & REGISTER_BIT(store->extent.base)))
            add_store(scanner, store_of(module, function, step), found);
    }
}

/* C++ and Rust have types that allow no plain access, as Go has in sync and sync/atomic. */
static bool may_meet_plain_access(const struct module *module, const struct function *function,
                                  uint64_t atomic)
{
    static const char *const typed[] = {"sync.*", "sync/*", "internal/*", NULL};
    static const char *const mangled[] = {"_Z*", "_R*", NULL};
    return function->is_go ? !name_is_in(go_innermost_at(module->image, atomic), typed)
                           : function->name && !name_is_in(function->name, mangled);
}

/* Go's string instruction may be the rest of a value that a MOV has begun. */
static bool is_worth_leading(const struct module *module, const struct function *function,
                             const struct instruction *store)
{
    return store->locked ? may_meet_plain_access(module, function, store->address)
                         : !(store->string && function->is_go);
}

static void find_led_stores(const struct function_scanner *scanner, struct module *module,
                            uint32_t function, store_vec *found)
{
    led_store_vec stores = neighbours_find(&scanner->scan);
    vec_for_each (led, &stores) {
        struct store store = store_of(module, function, led->store);
        store.extent = led->extent;
        store.lead = store.address - led->neighbour->address;
        store.lead_length = led->neighbour->length;
        if (is_worth_leading(module, &module->functions[function], &led->store->instruction))
            add_store(scanner, store, found);
    }
    vec_free(&stores);
}

static bool is_go_library(const struct function *function)
{
    return go_code_class(function) >= CODE_CLASS_STANDARD_LIBRARY;
}

/* Where the call stores for its caller. False if it does not, or not so that it should be held. */
static bool call_stores(const struct function_scanner *scanner, const struct module *module,
                        uint32_t caller, const struct instruction *call, struct rw_extent *extent)
{
    const struct function *function = &module->functions[caller];
    if (function->is_go && go_duff_stores(module->image, call->target, extent))
        return true;
    const struct library_call *known = library_call_at(module->image, function, call, 0);
    if (!known || (known->is_per_caller && is_go_library(function)))
        return false;
    *extent = known->extent;
    if (library_call_frees(known) && (image_function_at(module->image, call->target) ||
                                      !modules_allocate_by_glibc(scanner->modules)))
        extent->rule = RW_FIXED;
    return true;
}

static void find_storing_calls(const struct function_scanner *scanner, struct module *module,
                               uint32_t function, store_vec *found)
{
    vec_for_each (scanned, &scanner->scan.calls) {
        const struct instruction *call = &scanned->instruction;
        struct store store = {
            .address = call->address,
            .module = module,
            .resume_offset =
                call->target ? (int32_t)(call->target - call->address) : call->extent.displacement,
            .is_call = true,
            .resumes_through_slot = !call->target,
            .function = function,
        };
        if (call->probeable && call_stores(scanner, module, function, call, &store.extent) &&
            !(scanned->private_registers & REGISTER_BIT(store.extent.base)))
            add_store(scanner, store, found);
    }
}

/* What it writes, if anything, is known only when it runs. */
static void find_interface_calls(const struct function_scanner *scanner, struct module *module,
                                 uint32_t function, store_vec *found)
{
    vec_for_each (step, &scanner->scan.steps) {
        uint8_t callee = instruction_called_register(&step->instruction);
        if (callee == RW_ZERO || !step->instruction.probeable ||
            !go_may_call_unshareable(module->image, &scanner->scan, step))
            continue;
        struct store store = {
            .address = step->instruction.address,
            .module = module,
            .extent = extent_at_register(RW_AX, sizeof(uint64_t)),
            .is_call = true,
            .function = function,
        };
        store.extent.rule = RW_GO_METHOD;
        store.extent.count = callee;
        add_store(scanner, store, found);
    }
}

store_vec stores_find(struct function_scanner *scanner, struct module *module, uint32_t number)
{
    const struct function *function = &module->functions[number];
    store_vec found = {0};
    if (function->is_go)
        find_go_values(scanner, module, number, &found);
    find_stores(scanner, module, number, &found);
    if (scanner->options->no_uprobes)
        find_vector_stores(scanner, module, number, &found);
    else
        find_led_stores(scanner, module, number, &found);
    if (scanner->may_probe_calls)
        find_storing_calls(scanner, module, number, &found);
    if (scanner->may_probe_calls && function->is_go && !is_go_library(function) &&
        go_passes_in_registers(module->image))
        find_interface_calls(scanner, module, number, &found);
    return found;
}
