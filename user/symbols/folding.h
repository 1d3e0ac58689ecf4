/*
 * Whether code may stand for more than one function. Linkers fold functions whose bytes are equal,
 * as those of an atomic and a plain setter are, and debug information then describes any one of
 * them. Compilers merge functions too, but compare them while they still know what is atomic.
 */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/image.h"

#define CALL_BYTES 5 /* that folding_of() reads before `caller` */

enum folding {
    FOLDING_NONE,
    FOLDING_POSSIBLE, /* it would have left no trace */
    FOLDING_SEEN,
};

/* `place` is in `function`. `caller` is the address in this image that it returns to, or 0. */
enum folding folding_of(struct image *image, const struct function *function,
                        const struct debug_place *place, uint64_t caller);
