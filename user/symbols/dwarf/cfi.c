/* libdw turns every rule into a DWARF expression, and leaves running it to us. */
#include "symbols/dwarf/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/util.h"

struct machine {
    const struct unwind_state *state;
    uint64_t cfa; /* the caller's stack pointer */
    uint64_t values[16];
    size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == ARRAY_SIZE(machine->values))
        return false;
    machine->values[machine->depth++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (machine->depth == 0)
        return false;
    *value = machine->values[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    return number < UNWIND_REGISTERS && push(machine, machine->state->registers[number] + offset);
}

static bool run_binary(struct machine *machine, uint8_t atom)
{
    uint64_t a, b;
    if (!pop(machine, &b) || !pop(machine, &a))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_shl:
        return b < 64 && push(machine, a << b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    default:
        return false;
    }
}

/* Knows what compilers, PLTs and signal trampolines use. None of that branches. */
static bool run_operation(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t value;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_plus_uconst:
        return pop(machine, &value) && push(machine, value + op->number);
    case DW_OP_deref:
        return pop(machine, &value) && stack_read(machine->state, value, &value) &&
               push(machine, value);
    case DW_OP_drop:
        return pop(machine, &value);
    default:
        return run_binary(machine, op->atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    machine->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!run_operation(machine, &ops[i]))
            return false;
    return pop(machine, result);
}

enum recovery {
    RECOVERED,
    UNDEFINED,
    UNAVAILABLE,
};

static enum recovery recover(struct machine *machine, Dwarf_Frame *frame, int number,
                             uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return UNAVAILABLE;
    if (count == 0)
        return ops ? UNDEFINED : UNAVAILABLE;

    uint64_t address;
    bool found;
    if (ops[0].atom == DW_OP_regx)
        found = push_register(machine, ops[0].number, 0) && pop(machine, value);
    else if (ops[count - 1].atom == DW_OP_stack_value)
        found = evaluate(machine, ops, count - 1, value);
    else
        found =
            evaluate(machine, ops, count, &address) && stack_read(machine->state, address, value);
    return found ? RECOVERED : UNAVAILABLE;
}

enum unwind_result cfi_step(Dwarf_CFI *cfi, uint64_t address, struct unwind_state *state)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct machine machine = {.state = state};
    Dwarf_Op *ops;
    size_t count;
    bool is_signal;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, NULL, &is_signal) != UNWIND_IP ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || !evaluate(&machine, ops, count, &machine.cfa))
        return UNWIND_STUCK;

    struct unwind_state caller = *state;
    enum recovery returns = recover(&machine, frame, UNWIND_IP, &caller.registers[UNWIND_IP]);
    if (returns == UNAVAILABLE)
        return UNWIND_STUCK;
    if (returns == UNDEFINED || caller.registers[UNWIND_IP] == 0)
        return UNWIND_OUTERMOST;

    /*
     * A register that cannot be recovered keeps its value. That is right for one that was never
     * saved, and in an epilogue, where the rule still names a slot that has been popped.
     */
    for (int number = 0; number < UNWIND_IP; number++)
        recover(&machine, frame, number, &caller.registers[number]);
    if (!is_signal) {
        if (machine.cfa <= state->registers[UNWIND_SP])
            return UNWIND_STUCK;
        caller.registers[UNWIND_SP] = machine.cfa;
    }
    caller.ip_is_return = !is_signal;
    *state = caller;
    return UNWIND_STEPPED;
}
