/*
 * Names memory by the type of the pointer that leads to it. DWARF may say which variable is in the
 * register. If not, the instruction that set the register may have copied a pointer that has a
 * type, or loaded one from a global, from the stack, or from a field that can be named in turn.
 */
#pragma once

#include "analysis/naming_global.h"

/* The bytes at `offset` from where register `base` points before `code` runs. */
struct description naming_pointee(struct image *image, uint64_t code, unsigned base,
                                  uint64_t offset, uint64_t size);
