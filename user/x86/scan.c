#include "x86/scan.h"

#include "base/util.h"
#include "x86/listing.h"

#define TIGHT_LOOP_BYTES 512

#define ALL_REGISTERS UINT32_MAX

/* Which registers point where no other thread can look. An error costs a probe, never a verdict. */
struct privacy {
    uint32_t stack;
    uint32_t fresh;  /* to an object that has not been published */
    uint32_t global; /* the opposite: to a global, or where one points */
};

struct step {
    struct instruction instruction;
    struct privacy privacy; /* on every path to here that has been followed so far */
    uint32_t private_registers, global_registers;
    bool reached;
    bool in_tight_loop;
};

typedef VEC(struct step) step_vec;

static int compare_to_step(const void *address, const void *step)
{
    return COMPARE(*(const uint64_t *)address, ((const struct step *)step)->instruction.address);
}

static struct step *step_at(const step_vec *steps, uint64_t address)
{
    return bsearch(&address, steps->items, steps->count, sizeof(*steps->items), compare_to_step);
}

static bool jumps_within(const struct scan_request *request, const struct instruction *instruction)
{
    return (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
           instruction->target && instruction->target - request->address < request->size;
}

static bool decode_all(const struct scan_request *request, step_vec *steps)
{
    struct listing code = {request->code, request->address, request->size};
    listing_for_each (instruction, &code) {
        if (instruction.privileged)
            return false;
        vec_push(steps, (struct step){.instruction = instruction,
                                      .privacy = {ALL_REGISTERS, ALL_REGISTERS, ALL_REGISTERS}});
    }
    if (steps->count == 0 || !listing_ends_with(&code, &vec_last(steps)->instruction))
        return false;
    vec_for_each (step, steps) {
        if (jumps_within(request, &step->instruction) && !step_at(steps, step->instruction.target))
            return false;
    }
    return true;
}

/* Whether the function reads its own bytes as data, as some hand-written assembly does. */
static bool holds_data(const struct scan_request *request, const step_vec *steps)
{
    vec_for_each (step, steps) {
        const struct instruction *instruction = &step->instruction;
        uint64_t read = instruction->address + instruction->extent.displacement;
        if (instruction->extent.base == RW_IP && read - request->address < request->size)
            return true;
        /* A call into its own body may step over data, to pop its address. */
        if (instruction->flow == FLOW_CALL && instruction->target > request->address &&
            instruction->target - request->address < request->size)
            return true;
        /* A table or a label that only a computed jump reaches: there is no telling which. */
        const struct step *taken = step_at(steps, instruction->constant);
        if (instruction->constant - request->address < request->size && !(taken && taken->reached))
            return true;
    }
    return false;
}

/* Through a register or an array; a jump through one fixed word is a tail call. */
static bool may_jump_by_table(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP && !instruction->target &&
           (!instruction->reads || instruction->extent.index != RW_ZERO);
}

/* Marks what direct jumps reach from the entry. Returns whether there is a table's jump too. */
static bool mark_reached(const struct scan_request *request, const step_vec *steps)
{
    bool indirect = false;
    VEC(struct step *) pending = {0};
    vec_push(&pending, steps->items);
    while (pending.count) {
        struct step *step = pending.items[--pending.count];
        for (; step <= vec_last(steps) && !step->reached; step++) {
            const struct instruction *instruction = &step->instruction;
            step->reached = true;
            if (jumps_within(request, instruction))
                vec_push(&pending, step_at(steps, instruction->target));
            indirect |= may_jump_by_table(instruction);
            if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_STOP)
                break;
        }
    }
    vec_free(&pending);
    return indirect;
}

static void mark_tight_loops(const struct scan_request *request, const step_vec *steps)
{
    vec_for_each (end, steps) {
        const struct instruction *jump = &end->instruction;
        if (!jumps_within(request, jump) || jump->target > jump->address ||
            jump->address - jump->target > TIGHT_LOOP_BYTES)
            continue;
        struct step *start = step_at(steps, jump->target), *step = start;
        while (step < end && step->instruction.flow != FLOW_CALL)
            step++;
        for (bool tight = step == end; tight && start < end; start++)
            start->in_tight_loop = true;
    }
}

static uint32_t private_registers(const struct privacy *privacy)
{
    return privacy->stack | privacy->fresh;
}

static void follow_call(const struct scan_request *request, const struct instruction *call,
                        struct privacy *privacy)
{
    struct call_effect effect = {0};
    if (call->target)
        effect = request->effect_of(request->context, call->target);
    privacy->stack &= effect.preserved;
    privacy->global &= ~REGISTER_BIT(RW_AX); /* any other that is used again has been preserved */
    privacy->fresh = (privacy->fresh & effect.preserved) | effect.fresh;
}

static void follow(const struct instruction *instruction, struct privacy *privacy)
{
    if (instruction->writes &&
        !(private_registers(privacy) & REGISTER_BIT(instruction->extent.base)))
        privacy->fresh = 0; /* this store may have published it */

    uint32_t source = REGISTER_BIT(instruction->copied);
    uint32_t stack = privacy->stack & source ? instruction->changed : 0;
    uint32_t fresh = privacy->fresh & source ? instruction->changed : 0;
    bool names_global = instruction->extent.base == RW_IP ||
                        (instruction->constant && instruction->operation == OPERATION_ARITHMETIC &&
                         !instruction->changes_flags);
    uint32_t global = names_global || privacy->global & source ? instruction->changed : 0;
    privacy->global = (privacy->global & ~instruction->changed) | global;
    privacy->stack = (privacy->stack & ~instruction->changed) | stack;
    privacy->fresh = (privacy->fresh & ~instruction->changed) | fresh;
}

/* Returns whether that took anything away. */
static bool merge(struct privacy *into, struct privacy from)
{
    struct privacy before = *into;
    into->stack &= from.stack;
    into->fresh &= from.fresh;
    into->global &= from.global;
    return into->stack != before.stack || into->fresh != before.fresh;
}

/*
 * `push %rbp; mov %rsp,%rbp`, between which gcc may put other work; or older Go's
 * `mov %rbp,N(%rsp); lea N(%rsp),%rbp`.
 */
static bool sets_frame_pointer(const step_vec *steps, const struct step *step)
{
    if (step->instruction.changed != REGISTER_BIT(RW_BP) || step->instruction.copied != RW_SP)
        return false;
    if (step[-1].instruction.copied == RW_BP)
        return true;
    while (--step > steps->items && !(step->instruction.changed & REGISTER_BIT(RW_SP)))
        continue;
    return step->instruction.formula == FORMULA_PUSH &&
           step->instruction.inputs & REGISTER_BIT(RW_BP);
}

/* Returns whether a backward jump has changed what was assumed on the way. */
static bool follow_pointers(const struct scan_request *request, const step_vec *steps)
{
    bool changed = false, falls_through = true;
    uint32_t frame = REGISTER_BIT(RW_SP);
    struct privacy privacy = {0};
    vec_for_each (step, steps) {
        const struct instruction *instruction = &step->instruction;
        if (falls_through)
            merge(&step->privacy, privacy);
        /* Nothing is known yet of code that only a table, or a later jump, leads to. */
        privacy = step->privacy.stack == ALL_REGISTERS ? (struct privacy){0} : step->privacy;
        privacy.stack |= frame;
        step->private_registers = private_registers(&privacy);
        step->global_registers = privacy.global | REGISTER_BIT(RW_IP);

        if (step > steps->items && sets_frame_pointer(steps, step))
            frame |= REGISTER_BIT(RW_BP);
        if (instruction->flow == FLOW_CALL)
            follow_call(request, instruction, &privacy);
        else
            follow(instruction, &privacy);
        if (jumps_within(request, instruction)) {
            struct step *target = step_at(steps, instruction->target);
            changed |= merge(&target->privacy, privacy) && target <= step;
        }
        falls_through = instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP;
    }
    return changed;
}

static void list(const struct scan_request *request, const step_vec *steps, bool trust_unreached,
                 struct scan *scan)
{
    vec_for_each (step, steps) {
        const struct instruction *instruction = &step->instruction;
        if (!step->reached && !trust_unreached)
            continue;
        struct scanned scanned = {
            .instruction = *instruction,
            .private_registers = step->private_registers,
            .in_tight_loop = step->in_tight_loop,
            .is_global = step->global_registers & REGISTER_BIT(instruction->extent.base),
        };
        vec_push(&scan->steps, scanned);
        bool is_private = step->private_registers & REGISTER_BIT(instruction->extent.base);
        if (instruction->target ? !jumps_within(request, instruction)
                                : instruction_goes_through_slot(instruction))
            vec_push(&scan->calls, scanned);
        else if (instruction->writes && instruction->probeable && !is_private)
            vec_push(&scan->stores, scanned);
        else if (instruction->probeable_load && !is_private)
            vec_push(&scan->loads, scanned);
        if (instruction->constant)
            vec_push(&scan->constants, instruction->constant);
    }
}

static bool analyse(const struct scan_request *request, step_vec *steps, struct scan *scan)
{
    if (!decode_all(request, steps))
        return false;
    /* The cases of a switch are reached only through its table. */
    bool has_switch = mark_reached(request, steps);
    if (holds_data(request, steps))
        return false;
    mark_tight_loops(request, steps);
    while (follow_pointers(request, steps))
        continue;
    list(request, steps, has_switch, scan);
    return true;
}

bool scan_function(const struct scan_request *request, struct scan *scan)
{
    scan->steps.count = scan->stores.count = scan->loads.count = 0;
    scan->calls.count = scan->constants.count = 0;
    step_vec steps = {0};
    bool sound = analyse(request, &steps, scan);
    vec_free(&steps);
    return sound;
}

void scan_free(struct scan *scan)
{
    vec_free(&scan->steps);
    vec_free(&scan->stores);
    vec_free(&scan->loads);
    vec_free(&scan->calls);
    vec_free(&scan->constants);
}
