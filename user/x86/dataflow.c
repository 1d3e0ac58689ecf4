#include "x86/dataflow.h"

#include <stdlib.h>

#define MAX_STEPS 24
#define MAX_UPDATE_BYTES 64
/* With a larger displacement, the register may be an index into a table at that address. */
#define MAX_FIELD_OFFSET 4096

#define ARGUMENT_REGISTERS                                                                   \
    (REGISTER_BIT(RW_DI) | REGISTER_BIT(RW_SI) | REGISTER_BIT(RW_DX) | REGISTER_BIT(RW_CX) | \
     REGISTER_BIT(RW_R8) | REGISTER_BIT(RW_R9))

/* Where the loaded value has got to. Sets of registers are by REGISTER_BIT(). */
struct trail {
    const struct instruction *load;
    uint32_t intact;   /* the register that was loaded, until it changes */
    uint32_t computed; /* results of arithmetic on the value */
    bool in_flags;     /* the flags depend on the value, and on nothing else */
    bool address_changed;
};

static uint32_t address_registers(const struct instruction *instruction)
{
    return REGISTER_BIT(instruction->extent.base) | REGISTER_BIT(instruction->extent.index);
}

static uint64_t fixed_part_of_address(const struct instruction *instruction)
{
    return (instruction->extent.base == RW_IP ? instruction->address : 0) +
           instruction->extent.displacement;
}

static bool has_same_operand(const struct instruction *a, const struct instruction *b)
{
    return a->extent.base == b->extent.base && a->extent.index == b->extent.index &&
           a->extent.scale == b->extent.scale && a->extent.size == b->extent.size &&
           a->thread_local == b->thread_local &&
           fixed_part_of_address(a) == fixed_part_of_address(b);
}

static bool stores_back(const struct trail *trail, const struct instruction *next)
{
    return next->operation == OPERATION_MOVE && next->writes && next->inputs & trail->computed &&
           !trail->address_changed && has_same_operand(trail->load, next);
}

static bool dereferences(const struct trail *trail, const struct instruction *next)
{
    return trail->load->extent.size == sizeof(uint64_t) && (next->reads || next->writes) &&
           !next->inexact && !next->string && !next->thread_local &&
           trail->intact == REGISTER_BIT(next->extent.base) && next->extent.index == RW_ZERO &&
           llabs(next->extent.displacement) < MAX_FIELD_OFFSET;
}

/* A load of one or two bytes leaves the rest of its register as it was. */
static bool compares_with_constant(const struct trail *trail, const struct instruction *next)
{
    return next->operation == OPERATION_COMPARE && !next->reads && trail->intact &&
           next->inputs == trail->intact &&
           (trail->load->width >= 4 || next->width <= trail->load->width);
}

static void advance(struct trail *trail, const struct instruction *next)
{
    if (next->changes_flags)
        trail->in_flags = compares_with_constant(trail, next);
    uint32_t carriers = next->operation == OPERATION_ARITHMETIC ? trail->intact | trail->computed
                        : next->operation == OPERATION_MOVE     ? trail->computed
                                                                : 0;
    trail->computed &= ~next->changed;
    if (next->inputs & carriers)
        trail->computed |= next->changed;
    trail->intact &= ~next->changed;
    trail->address_changed |= (next->changed & address_registers(trail->load)) != 0;
}

/* JRCXZ and LOOP look at a register instead. */
static bool branches_on_flags(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH && instruction->target && !instruction->inputs &&
           !instruction->changed;
}

struct load_uses dataflow_uses(const struct listing *function, const struct instruction *load)
{
    struct load_uses uses = {0};
    if (!load->reads || load->writes)
        return uses;
    struct trail trail = {
        .load = load,
        .intact = load->operation == OPERATION_MOVE ? load->changed : 0,
        .computed = load->operation == OPERATION_ARITHMETIC ? load->changed : 0,
        .in_flags = load->operation == OPERATION_COMPARE && !load->inputs,
        .address_changed = (load->changed & address_registers(load)) != 0,
    };
    struct instruction next = *load;
    for (int step = 0; step < MAX_STEPS && next.flow == FLOW_NEXT; step++) {
        if (!listing_decode(function, instruction_end(&next), &next))
            break;
        uses.dereferenced |= dereferences(&trail, &next);
        if (!uses.updated_at && stores_back(&trail, &next))
            uses.updated_at = next.address;
        if (trail.in_flags && branches_on_flags(&next)) {
            uses.tested = true;
            uses.paths[0] = instruction_end(&next);
            uses.paths[1] = next.target;
        }
        advance(&trail, &next);
    }
    return uses;
}

bool dataflow_first_effect(const struct listing *function, const struct instruction *load,
                           struct instruction *effect)
{
    uint32_t carriers = load->cannot_mask ? load->changed : 0;
    bool in_flags = load->cannot_mask && load->changes_flags;
    *effect = *load;
    for (int step = 0; step < MAX_STEPS && effect->flow == FLOW_NEXT &&
                       listing_decode(function, instruction_end(effect), effect);
         step++) {
        bool carries = effect->cannot_mask && effect->inputs & carriers;
        if ((carries && effect->writes && effect->extent.base != RW_SP) ||
            (effect->flow == FLOW_CALL && carriers & ARGUMENT_REGISTERS) ||
            (in_flags && branches_on_flags(effect)))
            return true;
        carriers = carries ? carriers | effect->changed : carriers & ~effect->changed;
        in_flags = effect->changes_flags ? carries : in_flags;
    }
    return false;
}

bool dataflow_is_update(const struct listing *function, const struct instruction *store)
{
    if (store->reads)
        return !store->string;
    listing_for_each (load, function) {
        if (load.address >= store->address)
            break;
        if (store->address - load.address <= MAX_UPDATE_BYTES &&
            dataflow_uses(function, &load).updated_at == store->address)
            return true;
    }
    return false;
}

bool dataflow_end_of_path(const struct listing *function, uint64_t address, struct instruction *end)
{
    for (int step = 0; step < MAX_STEPS && listing_decode(function, address, end); step++) {
        if (end->flow == FLOW_NEXT)
            address = instruction_end(end);
        else if (end->flow == FLOW_JUMP && end->target - function->start < function->size)
            address = end->target;
        else
            return true;
    }
    return false;
}
