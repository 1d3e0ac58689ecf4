#include "analysis/known_sites.h"

#include "analysis/naming.h"
#include "base/util.h"
#include "runtime/function_key.h"
#include "symbols/names.h"

#define INLINING_CALLERS 8 /* into which a side's function may have gone */

/* A store or load of a function that may hold a side. */
struct candidate {
    uint32_t function;
    uint64_t address;
    bool is_load;
    struct frame frame; /* the first that is the program's own, if any is */
    struct function_key key;
};

typedef VEC(struct candidate) candidate_vec;
typedef VEC(uint64_t) hash_vec;

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool has_hash(const hash_vec *hashes, uint64_t hash)
{
    return hashes->count &&
           bsearch(&hash, hashes->items, hashes->count, sizeof(hash), compare_hashes);
}

/* --- Which functions to look into. Decoding all of a large program would take many seconds. */

struct clues {
    hash_vec names, files;
    hash_vec starts; /* of functions of this very build */
};

static void add_clues(struct clues *clues, const struct module *module, const frame_vec *stack)
{
    const struct frame *own = stack_own_frame(stack);
    for (const struct frame *frame = stack->items;
         frame <= vec_last(stack) && frame <= own + INLINING_CALLERS; frame++)
        vec_push(&clues->names, function_key_of(frame).name);
    vec_push(&clues->files, function_key_of(own).file);
    const struct function *function = image_function_at(module->image, own->module_address);
    if (function && own->build_id && own->build_id == image_build_id(module->image))
        vec_push(&clues->starts, function->start);
}

static struct clues gather_clues(const race_vec *known, const struct module *module)
{
    struct clues clues = {0};
    vec_for_each (race, known) {
        for (int side = 0; side < 2; side++) {
            if (race->accesses[side].stack.count)
                add_clues(&clues, module, &race->accesses[side].stack);
        }
    }
    vec_sort(&clues.names, compare_hashes);
    vec_sort(&clues.files, compare_hashes);
    vec_sort(&clues.starts, compare_hashes);
    return clues;
}

/* Go's tables give a function's file for next to nothing, and DWARF does not. */
static bool is_suspect(const struct clues *clues, const struct module *module,
                       const struct function *function)
{
    const char *name = function->is_go ? function->name : readable_name(function->name);
    const char *file = function->is_go ? image_function_file(module->image, function) : NULL;
    return has_hash(&clues->starts, function->start) ||
           (name && has_hash(&clues->names, function_key_of_name(name, function->is_go).name)) ||
           (file && has_hash(&clues->files, identity_hash(basename(file))));
}

static void add_candidate(candidate_vec *candidates, const struct module *module,
                          struct candidate candidate)
{
    frame_vec frames = {0};
    image_symbolize(module->image, candidate.address, false, &frames);
    candidate.frame = *stack_own_frame(&frames);
    candidate.frame.address = candidate.address + module->bias;
    candidate.key = function_key_of(&candidate.frame);
    vec_push(candidates, candidate);
    vec_free(&frames);
}

static candidate_vec find_candidates(const race_vec *known, struct function_scanner *scanner,
                                     struct module *module)
{
    image_symbol_file(module->image); /* a debug file may name its functions */
    struct clues clues = gather_clues(known, module);
    candidate_vec candidates = {0};
    for (uint32_t number = 0; number < module->code.function_count; number++) {
        const struct function *function = &module->functions[number];
        if (!is_suspect(&clues, module, function))
            continue;
        function_scan(scanner, module, number);
        const struct function_entry *entry = &module->entries[number];
        for (uint32_t i = 0; i < module->code.functions[number].site_count; i++)
            add_candidate(
                &candidates, module,
                (struct candidate){.function = number, .address = entry->stores[i].address});
        for (uint32_t i = 0; i < entry->load_count; i++)
            add_candidate(&candidates, module,
                          (struct candidate){.function = number,
                                             .address = function->start + entry->loads[i].offset,
                                             .is_load = true});
    }
    vec_free(&clues.names);
    vec_free(&clues.files);
    vec_free(&clues.starts);
    return candidates;
}

/* --- Which of their accesses make up one side. */

struct search {
    struct function_scanner *scanner;
    struct module *module;
    const struct access *access;
    const struct frame *own;
    struct function_key key;
};

/* What a sanitizer saw as a read may be half of one instruction that updates. */
static bool is_of_kind(const struct search *search, const struct candidate *candidate)
{
    return function_keys_match(&search->key, &candidate->key) &&
           (search->access->kind == ACCESS_READ || !candidate->is_load);
}

/* The line that the statement is on now, or 0. Of several with its text, the nearest. */
static uint32_t find_line(const struct search *search, const candidate_vec *candidates)
{
    const char *statement =
        search->own == search->access->stack.items ? search->access->source_line : NULL;
    uint32_t reported = search->own->line, found = 0;
    vec_for_each (candidate, candidates) {
        if (!is_of_kind(search, candidate))
            continue;
        const struct function_scanner *scanner = search->scanner;
        const char *text =
            statement ? naming_source_line(scanner->modules, scanner->process, &candidate->frame)
                      : NULL;
        uint32_t line = candidate->frame.line;
        if ((text ? text == statement : line == reported) &&
            (!found || abs((int)(line - reported)) < abs((int)(found - reported))))
            found = line;
    }
    return found;
}

static bool has_loads(const struct search *search, const candidate_vec *candidates)
{
    vec_for_each (candidate, candidates) {
        if (candidate->is_load && is_of_kind(search, candidate))
            return true;
    }
    return false;
}

static bool is_in_library_part(const struct search *search, const struct candidate *candidate)
{
    for (const struct frame *frame = search->access->stack.items; frame < search->own; frame++) {
        struct function_key key = function_key_of(frame);
        if (function_keys_match(&key, &candidate->key) && frame->line == candidate->frame.line)
            return true;
    }
    return false;
}

static struct site *site_of(const struct search *search, const struct candidate *candidate)
{
    return function_scanner_site_at(search->scanner, candidate->address + search->module->bias,
                                    false);
}

static void add_side(const struct search *search, const candidate_vec *candidates,
                     struct known_site added, known_site_vec *found)
{
    uint32_t line = find_line(search, candidates);
    bool wants_loads = search->access->kind == ACCESS_READ && has_loads(search, candidates);
    vec_for_each (candidate, candidates) {
        added.line = candidate->frame.line;
        bool is_own = is_of_kind(search, candidate);
        if (is_own && line && added.line == line)
            added.closeness = CLOSENESS_EXACT;
        else if (is_own && candidate->is_load == wants_loads)
            added.closeness = !line                                         ? CLOSENESS_ANY
                              : abs((int)(added.line - line)) <= NEAR_LINES ? CLOSENESS_NEAR
                                                                            : CLOSENESS_FAR;
        else if (candidate->frame.line && is_in_library_part(search, candidate))
            added.closeness = CLOSENESS_FAR;
        else
            continue;
        added.site = site_of(search, candidate);
        if (added.site)
            vec_push(found, added);
    }
}

void known_sites_find(const race_vec *known, struct function_scanner *scanner,
                      struct module *module, known_site_vec *found)
{
    if (!module->code.function_count)
        return;
    candidate_vec candidates = find_candidates(known, scanner, module);
    for (uint32_t race = 0; race < known->count; race++) {
        for (uint32_t side = 0; side < 2; side++) {
            const struct access *access = &known->items[race].accesses[side];
            if (!access->stack.count)
                continue;
            struct search search = {scanner, module, access,
                                    .own = stack_own_frame(&access->stack)};
            search.key = function_key_of(search.own);
            add_side(&search, &candidates, (struct known_site){.race = race, .side = side}, found);
        }
    }
    vec_free(&candidates);
}
