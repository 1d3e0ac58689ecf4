#include "x86/origins.h"

#include "base/util.h"

#define MAX_VISITS 2048

#define SAVED_BY_CALLEE                                                                        \
    (REGISTER_BIT(RW_BX) | REGISTER_BIT(RW_BP) | REGISTER_BIT(RW_R12) | REGISTER_BIT(RW_R13) | \
     REGISTER_BIT(RW_R14) | REGISTER_BIT(RW_R15))

/* A question: what is in `place` just before `at`? */
struct visit {
    const struct instruction *at;
    struct place place;
};

struct walk {
    const instruction_vec *function;
    struct origins *origins;
    VEC(struct visit) visits;
    bool has_ended_somewhere;
};

static bool are_same(struct place a, struct place b)
{
    return a.base == b.base && a.on_stack == b.on_stack && a.offset == b.offset &&
           a.mask == b.mask && a.addend == b.addend;
}

static uint32_t possible_bits(struct place place)
{
    return place.addend ? UINT32_MAX : place.mask;
}

static void add_unknown(struct walk *walk, struct place place)
{
    walk->origins->unknown_bits |= possible_bits(place);
    walk->has_ended_somewhere = true;
}

static void add_constant(struct walk *walk, struct place place, uint32_t contents)
{
    uint32_t constant = (contents & place.mask) + place.addend;
    struct origins *origins = walk->origins;
    walk->has_ended_somewhere = true;
    for (unsigned i = 0; i < origins->constant_count; i++) {
        if (origins->constants[i] == constant)
            return;
    }
    if (origins->constant_count < ORIGINS_MAX_CONSTANTS)
        origins->constants[origins->constant_count++] = constant;
    else
        origins->constants[0] |= constant;
}

static void add_parameter(struct walk *walk, struct place place)
{
    struct place *pending = &walk->origins->pending;
    walk->has_ended_somewhere = true;
    if (!pending->mask)
        *pending = place;
    else if (!are_same(*pending, place))
        add_unknown(walk, place);
}

static void ask(struct walk *walk, const struct instruction *at, struct place place)
{
    vec_for_each (visit, &walk->visits) {
        if (visit->at == at && are_same(visit->place, place))
            return;
    }
    if (walk->visits.count < MAX_VISITS)
        vec_push(&walk->visits, (struct visit){at, place});
    else
        add_unknown(walk, place);
}

static bool is_on_stack(const struct rw_extent *extent)
{
    return (extent->base == RW_SP || extent->base == RW_BP) && extent->index == RW_ZERO;
}

/* Follows the operand that an instruction does not write: memory, one of `inputs`, or a number. */
static void follow_source(struct walk *walk, const struct instruction *at, uint32_t inputs,
                          struct place place)
{
    const struct rw_extent *extent = &at->extent;
    bool loads = at->reads && !at->writes;
    if (loads && is_on_stack(extent)) {
        ask(walk, at,
            (struct place){extent->base, true, extent->displacement, place.mask, place.addend});
    } else if (loads) {
        add_unknown(walk, place);
        if (extent->base == RW_IP)
            walk->origins->global = at->address + extent->displacement;
    } else if (inputs) {
        ask(walk, at, (struct place){__builtin_ctz(inputs), false, 0, place.mask, place.addend});
    } else {
        add_constant(walk, place, at->constant);
    }
}

/* Compilers make `writable ? 3 : 1` of a branch, a CMOV, or an SBB, an AND and an ADD. */
static void follow_result(struct walk *walk, const struct instruction *at, struct place place)
{
    uint32_t others = at->inputs & ~(place.on_stack ? 0 : REGISTER_BIT(place.base));
    if (at->operation == OPERATION_MOVE) {
        follow_source(walk, at, at->inputs, place);
    } else if (at->formula == FORMULA_ZERO || at->formula == FORMULA_BORROW) {
        add_constant(walk, place, 0);
        add_constant(walk, place, at->formula == FORMULA_ZERO ? 0 : UINT32_MAX);
    } else if (at->formula == FORMULA_CHOICE || (at->formula == FORMULA_OR && !place.addend)) {
        follow_source(walk, at, others, place);
        ask(walk, at, place);
    } else if (at->formula == FORMULA_AND && at->constant) {
        place.mask &= at->constant;
        ask(walk, at, place);
    } else if (at->formula == FORMULA_SUM && place.mask == UINT32_MAX && !place.addend) {
        place.addend = at->addend;
        follow_source(walk, at, at->inputs, place);
    } else {
        add_unknown(walk, place);
    }
}

/* A slot has another name before the register that it is reached through changes. */
static void follow_slot_past_base(struct walk *walk, const struct instruction *at,
                                  struct place slot)
{
    bool moves_stack = slot.base == RW_SP;
    if (moves_stack && at->formula == FORMULA_PUSH && slot.offset == 0) {
        follow_source(walk, at, at->inputs & ~REGISTER_BIT(RW_SP), slot);
        return;
    }
    if (moves_stack && (at->formula == FORMULA_PUSH || at->formula == FORMULA_POP)) {
        slot.offset += at->formula == FORMULA_PUSH ? -8 : 8;
    } else if (at->formula == FORMULA_SUM || (at->operation == OPERATION_MOVE && at->inputs)) {
        slot.base = __builtin_ctz(at->inputs);
        slot.offset = (int32_t)((uint32_t)slot.offset + (uint32_t)at->addend);
    } else {
        add_unknown(walk, slot);
        return;
    }
    ask(walk, at, slot);
}

static bool writes_slot(const struct instruction *at, struct place slot)
{
    return at->writes && is_on_stack(&at->extent) && at->extent.base == slot.base &&
           (uint64_t)((int64_t)slot.offset - at->extent.displacement) < at->extent.size;
}

/* From what is in `place` after an instruction to what was before it. */
static void step_back(struct walk *walk, const struct instruction *at, struct place place)
{
    bool calls = at->flow == FLOW_CALL;
    uint32_t bit = REGISTER_BIT(place.base);
    if (place.on_stack) {
        if (writes_slot(at, place))
            follow_result(walk, at, place);
        else if (at->changed & bit && !calls)
            follow_slot_past_base(walk, at, place);
        else
            ask(walk, at, place);
    } else if (place.base == RW_AX && (calls || at->formula == FORMULA_SYSTEM_CALL)) {
        add_unknown(walk, place);
    } else if (at->changed & bit) {
        follow_result(walk, at, place);
    } else if (!calls || bit & SAVED_BY_CALLEE) { /* else the call is one that does not return */
        ask(walk, at, place);
    }
}

static void answer(struct walk *walk, struct visit visit)
{
    const struct instruction *at = visit.at;
    bool is_first = at == walk->function->items;
    bool is_fallen_into = !is_first && at[-1].flow != FLOW_JUMP && at[-1].flow != FLOW_STOP;
    if (is_first)
        add_parameter(walk, visit.place);
    if (is_fallen_into)
        step_back(walk, at - 1, visit.place);
    vec_for_each (jump, walk->function) {
        bool by_table = jump->flow == FLOW_JUMP && !jump->target && !is_first && !is_fallen_into;
        if (by_table || (jump->target == at->address && jump->flow != FLOW_CALL))
            step_back(walk, jump, visit.place);
    }
}

void origins_follow(struct origins *origins, const instruction_vec *function,
                    const struct instruction *at)
{
    struct place place = origins->pending;
    if (!place.mask)
        return;
    origins->pending.mask = 0;
    struct walk walk = {.function = function, .origins = origins};
    ask(&walk, at, place);
    for (size_t i = 0; i < walk.visits.count; i++)
        answer(&walk, walk.visits.items[i]);
    if (!walk.has_ended_somewhere)
        add_unknown(&walk, place);
    vec_free(&walk.visits);
}

void origins_abandon(struct origins *origins)
{
    origins->unknown_bits |= possible_bits(origins->pending);
    origins->pending.mask = 0;
}

uint32_t origins_known_bits(const struct origins *origins)
{
    uint32_t bits = 0;
    for (unsigned i = 0; i < origins->constant_count; i++)
        bits |= origins->constants[i];
    return bits;
}
