/* One step of unwinding by the rules in .eh_frame. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf/unwind_state.h"

enum unwind_result cfi_step(Dwarf_CFI *cfi, uint64_t address, struct unwind_state *state);
