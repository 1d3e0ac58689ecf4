/* Lists the stores, loads and calls of one function. */
#pragma once

#include "base/vec.h"
#include "x86/decode.h"

struct scanned {
    struct instruction instruction;
    /* Registers that point to the stack, or to a new object that no other thread can know of. */
    uint32_t private_registers;
    uint32_t lock_step; /* for runtime/locks.h: 1 + the step that took the innermost lock; or 0 */
    bool in_tight_loop; /* one that calls nothing */
    bool is_global;     /* its memory operand is a global, or in an object that one points to */
    bool is_locked;     /* for runtime/locks.h to fill in */
    bool is_in_value;   /* for runtime/go_values.h: a thread that stopped here could tear one */
};

struct scan {
    VEC(struct scanned) steps;  /* every instruction that can run */
    VEC(struct scanned) stores; /* probeable, and not through a private register */
    VEC(struct scanned) loads;  /* the same */
    VEC(struct scanned) calls;  /* direct or through a slot, and jumps that leave the function */
    VEC(uint64_t) constants;    /* that may be addresses */
};

/* What is known of a callee, as sets of registers. */
struct call_effect {
    uint32_t fresh;     /* in which it returns memory that is this thread's alone */
    uint32_t preserved; /* which it neither changes nor publishes */
};

struct scan_request {
    const uint8_t *code;
    size_t size;
    uint64_t address;
    struct call_effect (*effect_of)(const void *context, uint64_t target);
    const void *context;
};

/*
 * Replaces the contents of `scan`. False, with nothing listed, unless the bytes surely are
 * instructions from end to end: a uprobe on data, or inside an instruction, corrupts the target.
 */
bool scan_function(const struct scan_request *request, struct scan *scan);
void scan_free(struct scan *scan);
