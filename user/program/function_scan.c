#include "program/function_scan.h"

#include "base/util.h"
#include "program/coverage.h"
#include "program/go_packages.h"
#include "program/hazards.h"
#include "program/loads.h"
#include "program/sites.h"
#include "program/stores.h"
#include "runtime/locks.h"
#include "runtime/native.h"

static struct call_effect effect_of(const void *context, uint64_t target)
{
    const struct module *module = context;
    const char *callee = native_callee(module->image, target);
    return native_allocates(callee) ? (struct call_effect){.fresh = REGISTER_BIT(RW_AX)}
                                    : go_call_effect(callee);
}

static void note_called_locked(const struct module *module, struct code_function *first,
                               uint64_t call)
{
    VEC(struct code_function *) pending = {0};
    vec_push(&pending, first);
    while (pending.count) {
        struct code_function *function = pending.items[--pending.count];
        if (function->is_called_locked)
            continue;
        function->is_called_locked = true;
        module->entries[function - module->code.functions].locked_call = call;
        for (uint32_t i = 0; i < function->callee_count; i++)
            vec_push(&pending, &module->code.functions[function->callees[i]]);
    }
    vec_free(&pending);
}

static void note_callees(const struct scan *scan, const struct module *module, uint32_t number)
{
    struct code_function *function = &module->code.functions[number];
    uint32_t *callees = xcalloc(scan->calls.count, sizeof(*callees)), count = 0;
    vec_for_each (call, &scan->calls) {
        const struct function *callee = image_function_at(module->image, call->instruction.target);
        if (!callee)
            continue;
        struct code_function *known = &module->code.functions[callee - module->functions];
        if (known->code_class == CODE_CLASS_RUNTIME)
            continue;
        callees[count++] = callee - module->functions;
        if (locks_held_at(scan, call->instruction.address))
            note_called_locked(module, known, call->instruction.address);
        else if (function->is_called_locked)
            note_called_locked(module, known, module->entries[number].locked_call);
    }
    function->callees = xreallocarray(callees, count, sizeof(*callees));
    function->callee_count = count;
}

static void keep_stores(const struct function_scanner *scanner, struct module *module,
                        uint32_t number, const store_vec *found)
{
    struct store *stores = xreallocarray(found->items, found->count, sizeof(*stores));
    struct code_function *function = &module->code.functions[number];
    module->entries[number].stores = stores;
    function->sites = xcalloc(found->count, sizeof(*function->sites));
    function->site_count = found->count;
    for (size_t i = 0; i < found->count; i++)
        function->sites[i] = site_of_store(&stores[i], scanner->options);
}

bool function_decode(struct function_scanner *scanner, const struct module *module, uint32_t number)
{
    const struct function *function = &module->functions[number];
    struct scan_request request = {
        .code = image_bytes(module->image, function->start, function->size),
        .size = function->size,
        .address = function->start,
        .effect_of = effect_of,
        .context = module,
    };
    if (!request.code || !scan_function(&request, &scanner->scan))
        return false;
    locks_follow(module->image, &scanner->scan);
    return true;
}

/* False if the function is not safe to probe. */
static bool take(struct function_scanner *scanner, struct module *module, uint32_t number)
{
    const struct function *function = &module->functions[number];
    if (!function_decode(scanner, module, number))
        return false;
    note_callees(&scanner->scan, module, number);
    if (function_is_hazardous(scanner->process, module, function, &scanner->scan))
        return false;

    store_vec found = stores_find(scanner, module, number);
    if (found.count)
        keep_stores(scanner, module, number, &found);
    if (!scanner->options->no_uprobes && !function->is_go_assembly)
        loads_keep(scanner->options, &scanner->scan, module, number);
    return true;
}

void function_scan(struct function_scanner *scanner, struct module *module, uint32_t function)
{
    struct code_function *known = &module->code.functions[function];
    if (known->scanned || known->code_class == CODE_CLASS_RUNTIME)
        return;
    known->scanned = true;
    scanner->stats->functions_scanned++;

    const struct function *code = &module->functions[function];
    if (code->is_go &&
        go_is_runtime(&module->go, code->name, image_function_file(module->image, code)))
        return;
    module->entries[function].is_safe = take(scanner, module, function);
    scanner->stats->functions_skipped += !module->entries[function].is_safe;
    scanner->stats->stores_known += known->site_count;
}

struct site *function_scanner_site_at(struct function_scanner *scanner, uint64_t address,
                                      bool ending)
{
    struct function_ref found;
    if (!modules_sampled_function_at(scanner->modules, address, &found))
        return NULL;
    function_scan(scanner, found.module->module, found.number);
    const struct code_function *function = function_of(found);
    for (uint32_t i = 0; i < function->site_count; i++) {
        const struct store *store = function->sites[i].store;
        if (store_address(store) + (ending ? store->resume_offset : 0) == address)
            return &function->sites[i];
    }
    return loads_site_at(scanner->options, found, address, ending);
}

static enum code_class class_of(const struct module *module, const struct function *function)
{
    uint64_t start = function->start + module->bias;
    if (start < module->mapping.start || start + function->size > module->mapping.end)
        return CODE_CLASS_RUNTIME;
    return function->is_go ? go_code_class(function)
                           : native_code_class(function, module->is_executable);
}

void function_scanner_add_module(struct function_scanner *scanner, struct module *module)
{
    const struct sampler_options *options = scanner->options;
    /* Debug registers leave the text as it is, so a module that hashes itself can bear them. */
    if (!module->may_probe || (!options->no_uprobes && image_checks_itself(module->image))) {
        if (!module->is_alias && module->mapping.path[0] == '/')
            stats_note_unsampled(scanner->stats, basename(module->mapping.path));
        return;
    }

    size_t pages = (module->mapping.end - module->mapping.start) / CODE_PAGE_BYTES;
    module->entries = xcalloc(module->function_count, sizeof(*module->entries));
    module->code = (struct code_module){
        .module = module,
        .serial = module->serial,
        .functions = xcalloc(module->function_count, sizeof(struct code_function)),
        .function_count = module->function_count,
        .patched_pages = xcalloc(pages, sizeof(bool)),
        .page_count = pages,
    };
    scanner->stats->modules++;
    for (size_t number = 0; number < module->function_count; number++) {
        struct code_function *function = &module->code.functions[number];
        function->size = module->functions[number].size;
        function->code_class = class_of(module, &module->functions[number]);
        scanner->stats->functions_known += function->code_class != CODE_CLASS_RUNTIME;
    }
    go_claim_own_packages(module);
    if (!options->no_uprobes && !options->force_uprobes)
        hazards_mark_hookable(module, modules_are_loading(scanner->modules));
    if (options->coverage)
        coverage_load(module, options->coverage);
}

void function_scanner_free(struct function_scanner *scanner)
{
    scan_free(&scanner->scan);
}
