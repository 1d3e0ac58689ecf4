/*
 * Go writes a string, a slice or an interface a word at a time, and a struct of them in moves that
 * pay no heed to where each ends. A reader that comes between two of those stores can crash. That
 * takes nanoseconds, unless a hold, or just a probe's trap, stretches them.
 *
 * So the stores of one assignment are sampled as one. They are those of one source line that follow
 * each other without a choice of path, around or after the test of a write barrier.
 */
#pragma once

#include "symbols/image.h"
#include "x86/scan.h"

struct go_value {
    const struct scanned *first; /* store, or call */
    uint64_t end;                /* of the last */
    /* By the registers at the first. The last word is one that only the last store writes. */
    struct rw_extent whole, last_word; /* of size 0 if it is not known */
    bool starts_in_loop;

    /* A probed store traps after it has run too, so the probe goes here, `lead` bytes ahead. */
    uint16_t lead;      /* 0 if no instruction there will do */
    uint16_t base_slot; /* 1 + the offset from SP at which that one loads the base; or 0 */
};

typedef VEC(struct go_value) go_value_vec;

/*
 * Takes the stores and calls that write them out of the scan's lists. They point into its steps. It
 * also takes out the loads at which a thread may have read, or written, half of a value.
 */
go_value_vec go_values_take(struct image *image, struct scan *scan);
