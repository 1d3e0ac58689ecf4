/* The calls that the compiler inlined into a function. */
#pragma once

#include "symbols/go/go_func.h"

/* What one module's inline trees have in common. */
struct go_inlining {
    uint64_t base; /* what go_func.inline_tree counts from */
    uint8_t wrapper_id;
};

struct go_inlined_call {
    const char *name; /* of the callee; NULL if the tree is damaged or was not found */
    uint32_t site;    /* the offset of an instruction that has the call's file and line */
    bool is_wrapper;
};

struct go_inlining go_inlining_find(const struct go_module *module);

/* The innermost inlined call that the code at `offset` belongs to. False if there is none. */
bool go_inlined_call_at(const struct go_inlining *inlining, const struct go_func *func,
                        uint32_t offset, struct go_inlined_call *call);
