/* From an overlap to the keys by which model/identity.h knows its bug. */
#pragma once

#include "analysis/naming_global.h"

/* What is known of one side, beyond its access. It may be zeroed. */
struct key_clues {
    bool will_write; /* a read that begins an update, or a call that changes its object */
    const char *library_function; /* the innermost, if it was taken off the stack */
    struct description variable;
    uint64_t global; /* from global_key_of() */
};

key_vec race_keys_of(const struct access accesses[2], const struct key_clues clues[2]);
/* For a race that has more names now, or keys at all, than when it was recorded. */
void race_keys_add_late(struct race *race, const struct key_clues clues[2]);

uint64_t race_key_of_function(const struct frame *frame);
