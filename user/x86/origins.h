/*
 * Follows a value backward through one function, to the constants and the parameter that make it.
 */
#pragma once

#include "base/vec.h"
#include "x86/listing.h"

#define ORIGINS_MAX_CONSTANTS 8

/* A register, or a slot of the stack at `offset` from one. */
struct place {
    uint8_t base;
    bool on_stack;
    int32_t offset;
    uint32_t mask, addend; /* the value is (contents & mask) + addend; no mask, no place */
};

/* What a 32-bit value may be made of, on any path. The terms of an OR are listed one by one. */
struct origins {
    uint32_t constants[ORIGINS_MAX_CONSTANTS];
    unsigned constant_count;
    uint32_t unknown_bits;
    uint64_t global;      /* the address of a variable that is among the unknown */
    struct place pending; /* what has yet to be followed */
};

typedef VEC(struct instruction) instruction_vec;

static inline struct origins origins_in_register(enum rw_register number)
{
    return (struct origins){.pending = {.base = number, .mask = UINT32_MAX}};
}

/*
 * Follows `pending` from just before `at`, one of the function's instructions. Afterwards it is the
 * parameter that counts, if any, as a caller that is about to jump to the function would name it.
 */
void origins_follow(struct origins *origins, const instruction_vec *function,
                    const struct instruction *at);

/* Gives up on `pending`. */
void origins_abandon(struct origins *origins);

uint32_t origins_known_bits(const struct origins *origins);
