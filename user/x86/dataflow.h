/* Follows a loaded value through the straight-line code after it. */
#pragma once

#include "x86/listing.h"

/* Only what surely happens once the load has run. */
struct load_uses {
    bool dereferenced;   /* as a pointer, just as it was loaded */
    uint64_t updated_at; /* the store that puts the result of arithmetic on it back, or 0 */
    bool tested;         /* it alone decides a branch, which leads to the two `paths` */
    uint64_t paths[2];
};

struct load_uses dataflow_uses(const struct listing *function, const struct instruction *load);

/*
 * The first call, store or branch that depends on a loaded value, with nothing on the way that
 * could choose another in its place. False if there is none.
 */
bool dataflow_first_effect(const struct listing *function, const struct instruction *load,
                           struct instruction *effect);

/* Whether a store ends a read-modify-write, of one instruction or several. */
bool dataflow_is_update(const struct listing *function, const struct instruction *store);

/* The first call, branch or way out of the function from `address` on. False if it is far. */
bool dataflow_end_of_path(const struct listing *function, uint64_t address,
                          struct instruction *end);
