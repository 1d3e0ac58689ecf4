/* Where the value in a register came from, within one function. Addresses are link-time ones. */
#pragma once

#include "runtime/code.h"

#define BODY_MAX_BYTES (32 << 10)

struct body {
    struct listing code;
    VEC(struct instruction) instructions; /* empty if the function is too long, or not all code */
};

struct definition {
    enum {
        DEFINED_UNKNOWN, /* or in several places */
        DEFINED_BY_CALLER,
        DEFINED_AS_SUM,  /* of `source`'s base register and displacement */
        DEFINED_BY_LOAD, /* of the word at `source`, which has no index */
        DEFINED_OTHERWISE,
    } kind;
    uint64_t start, end; /* of the instruction; for the caller, both are the function's start */
    struct rw_extent source;
};

struct body body_of(const struct image *image, const struct function *function);

/* The one instruction that last set the register, on every path to the one at `address`. */
struct definition body_definition(const struct body *body, uint64_t address, unsigned number);
