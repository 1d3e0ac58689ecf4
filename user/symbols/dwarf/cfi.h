/* One step of unwinding by the rules in .eh_frame. */
#pragma once

#include <elfutils/libdw.h>
#include <string.h>

#include "symbols/unwind.h"

enum unwind_result cfi_step(Dwarf_CFI *cfi, uint64_t address, struct unwind_state *state);

/* False unless the word is in the copy of the stack. */
static inline bool stack_read(const struct unwind_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->stack_address;
    if (offset > state->stack_size || state->stack_size - offset < sizeof(*word))
        return false;
    memcpy(word, state->stack + offset, sizeof(*word));
    return true;
}
