/* Steps from a frame to its caller, by Go's frame sizes or by .eh_frame. */
#pragma once

#include "symbols/dwarf/unwind_state.h"
#include "symbols/image.h"

/* `address` is a link-time address inside the frame's current instruction. */
enum unwind_result unwind_step(struct image *image, uint64_t address, struct unwind_state *state);
