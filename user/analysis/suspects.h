/* The accesses of those functions in which a known race may be. Decoding all would take seconds. */
#pragma once

#include "program/modules.h"
#include "runtime/function_key.h"

/* An instruction that touches memory other than its stack, or a call. */
struct suspect {
    struct instruction instruction;
    const struct function *function;
    struct frame frame; /* the first that is the program's own, if any is */
    struct function_key key;
};

typedef VEC(struct suspect) suspect_vec;

suspect_vec suspects_find(const race_vec *known, const struct module *module);
void suspects_add_function(suspect_vec *suspects, const struct module *module,
                           const struct function *function);
