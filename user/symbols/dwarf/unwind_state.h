/* The registers of one frame, and a copy of its stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* DWARF's numbering for x86-64. */
enum {
    UNWIND_BP = 6,
    UNWIND_SP = 7,
    UNWIND_IP = 16,
    UNWIND_REGISTERS,
};

struct unwind_state {
    uint64_t registers[UNWIND_REGISTERS];
    bool ip_is_return; /* not in the innermost frame, or in one that a signal interrupted */
    /* A copy of the thread's stack, which began at `stack_address`. */
    const uint8_t *stack;
    uint64_t stack_address;
    size_t stack_size;
};

enum unwind_result {
    UNWIND_STEPPED,   /* the registers are now the caller's */
    UNWIND_OUTERMOST, /* there is no caller */
    UNWIND_STUCK,     /* no rule covers the address, or the copy ends; the state is unchanged */
};

/* False unless the word is in the copy of the stack. */
static inline bool stack_read(const struct unwind_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->stack_address;
    if (offset > state->stack_size || state->stack_size - offset < sizeof(*word))
        return false;
    memcpy(word, state->stack + offset, sizeof(*word));
    return true;
}
