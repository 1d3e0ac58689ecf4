/* Steps from a frame to its caller, by Go's frame sizes or by .eh_frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/image.h"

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

/* `address` is a link-time address inside the frame's current instruction. */
enum unwind_result unwind_step(struct image *image, uint64_t address, struct unwind_state *state);
