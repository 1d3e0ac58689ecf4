/* What one x86-64 instruction does, as far as finding stores and judging accesses needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "extent.h"

#define LONGEST_INSTRUCTION 15
#define REGISTER_BIT(number) (UINT32_C(1) << (number))

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to `target`, or on */
    FLOW_JUMP,
    FLOW_STOP,
};

/* Of whole general registers, or their low parts. */
enum operation {
    OPERATION_OTHER,
    OPERATION_MOVE,
    OPERATION_COMPARE,
    OPERATION_ARITHMETIC,
};

/* What else is known of the result, for following one value through a function. */
enum formula {
    FORMULA_OTHER,
    FORMULA_ZERO,
    FORMULA_BORROW, /* 0 or -1 */
    FORMULA_SUM,    /* of its one input register and `addend` */
    FORMULA_AND,
    FORMULA_OR,
    FORMULA_CHOICE, /* of the old value and the source */
    FORMULA_PUSH,
    FORMULA_POP,
    FORMULA_SYSTEM_CALL,
    FORMULA_COMPARE_EXCHANGE, /* which only reads, if it fails */
    FORMULA_BACKWARDS,        /* STD */
};

struct instruction {
    uint64_t address;
    uint64_t target;   /* of a direct call or jump, else 0 */
    uint64_t constant; /* an immediate, or the address that a LEA takes from the program counter */
    struct rw_extent extent;
    uint32_t changed; /* general registers, by REGISTER_BIT() */
    uint32_t inputs;  /* the same, without those that only address memory */
    int32_t addend;
    uint8_t operation, formula;
    uint8_t width; /* of the operation, in bytes */
    bool changes_flags;
    bool cannot_mask; /* no operand can make the result ignore another, as in AND or CMOV */
    uint8_t length;
    uint8_t flow;
    uint8_t copied; /* the register whose pointer a MOV or LEA passes on, or RW_ZERO */

    /* Of its memory operand. A push, or a call's return address, does not count. */
    bool reads, writes;
    bool locked;
    bool thread_local;
    bool inexact;   /* masked, scattered, a hint or a fence: it may trap on bytes that it spares */
    bool string;    /* MOVS, STOS and their kin: the addresses are in SI and DI */
    bool nil_check; /* TEST AL with memory, which Go uses only to fault */
    bool never_atomic; /* an unaligned vector move, or one of more than 16 bytes */

    bool probeable; /* a form that is known to survive a uprobe */
    bool steppable; /* the same, for one that is probed only to stop a thread ahead of a store */
    bool probeable_load;  /* the same, for one that only reads */
    bool needs_neighbour; /* a vector, string or locked store that surely writes its operand */
    bool privileged;
};

/* An extent of `size` bytes at the address in one register. */
struct rw_extent extent_at_register(enum rw_register base, uint16_t size);

bool decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction);

/* A call or a jump to where a global points, as through the GOT. */
static inline bool instruction_goes_through_slot(const struct instruction *instruction)
{
    return (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) &&
           instruction->extent.base == RW_IP && instruction->extent.size == sizeof(uint64_t);
}

/* The register that says where a call goes, or RW_ZERO. */
static inline uint8_t instruction_called_register(const struct instruction *call)
{
    uint32_t inputs = call->inputs & ~REGISTER_BIT(RW_SP);
    return call->flow == FLOW_CALL && !call->reads && inputs ? __builtin_ctz(inputs) : RW_ZERO;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->length;
}
