#include "program/loads.h"

#include <limits.h>

#include "base/util.h"
#include "program/coverage.h"
#include "program/selection.h"
#include "program/sites.h"
#include "runtime/code.h"
#include "runtime/locks.h"

#define FUNCTIONS_FOR_A_FIELD 16 /* few, as many types have a field at any one offset */
#define FUNCTIONS_FOR_A_GLOBAL 4096

/* The same for any two accesses to one global, or to one field of any object. */
static uint32_t field_of(uint64_t instruction, const struct rw_extent *extent)
{
    if (extent->base == RW_IP)
        return (uint32_t)(instruction + extent->displacement) | UINT32_C(1) << 31;
    uint32_t shape = MIN(extent->size, 15) << 1 | (extent->index != RW_ZERO);
    return ((uint32_t)extent->displacement << 5 | shape) & INT32_MAX;
}

static struct instruction instruction_of(const struct module *module, uint32_t function,
                                         const struct load *load)
{
    struct listing code = code_of(module->image, &module->functions[function]);
    struct instruction instruction = {0};
    listing_decode(&code, code.start + load->offset, &instruction);
    return instruction;
}

/* NULL if the user has left it out. */
static struct site *site_of(const struct sampler_options *options, struct module *module,
                            uint32_t function, struct load *load)
{
    uint64_t address = module->functions[function].start + load->offset;
    if (load->site || !selection_admits(options, module, address))
        return load->site;
    struct instruction instruction = instruction_of(module, function, load);
    struct store store = {
        .address = address,
        .module = module,
        .extent = instruction.extent,
        .resume_offset = instruction.length,
        .function = function,
        .in_tight_loop = load->in_tight_loop,
        .is_locked = load->is_locked,
        .is_load = true,
    };
    load->site = site_create(&store, options);
    vec_push(&module->code.loads, load->site);
    return load->site;
}

void loads_keep(const struct sampler_options *options, const struct scan *scan,
                struct module *module, uint32_t function)
{
    const struct function *code = &module->functions[function];
    struct function_entry *entry = &module->entries[function];
    entry->loads = xcalloc(scan->loads.count, sizeof(*entry->loads));
    vec_for_each (scanned, &scan->loads) {
        const struct instruction *instruction = &scanned->instruction;
        uint32_t offset = instruction->address - code->start;
        if (offset < entry->hookable_bytes)
            continue;
        struct load *load = &entry->loads[entry->load_count++];
        *load = (struct load){
            .offset = offset,
            .in_tight_loop = scanned->in_tight_loop,
            .is_locked = locks_held_at(scan, instruction->address),
            .field = field_of(instruction->address, &instruction->extent),
        };
        if (coverage_earlier_odds(module, instruction->address).near_misses > 0)
            site_of(options, module, function, load);
    }
}

struct site *loads_site_at(const struct sampler_options *options, struct function_ref function,
                           uint64_t address, bool ending)
{
    struct module *module = function.module->module;
    const struct function_entry *entry = &module->entries[function.number];
    uint64_t offset = address - module->bias - module->functions[function.number].start;
    for (uint32_t i = 0; i < entry->load_count; i++) {
        struct load *load = &entry->loads[i];
        uint64_t past = offset - load->offset;
        if (past <= LONGEST_INSTRUCTION &&
            past == (ending ? instruction_of(module, function.number, load).length : 0))
            return site_of(options, module, function.number, load);
    }
    return NULL;
}

static size_t bit_of(const struct module *module, uint32_t field)
{
    return random_next(&(uint64_t){field}) % (sizeof(module->written_fields) * CHAR_BIT);
}

static void add_reader(const struct sampler_options *options, struct module *module,
                       uint32_t function, struct load *load, site_vec *readers)
{
    if (!load->site && site_of(options, module, function, load))
        vec_push(readers, load->site);
}

void loads_find_readers(const struct sampler_options *options, const struct store *store,
                        size_t wanted, site_vec *readers)
{
    struct module *module = store->module;
    uint32_t field = field_of(store->address, &store->extent);
    size_t bit = bit_of(module, field), enough = readers->count + wanted;
    module->written_fields[bit / 64] |= UINT64_C(1) << bit % 64;

    /* The next function, the one before, the second next, and so on. */
    size_t steps = store->extent.base == RW_IP ? FUNCTIONS_FOR_A_GLOBAL : FUNCTIONS_FOR_A_FIELD;
    for (size_t step = 2; step < steps + 2; step++) {
        size_t function = step % 2 ? store->function - step / 2 : store->function + step / 2;
        if (function >= module->function_count)
            continue;
        const struct function_entry *entry = &module->entries[function];
        /* One that has stores shows whether it runs, and then has loads_find_in(). */
        if (module->code.functions[function].site_count && store->extent.base != RW_IP)
            continue;
        for (uint32_t i = 0; i < entry->load_count && readers->count < enough; i++) {
            if (entry->loads[i].field == field && !entry->loads[i].is_locked)
                add_reader(options, module, function, &entry->loads[i], readers);
        }
    }
}

void loads_find_in(const struct sampler_options *options, struct function_ref function,
                   size_t wanted, site_vec *readers)
{
    struct module *module = function.module->module;
    const struct function_entry *entry = &module->entries[function.number];
    size_t enough = readers->count + wanted;
    for (uint32_t i = 0; i < entry->load_count && readers->count < enough; i++) {
        size_t bit = bit_of(module, entry->loads[i].field);
        if (module->written_fields[bit / 64] >> bit % 64 & 1)
            add_reader(options, module, function.number, &entry->loads[i], readers);
    }
}
