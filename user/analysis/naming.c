/* A global is known by its address; anything else by the pointer that the instruction used. */
#include "analysis/naming.h"

#include "analysis/naming_pointer.h"
#include "base/util.h"

#define MEMO_SLOTS 1024

struct question {
    uint64_t module_serial, address, offset, size;
};

struct memo {
    struct question question;
    struct description description;
};

/* Whether the question's slot holds its answer. If not, the caller is to fill it in. */
static bool recall(struct memo table[MEMO_SLOTS], struct question question, struct memo **memo)
{
    uint64_t seed = question.module_serial ^ question.address ^ question.offset << 32;
    *memo = &table[random_next(&seed) % MEMO_SLOTS];
    bool is_known = memcmp(&(*memo)->question, &question, sizeof(question)) == 0;
    (*memo)->question = question;
    return is_known;
}

static struct description describe_by_address(const module_vec *modules, const struct module *user,
                                              const struct trapped_access *found)
{
    vec_for_each (each, modules) {
        const struct module *module = *each;
        uint64_t code = module == user ? found->instruction.address - module->bias : 0;
        struct named named;
        if (module->image && !module->gone &&
            naming_global(module->image, found->address - module->bias, found->size, code, &named))
            return naming_describe(&named);
    }
    return (struct description){0};
}

/* Before a call to memcpy or its like, the register that has the destination. */
static bool find_argument(const struct rw_snapshot *snapshot, const struct trapped_access *found,
                          struct rw_extent *extent)
{
    static const uint8_t destinations[] = {RW_DI, RW_AX, RW_BX};
    if (snapshot->position != RW_BEFORE || found->size > UINT16_MAX)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(destinations); i++) {
        *extent = extent_at_register(destinations[i], found->size);
        if (snapshot->registers[destinations[i]] == found->address)
            return true;
    }
    return false;
}

static bool find_operand(const struct rw_snapshot *snapshot, const struct trapped_access *found,
                         struct rw_extent *extent)
{
    const struct instruction *instruction = &found->instruction;
    if (instruction->flow != FLOW_NEXT)
        return find_argument(snapshot, found, extent);
    *extent = instruction->extent;
    /* The first store of a Go struct stands for them all. */
    if (snapshot->position == RW_BEFORE && found->size <= UINT16_MAX &&
        rw_extent_address(extent, snapshot->registers) == found->address)
        extent->size = found->size;
    bool is_index_lost =
        snapshot->position != RW_BEFORE && instruction->changed & REGISTER_BIT(extent->index);
    return extent->base < RW_IP && !is_index_lost && !instruction->string &&
           !instruction->inexact && !instruction->thread_local && !instruction->nil_check;
}

void naming_locate(const struct module *module, const struct rw_snapshot *snapshot,
                   const struct trapped_access *found, struct native_facts *facts)
{
    uint64_t data = found->address - module->bias;
    facts->instruction = found->instruction.address - module->bias;
    facts->data = image_occupies(module->image, data) ? data : 0;
    facts->size = MIN(found->size, UINT32_MAX);
    facts->is_vague = found->is_vague;

    struct rw_extent extent;
    if (!find_operand(snapshot, found, &extent))
        return;
    facts->base = extent.base;
    facts->pointed_size = extent.size;
    facts->offset = extent.displacement;
    if (extent.index != RW_ZERO)
        facts->offset += snapshot->registers[extent.index] * extent.scale;
}

static struct description describe_by_pointer(struct image *image, const struct native_facts *facts)
{
    return facts->pointed_size ? naming_pointee(image, facts->instruction, facts->base,
                                                facts->offset, facts->pointed_size)
                               : (struct description){0};
}

struct description naming_variable(const module_vec *modules, const struct module *module,
                                   const struct rw_snapshot *snapshot,
                                   const struct trapped_access *found)
{
    static struct memo names[MEMO_SLOTS];
    struct description global = describe_by_address(modules, module, found);
    if (global.name)
        return global;

    struct native_facts facts = {0};
    naming_locate(module, snapshot, found, &facts);
    struct question question = {module->serial, facts.instruction, facts.offset,
                                facts.pointed_size};
    struct memo *memo;
    if (!recall(names, question, &memo))
        memo->description = describe_by_pointer(module->image, &facts);
    return memo->description;
}

struct description naming_recorded(struct image *image, const struct native_facts *facts)
{
    struct named named;
    return facts->data && naming_global(image, facts->data, facts->size, facts->instruction, &named)
               ? naming_describe(&named)
               : describe_by_pointer(image, facts);
}
