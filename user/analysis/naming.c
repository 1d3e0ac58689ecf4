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

static struct question question_about(const struct module *module, uint64_t address,
                                      uint64_t offset, uint64_t size)
{
    return (struct question){module->serial, address, offset, size};
}

static struct description describe_by_address(const module_vec *modules, const struct module *user,
                                              const struct trapped_access *found)
{
    vec_for_each (each, modules) {
        const struct module *module = *each;
        uint64_t code = module == user ? found->instruction.address - module->bias : 0;
        struct named named;
        if (module->image && !module->gone &&
            naming_global(module, found->address - module->bias, found->size, code, &named))
            return (struct description){named.text, named.path.is_atomic};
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

static struct description describe_by_pointer(const struct module *module,
                                              const struct rw_snapshot *snapshot,
                                              const struct trapped_access *found)
{
    static struct memo names[MEMO_SLOTS];
    struct rw_extent extent;
    if (!find_operand(snapshot, found, &extent))
        return (struct description){0};
    uint64_t code = found->instruction.address - module->bias;
    uint64_t offset = extent.displacement;
    if (extent.index != RW_ZERO)
        offset += snapshot->registers[extent.index] * extent.scale;

    struct memo *memo;
    if (!recall(names, question_about(module, code, offset, extent.size), &memo))
        memo->description = naming_pointee(module, code, extent.base, offset, extent.size);
    return memo->description;
}

static struct description describe(const module_vec *modules, const struct module *module,
                                   const struct rw_snapshot *snapshot,
                                   const struct trapped_access *found)
{
    struct description global = describe_by_address(modules, module, found);
    return global.name ? global : describe_by_pointer(module, snapshot, found);
}

const char *naming_variable(const module_vec *modules, const struct module *module,
                            const struct rw_snapshot *snapshot, const struct trapped_access *found)
{
    return describe(modules, module, snapshot, found).name;
}

bool naming_is_atomic(const module_vec *modules, const struct module *module,
                      const struct rw_snapshot *snapshot, const struct trapped_access *found)
{
    return describe(modules, module, snapshot, found).is_atomic;
}
