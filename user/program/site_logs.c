#include "program/site_logs.h"

#include "base/util.h"
#include "program/store.h"
#include "symbols/identity.h"

#define MOST_LOGS 256 /* a server may load its plugins again and again */

static void add_site(struct site_log *log, const struct site *site)
{
    const struct site_history *history = site->history;
    uint64_t address = site->store->address;
    if (!history) {
        enum logged_kind unprobed = site->is_load ? LOGGED_UNPROBED_LOAD : LOGGED_UNPROBED_STORE;
        vec_push(&log->entries, (struct logged_entry){address, unprobed + site->was_probed});
        return;
    }
    vec_push(&log->sites, (struct logged_site){
                              .frame.module_address = address,
                              .is_load = site->is_load,
                              .is_shared = site_is_shared(site),
                              .has_raced = history->has_raced,
                              .is_private = history->seen.hits &&
                                            history->seen.private_hits == history->seen.hits,
                              .is_retired = site->state == SITE_RETIRED,
                              .runs = MAX(history->seen.hits, 1),
                              .holds = history->holds,
                          });
}

static void add_function(struct site_log *log, const struct module *module, size_t number)
{
    const struct code_function *function = &module->code.functions[number];
    struct logged_entry entry = {module->functions[number].start, LOGGED_RUNTIME_FUNCTION};
    if (function->scanned)
        entry.kind = module->entries[number].is_safe ? LOGGED_FUNCTION : LOGGED_UNSAFE_FUNCTION;
    if (function->scanned || function->code_class == CODE_CLASS_RUNTIME)
        vec_push(&log->entries, entry);
    for (uint32_t i = 0; i < function->site_count; i++)
        add_site(log, &function->sites[i]);
}

/* `go test` removes its binaries before there can be a report, and Go's tables cost little. */
static void name_sites(struct site_log *log, const struct module *module)
{
    frame_vec frames = {0};
    vec_for_each (site, &log->sites) {
        if (!image_function_at(module->image, site->frame.module_address)->is_go)
            continue;
        frames.count = 0;
        image_symbolize(module->image, site->frame.module_address, false, &frames);
        site->frame = frames.items[0];
    }
    vec_free(&frames);
}

static int compare_entries(const void *first, const void *second)
{
    const struct logged_entry *a = first, *b = second;
    return COMPARE(a->address, b->address) ?: COMPARE(a->kind, b->kind);
}

void site_logs_add(site_log_vec *logs, const struct module *module)
{
    if (!module->code.function_count || logs->count == MOST_LOGS)
        return;
    struct site_log log = {.module = module->mapping.path,
                           .identity = image_identity(module->image)};
    for (size_t number = 0; number < module->code.function_count; number++)
        add_function(&log, module, number);
    vec_for_each (load, &module->code.loads)
        add_site(&log, *load);
    vec_sort(&log.entries, compare_entries);
    name_sites(&log, module);
    vec_push(logs, log);
}
