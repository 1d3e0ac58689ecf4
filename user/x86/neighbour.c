#include "x86/neighbour.h"

#include "base/util.h"

#define MOST_LEAD 128 /* bytes */
#define FARTHEST (INT64_C(1) << 31)

/* What the store writes, by the registers just before it. */
static struct rw_extent written_by(const struct instruction *store)
{
    if (!store->string)
        return store->extent;
    struct rw_extent extent = extent_at_register(RW_DI, store->extent.size);
    if (store->inputs & REGISTER_BIT(RW_CX)) {
        extent.rule = RW_COUNTED;
        extent.count = RW_CX;
    }
    return extent;
}

static bool loads_constant(const struct instruction *step)
{
    return step->operation == OPERATION_MOVE && !step->inputs && !step->reads && step->width >= 4 &&
           step->constant < FARTHEST;
}

static bool takes_address_of_global(const struct instruction *step)
{
    return step->operation == OPERATION_ARITHMETIC && !step->changes_flags && !step->inputs &&
           step->width == 8 && step->constant;
}

static bool copies_register(const struct instruction *step)
{
    return step->operation == OPERATION_MOVE && step->copied != RW_ZERO;
}

static bool move_base(struct rw_extent *extent, uint8_t base, int64_t addend)
{
    int64_t displacement = extent->displacement + addend;
    extent->base = base;
    extent->displacement = (int32_t)displacement;
    return displacement == extent->displacement;
}

static bool undo_base(struct rw_extent *extent, const struct instruction *step, uint64_t store)
{
    if (copies_register(step))
        return move_base(extent, step->copied, 0);
    if (step->formula == FORMULA_SUM && step->width == 8)
        return move_base(extent, __builtin_ctz(step->inputs), step->addend);
    if (takes_address_of_global(step))
        return move_base(extent, RW_IP, (int64_t)(step->constant - store));
    return loads_constant(step) && move_base(extent, RW_ZERO, (int64_t)step->constant);
}

static bool undo_index(struct rw_extent *extent, const struct instruction *step)
{
    extent->index = copies_register(step) ? step->copied : RW_ZERO;
    return copies_register(step) || (step->formula == FORMULA_ZERO && step->width >= 4);
}

static bool undo_count(struct rw_extent *extent, const struct instruction *step)
{
    if (copies_register(step)) {
        extent->count = step->copied;
        return true;
    }
    extent->rule = RW_FIXED;
    extent->size = MIN(step->constant * extent->size, UINT16_MAX);
    return loads_constant(step) && extent->size;
}

/* Restates the extent by the registers before `step`. False if they do not tell it. */
static bool undo(struct rw_extent *extent, const struct instruction *step, uint64_t store)
{
    bool changes_count = extent->rule == RW_COUNTED && step->changed & REGISTER_BIT(extent->count);
    return (!(step->changed & REGISTER_BIT(extent->base)) || undo_base(extent, step, store)) &&
           (!(step->changed & REGISTER_BIT(extent->index)) || undo_index(extent, step)) &&
           (!changes_count || undo_count(extent, step));
}

/* It cannot wait for another thread, and leaves the stack as the store will have it. */
static bool runs_into(const struct instruction *step, const struct instruction *next)
{
    return instruction_end(step) == next->address && step->flow == FLOW_NEXT && !step->locked &&
           step->formula != FORMULA_SYSTEM_CALL &&
           !(step->changed & (REGISTER_BIT(RW_SP) | REGISTER_BIT(RW_BP)));
}

bool neighbour_find(const struct scanned *earliest, struct led_store *led)
{
    uint64_t store = led->store->instruction.address;
    for (const struct scanned *next = led->store; next > earliest; next--) {
        const struct instruction *step = &next[-1].instruction;
        if (store - step->address > MOST_LEAD || !runs_into(step, &next->instruction) ||
            !undo(&led->extent, step, store))
            return false;
        if (step->steppable && !step->writes && !next[-1].is_in_value) {
            led->neighbour = step;
            return true;
        }
    }
    return false;
}

/* The vector stores of one copy seldom have a neighbour each, so the first stands for them all. */
static bool extend(struct led_store *first, const struct scanned *store)
{
    struct led_store next = {store, .extent = store->instruction.extent};
    uint64_t from = first->store->instruction.address, to = store->instruction.address;
    const struct scanned *step = store;
    for (; step->instruction.address > first->neighbour->address; step--) {
        if (!runs_into(&step[-1].instruction, &step->instruction) ||
            !undo(&next.extent, &step[-1].instruction, to))
            return false;
    }
    struct rw_extent *whole = &first->extent;
    int64_t offset = (int64_t)next.extent.displacement - whole->displacement +
                     (next.extent.base == RW_IP ? (int64_t)(to - from) : 0);
    int64_t start = MIN(offset, 0), end = MAX(offset + next.extent.size, whole->size);
    if (next.extent.base != whole->base || next.extent.index != whole->index ||
        next.extent.scale != whole->scale || end - start > whole->size + next.extent.size ||
        end - start > UINT16_MAX)
        return false;
    whole->displacement += (int32_t)start;
    whole->size = end - start;
    return true;
}

static bool may_extend(const struct led_store *first, const struct scanned *store)
{
    return first->store->instruction.never_atomic && store->instruction.never_atomic &&
           store->instruction.address - first->neighbour->address <= MOST_LEAD;
}

static bool sets_direction(const struct scan *scan)
{
    vec_for_each (step, &scan->steps) {
        if (step->instruction.formula == FORMULA_BACKWARDS)
            return true;
    }
    return false;
}

led_store_vec neighbours_find(const struct scan *scan)
{
    led_store_vec found = {0};
    const struct scanned *earliest = scan->steps.items;
    vec_for_each (step, &scan->steps) {
        const struct instruction *store = &step->instruction;
        if (!store->needs_neighbour || (store->string && sets_direction(scan)))
            continue;
        struct led_store led = {step, .extent = written_by(store)};
        if (step->private_registers & REGISTER_BIT(led.extent.base))
            continue;
        if (found.count && may_extend(vec_last(&found), step) && extend(vec_last(&found), step))
            continue;
        if (neighbour_find(earliest, &led)) {
            vec_push(&found, led);
            earliest = step; /* so that no two have the same neighbour */
        }
    }
    return found;
}
