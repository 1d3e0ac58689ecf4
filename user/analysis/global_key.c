#include "analysis/global_key.h"

#include "analysis/naming_flow.h"
#include "analysis/race_keys.h"
#include "base/util.h"
#include "runtime/references.h"
#include "symbols/elf/elf_file.h"
#include "symbols/names.h"

static bool stores_to(const struct image *image, const struct function *function, uint64_t data)
{
    struct listing code = code_of(image, function);
    listing_for_each (step, &code) {
        if (step.writes && step.extent.base == RW_IP &&
            step.address + step.extent.displacement == data)
            return true;
    }
    return false;
}

/* If just those that race store to it, this is the id that the first release gave. */
static uint64_t sum_of_writers(struct image *image, uint64_t data)
{
    /* A distance counts from the end of its instruction, and an immediate may come between. */
    static const uint8_t immediates[] = {0, 1, 2, 4};
    reference_vec references = {0};
    for (size_t i = 0; i < ARRAY_SIZE(immediates); i++)
        references_find_data(image, data - immediates[i], &references);

    key_vec writers = {0};
    const struct function *last = NULL;
    vec_for_each (reference, &references) {
        const struct function *function = image_function_at(image, reference->site);
        if (function && function != last && stores_to(image, function, data)) {
            struct frame frame = {.function = readable_name(function->name),
                                  .module = image_path(image),
                                  .module_address = function->start};
            identity_add(&writers, KEY_WRITER, race_key_of_function(&frame));
        }
        last = function;
    }
    uint64_t sum = 0;
    vec_for_each (writer, &writers)
        sum += writer->hash;
    vec_free(&writers);
    vec_free(&references);
    return sum;
}

/* The address that a LEA has put in the register, or 0. */
static uint64_t fixed_address_in(const struct body *body, uint64_t instruction, unsigned number)
{
    struct definition definition = body_definition(body, instruction, number);
    bool is_fixed = definition.kind == DEFINED_AS_SUM && definition.source.base == RW_IP;
    return is_fixed ? definition.start + definition.source.displacement : 0;
}

static uint64_t find_key(const struct decoded_access *decoded, uint64_t instruction)
{
    struct image *image = decoded->module->image;
    const struct rw_extent *extent = &decoded->found.instruction.extent;
    if (extent->base == RW_IP)
        return sum_of_writers(image, instruction + extent->displacement);

    /* An array is known by its start, which may be in either register. */
    struct body body = body_of(image, decoded->function);
    uint64_t start = fixed_address_in(&body, instruction, extent->base);
    if (!start && extent->scale == 1)
        start = fixed_address_in(&body, instruction, extent->index);
    vec_free(&body.instructions);
    struct frame place = {.module = image_path(image),
                          .module_address = start + extent->displacement};
    return start ? race_key_of_function(&place) : 0;
}

/* Searching a large program's code takes milliseconds, and the same few stores keep coming. */
uint64_t global_key_of(const struct decoded_access *decoded)
{
    static struct answer {
        uint64_t module_serial, instruction, key;
    } answers[251];

    const struct module *module = decoded->module;
    const struct trapped_access *found = &decoded->found;
    uint64_t instruction = found->instruction.address - module->bias;
    uint64_t data = found->address - module->bias;
    if (!found->instruction.writes || found->instruction.string || decoded->function->is_go ||
        !image_occupies(module->image, data) ||
        elf_file_section(image_symbol_file(module->image), ".symtab"))
        return 0;
    struct answer *answer = &answers[instruction % ARRAY_SIZE(answers)];
    if (answer->module_serial != module->serial || answer->instruction != instruction)
        *answer = (struct answer){module->serial, instruction, find_key(decoded, instruction)};
    return answer->key;
}
