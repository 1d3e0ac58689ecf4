/* A function in a binary. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Known from pclntab, a symbol table or .eh_frame, so `start` is the start of an instruction. */
struct function {
    uint64_t start;
    uint32_t size;
    bool is_go; /* listed in pclntab, and compiled from Go or Go's assembly */
    bool is_go_assembly;
    const char *name; /* mangled; NULL in stripped native code until a debug file is read */
};

typedef VEC(struct function) function_vec;
