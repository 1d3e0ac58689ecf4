#include "policy/probe_queue.h"

#include "base/util.h"
#include "program/coverage.h"
#include "program/hazards.h"
#include "program/selection.h"
#include "runtime/native.h"

#define NEIGHBOURS 16 /* on each side */
#define BYTES_SCANNED_IN_A_TAKE 65536

void catalog_free(struct catalog *catalog)
{
    vec_for_each (module, catalog->modules) {
        if ((*module)->identity)
            coverage_save(*module, catalog->scanner.options->coverage);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        vec_free(&catalog->queues[queue].functions);
    function_scanner_free(&catalog->scanner);
}

static void enqueue(struct catalog *catalog, enum queue number, struct queued_function function)
{
    struct function_queue *queue = &catalog->queues[number];
    vec_push(&queue->functions, function);
    if (queue->head > queue->functions.count / 2) {
        queue->functions.count -= queue->head;
        memmove(queue->functions.items, queue->functions.items + queue->head,
                queue->functions.count * sizeof(function));
        queue->head = 0;
    }
}

static void recall(struct catalog *catalog, struct module *module)
{
    coverage_load(module, catalog->scanner.options->coverage);
    function_number_vec ran = coverage_functions_that_ran(module);
    vec_for_each (number, &ran) {
        bool is_standard = module->entries[*number].code_class == CODE_CLASS_STANDARD_LIBRARY;
        enqueue(catalog, is_standard ? QUEUE_RUNNING_STANDARD : QUEUE_REMEMBERED,
                (struct queued_function){.module = module, .function = *number});
    }
    vec_free(&ran);
}

static void add_module(struct catalog *catalog, struct module *module)
{
    const struct sampler_options *options = catalog->scanner.options;
    /* Debug registers leave the text as it is, so a module that hashes itself can bear them. */
    if (module->may_probe && !options->no_uprobes && image_checks_itself(module->image))
        module->may_probe = false;
    if (!module->may_probe)
        return;

    if (!options->no_uprobes && !options->force_uprobes)
        hazards_mark_hookable(module, modules_are_loading(catalog->modules));
    catalog->scanner.stats->modules++;
    for (uint32_t number = 0; number < module->function_count; number++) {
        const struct function *function = &module->functions[number];
        enum code_class code_class = function->is_go
                                         ? go_code_class(function)
                                         : native_code_class(function, module->is_executable);
        uint64_t start = function->start + module->bias;
        if (start < module->mapping.start || start + function->size > module->mapping.end)
            code_class = CODE_CLASS_RUNTIME;
        module->entries[number].code_class = code_class;
        catalog->scanner.stats->functions_known += code_class != CODE_CLASS_RUNTIME;
    }
    if (options->coverage)
        recall(catalog, module);
}

static void enqueue_sweep(struct catalog *catalog, struct module *module,
                          enum code_class code_class)
{
    /* A run that is steered passes over most stores, so its sweep is no progress for the next. */
    const struct sampler_options *options = catalog->scanner.options;
    struct queued_function queued = {
        .module = module,
        .moves_sweep = !options->focus.count && !options->has_watch,
    };
    for (size_t i = 0; module->may_probe && i < module->function_count; i++) {
        queued.function = (module->sweeps[code_class].next + i) % module->function_count;
        if (module->entries[queued.function].code_class == code_class)
            enqueue(catalog, QUEUE_SWEEP + code_class, queued);
    }
}

static int longest_unswept_first(const void *a, const void *b, void *code_class)
{
    const struct module *left = *(struct module *const *)a, *right = *(struct module *const *)b;
    enum code_class which = *(enum code_class *)code_class;
    return COMPARE(left->sweeps[which].moved_at, right->sweeps[which].moved_at)
               ?: COMPARE(left->serial, right->serial);
}

void catalog_add_modules(struct catalog *catalog)
{
    module_vec added = {0};
    while (catalog->modules_added < catalog->modules->count) {
        vec_push(&added, catalog->modules->items[catalog->modules_added++]);
        add_module(catalog, *vec_last(&added));
    }
    for (enum code_class code_class = 0; added.count && code_class < CODE_CLASS_RUNTIME;
         code_class++) {
        qsort_r(added.items, added.count, sizeof(struct module *), longest_unswept_first,
                &code_class);
        vec_for_each (module, &added)
            enqueue_sweep(catalog, *module, code_class);
    }
    vec_free(&added);
}

void catalog_forget(struct catalog *catalog, const struct module *module)
{
    if (module->identity)
        coverage_save(module, catalog->scanner.options->coverage);
    for (struct function_queue *queue = catalog->queues; queue < catalog->queues + QUEUE_COUNT;
         queue++) {
        const struct queued_function *head = queue->functions.items + queue->head;
        if (queue->next_store && head->module == module)
            queue->next_store = 0;
        vec_remove_if(queued, &queue->functions, queued < head || queued->module == module);
        queue->head = 0;
    }
    catalog->modules_added--;
}

static enum queue running_queue(const struct function_entry *entry)
{
    return entry->code_class == CODE_CLASS_STANDARD_LIBRARY ? QUEUE_RUNNING_STANDARD
                                                            : QUEUE_RUNNING;
}

static void promote(struct catalog *catalog, struct module *module, uint32_t function)
{
    struct function_entry *entry = &module->entries[function];
    if (!entry->promoted)
        enqueue(catalog, running_queue(entry),
                (struct queued_function){.module = module, .function = function});
    entry->promoted = true;
}

/* NULL for code that is not sampled. */
static struct function_entry *entry_at(const struct catalog *catalog, uint64_t address,
                                       struct module **module)
{
    *module = modules_at(catalog->modules, address);
    const struct function *function = module_function_at(*module, address);
    if (!function || !(*module)->may_probe)
        return NULL;
    struct function_entry *entry = &(*module)->entries[function - (*module)->functions];
    return entry->code_class == CODE_CLASS_RUNTIME ? NULL : entry;
}

static void enqueue_neighbours(struct catalog *catalog, struct module *module, size_t function)
{
    size_t end = MIN(function + NEIGHBOURS + 1, module->function_count);
    for (size_t number = function - MIN(function, NEIGHBOURS); number < end; number++) {
        struct function_entry *entry = &module->entries[number];
        if (!entry->is_nearby && entry->code_class < CODE_CLASS_STANDARD_LIBRARY)
            enqueue(catalog, QUEUE_NEARBY,
                    (struct queued_function){.module = module, .function = number});
        entry->is_nearby = true;
    }
}

bool catalog_note_running(struct catalog *catalog, uint64_t address)
{
    struct module *module;
    struct function_entry *entry = entry_at(catalog, address, &module);
    if (!entry || entry->seen_running)
        return false;
    entry->seen_running = entry->promoted = true;
    enqueue(catalog, running_queue(entry),
            (struct queued_function){module, entry - module->entries, .with_callees = true});
    enqueue_neighbours(catalog, module, entry - module->entries);
    return true;
}

static bool has_store_matching(struct catalog *catalog, const char *pattern, struct module *module,
                               uint32_t function)
{
    const struct function_entry *entry = function_scan(&catalog->scanner, module, function);
    for (uint32_t i = 0; i < entry->store_count; i++) {
        if (selection_names_address(pattern, module, entry->stores[i].address))
            return true;
    }
    return false;
}

/* Only if no function matches by itself is all the code scanned, for what is inlined into it. */
static bool promote_matches(struct catalog *catalog, const char *pattern, bool inlined)
{
    bool found = false;
    vec_for_each (each, catalog->modules) {
        struct module *module = *each;
        for (uint32_t number = 0; module->may_probe && number < module->function_count; number++) {
            if (module->entries[number].code_class == CODE_CLASS_RUNTIME ||
                (!inlined &&
                 !selection_names_function(pattern, module, &module->functions[number])))
                continue;
            if ((found && !inlined) || has_store_matching(catalog, pattern, module, number)) {
                promote(catalog, module, number);
                found = true;
            }
        }
    }
    return found;
}

struct error *catalog_apply_patterns(struct catalog *catalog)
{
    const struct sampler_options *options = catalog->scanner.options;
    vec_for_each (pattern, &options->focus) {
        if (!promote_matches(catalog, *pattern, false) && !promote_matches(catalog, *pattern, true))
            return selection_no_match("--focus", *pattern, catalog->modules);
    }
    vec_for_each (pattern, &options->exclude) {
        if (!selection_names_any_code(*pattern, catalog->modules))
            return selection_no_match("--exclude", *pattern, catalog->modules);
    }
    return NULL;
}

bool catalog_is_empty(const struct catalog *catalog, enum queue queue)
{
    return catalog->queues[queue].head == catalog->queues[queue].functions.count;
}

enum queue catalog_pick_queue(struct catalog *catalog)
{
    /* A queue is picked once in so many rounds. */
    static const unsigned strides[QUEUE_COUNT] = {
        [QUEUE_RUNNING] = 1,
        [QUEUE_SWEEP + CODE_CLASS_OWN] = 4,
        [QUEUE_REMEMBERED] = 4,
        [QUEUE_NEARBY] = 6,
        [QUEUE_SWEEP + CODE_CLASS_DEPENDENCY] = 12,
        [QUEUE_RUNNING_STANDARD] = 24,
        [QUEUE_SWEEP + CODE_CLASS_STANDARD_LIBRARY] = 48,
    };
    enum queue picked = QUEUE_COUNT;
    for (enum queue number = 0; number < QUEUE_COUNT; number++) {
        struct function_queue *queue = &catalog->queues[number];
        if (catalog_is_empty(catalog, number))
            queue->last_round = catalog->round;
        else if (picked == QUEUE_COUNT || queue->last_round + strides[number] <
                                              catalog->queues[picked].last_round + strides[picked])
            picked = number;
    }
    if (picked != QUEUE_COUNT)
        catalog->round = catalog->queues[picked].last_round += strides[picked];
    return picked;
}

/* Returns whether the function has no store left to give. */
static bool take_from(const struct function_entry *entry, uint32_t *next, size_t wanted,
                      store_vec *stores)
{
    for (; *next < entry->store_count; ++*next) {
        struct store *store = &entry->stores[*next];
        if (store->taken || store->running || store->retired)
            continue;
        if (stores->count == wanted)
            return false;
        store->taken = true;
        vec_push(stores, store);
    }
    return true;
}

void catalog_take(struct catalog *catalog, enum queue number, size_t wanted, store_vec *stores)
{
    struct function_queue *queue = &catalog->queues[number];
    size_t scanned = 0;
    while (!catalog_is_empty(catalog, number) && scanned < BYTES_SCANNED_IN_A_TAKE) {
        struct queued_function next = queue->functions.items[queue->head];
        if (stores->count && stores->items[0]->module != next.module)
            return;
        if (next.module->gone) {
            queue->head++;
            queue->next_store = 0;
            continue;
        }
        if (!next.module->entries[next.function].scanned)
            scanned += next.module->functions[next.function].size;
        const struct function_entry *entry =
            function_scan(&catalog->scanner, next.module, next.function);
        if (!take_from(entry, &queue->next_store, wanted, stores))
            return;
        queue->head++;
        queue->next_store = 0;
        if (next.moves_sweep)
            next.module->sweeps[entry->code_class] =
                (struct sweep){.next = next.function + 1, .has_moved = true};
        for (uint32_t i = 0; next.with_callees && i < entry->callee_count; i++)
            promote(catalog, next.module, entry->callees[i]);
    }
}

void catalog_put_back(struct catalog *catalog, struct store *store, bool soon)
{
    const struct function_entry *entry = &store->module->entries[store->function];
    enum queue number = QUEUE_SWEEP + entry->code_class;
    if (soon || entry->promoted)
        number = running_queue(entry);
    const struct function_queue *queue = &catalog->queues[number];
    store->taken = false;

    size_t first_untouched = queue->head + (queue->next_store > 0);
    bool is_queued = first_untouched < queue->functions.count &&
                     vec_last(&queue->functions)->module == store->module &&
                     vec_last(&queue->functions)->function == store->function;
    if (!is_queued)
        enqueue(catalog, number,
                (struct queued_function){.module = store->module, .function = store->function});
}

bool catalog_is_remote(const struct store *store)
{
    const struct function_entry *entry = &store->module->entries[store->function];
    return !entry->promoted && !entry->is_nearby;
}

struct store *catalog_store_at(struct catalog *catalog, uint64_t address, bool ending)
{
    struct module *module;
    struct function_entry *entry = entry_at(catalog, address, &module);
    if (!entry)
        return NULL;
    function_scan(&catalog->scanner, module, entry - module->entries);
    for (uint32_t i = 0; i < entry->store_count; i++) {
        struct store *store = &entry->stores[i];
        if (store->address + module->bias + (ending ? store->resume_offset : 0) == address)
            return store;
    }
    return NULL;
}
