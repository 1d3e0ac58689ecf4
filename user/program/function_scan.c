#include "program/function_scan.h"

#include "base/util.h"
#include "program/coverage.h"
#include "program/hazards.h"
#include "program/selection.h"
#include "runtime/go_values.h"
#include "runtime/native.h"

typedef VEC(struct store) found_vec;

static struct call_effect effect_of(const void *context, uint64_t target)
{
    const struct module *module = context;
    const char *callee = native_callee(module->image, target);
    return native_allocates(callee) ? (struct call_effect){.fresh = REGISTER_BIT(RW_AX)}
                                    : go_call_effect(callee);
}

static bool call_stores(const struct module *module, const struct function *caller,
                        const struct scanned *call, struct rw_extent *extent)
{
    uint64_t target = call->instruction.target;
    bool stores = caller->is_go ? go_call_stores(module->image, target, extent)
                                : native_call_stores(native_callee(module->image, target), extent);
    return stores && call->instruction.probeable &&
           !(call->private_registers & REGISTER_BIT(extent->base));
}

static void add_store(const struct function_scanner *scanner, struct store store, found_vec *found)
{
    const struct sampler_options *options = scanner->options;
    const struct function_entry *entry = &store.module->entries[store.function];
    if (store.address - store.lead - store.module->functions[store.function].start <
        entry->hookable_bytes)
        return;
    store.code_class = options->focus.count ? CODE_CLASS_OWN : entry->code_class;
    store.earlier_holds = coverage_earlier_holds(store.module, store.address);
    uint64_t global = store.extent.base == RW_IP ? store.address + store.extent.displacement : 0;
    if (!profile_counters_may_hold(&store.module->counters, &store.extent, global) &&
        selection_admits(options, store.module, store.address))
        vec_push(found, store);
}

/* A thread is stopped only before all of a value's stores; without uprobes, also after them all. */
static void find_go_values(struct function_scanner *scanner, struct module *module,
                           uint32_t function, found_vec *found)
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

static void find_stores(const struct function_scanner *scanner, struct module *module,
                        uint32_t function, found_vec *found)
{
    vec_for_each (scanned, &scanner->scan.stores) {
        struct store store = {
            .address = scanned->instruction.address,
            .module = module,
            .extent = scanned->instruction.extent,
            .resume_offset = scanned->instruction.length,
            .function = function,
            .in_tight_loop = scanned->in_tight_loop,
        };
        add_store(scanner, store, found);
    }
}

static void find_storing_calls(const struct function_scanner *scanner, struct module *module,
                               uint32_t function, found_vec *found)
{
    vec_for_each (call, &scanner->scan.calls) {
        struct store store = {
            .address = call->instruction.address,
            .module = module,
            .resume_offset = (int32_t)(call->instruction.target - call->instruction.address),
            .function = function,
        };
        if (call_stores(module, &module->functions[function], call, &store.extent))
            add_store(scanner, store, found);
    }
}

static void note_callees(const struct scan *scan, const struct module *module,
                         struct function_entry *entry)
{
    entry->callees = xcalloc(scan->calls.count, sizeof(*entry->callees));
    vec_for_each (call, &scan->calls) {
        const struct function *callee = image_function_at(module->image, call->instruction.target);
        if (callee && module->entries[callee - module->functions].code_class != CODE_CLASS_RUNTIME)
            entry->callees[entry->callee_count++] = callee - module->functions;
    }
    entry->callees = xreallocarray(entry->callees, entry->callee_count, sizeof(*entry->callees));
}

/* False if the function is not safe to probe. */
static bool take(struct function_scanner *scanner, struct module *module, uint32_t number)
{
    const struct function *function = &module->functions[number];
    struct function_entry *entry = &module->entries[number];
    struct scan_request request = {
        .code = image_bytes(module->image, function->start, function->size),
        .size = function->size,
        .address = function->start,
        .effect_of = effect_of,
        .context = module,
    };
    if (!request.code || !scan_function(&request, &scanner->scan))
        return false;
    note_callees(&scanner->scan, module, entry);

    if (function_is_hazardous(scanner->process, module, function, &scanner->scan))
        return false;

    found_vec found = {0};
    if (function->is_go)
        find_go_values(scanner, module, number, &found);
    find_stores(scanner, module, number, &found);
    if (scanner->may_probe_calls)
        find_storing_calls(scanner, module, number, &found);
    if (!found.count)
        return true;
    entry->stores = xreallocarray(found.items, found.count, sizeof(*found.items));
    entry->store_count = found.count;
    return true;
}

struct function_entry *function_scan(struct function_scanner *scanner, struct module *module,
                                     uint32_t function)
{
    struct function_entry *entry = &module->entries[function];
    if (entry->scanned || entry->code_class == CODE_CLASS_RUNTIME)
        return entry;
    entry->scanned = true;
    scanner->stats->functions_scanned++;

    const struct function *code = &module->functions[function];
    if (code->is_go &&
        go_is_runtime(&module->go, code->name, image_function_file(module->image, code)))
        return entry;
    entry->is_safe = take(scanner, module, function);
    scanner->stats->functions_skipped += !entry->is_safe;
    scanner->stats->stores_known += entry->store_count;
    return entry;
}

void function_scanner_free(struct function_scanner *scanner)
{
    scan_free(&scanner->scan);
}
