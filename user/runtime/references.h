/*
 * Finds the code that refers to an address, by its bytes: decoding a whole file would take seconds.
 * So each find is only likely, and may lie inside another instruction.
 */
#pragma once

#include "base/vec.h"
#include "symbols/image.h"

struct reference {
    uint64_t site; /* some byte of the instruction */
    uint64_t target;
};

typedef VEC(struct reference) reference_vec;

/* Each of these appends to `found`. */
void references_find_system_calls(const struct image *image, reference_vec *found);
/* Direct ones, and jumps with a 32-bit distance. */
void references_find_calls(const struct image *image, reference_vec *found);
/* Those that reach `target` by its distance. */
void references_find_data(const struct image *image, uint64_t target, reference_vec *found);
/* Those that export a function or take its address, in code or in data. */
void references_find_function_pointers(const struct image *image, reference_vec *found);
