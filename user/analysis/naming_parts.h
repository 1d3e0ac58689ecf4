/* What the files that implement naming.h share. Addresses are link-time ones. */
#pragma once

#include "program/modules.h"
#include "symbols/dwarf/type_path.h"

/* Some bytes, as far as they are understood. */
struct named {
    const char *text; /* interned; NULL where only their type is known */
    struct type_path path;
};

/* What is kept of that. */
struct description {
    const char *name; /* interned, or NULL */
    bool is_atomic;
};

/* The bytes at `data`, if a symbol holds them. `code` is an instruction that uses them, or 0. */
bool naming_global(const struct module *module, uint64_t data, uint64_t size, uint64_t code,
                   struct named *named);

/* The bytes at `offset` from where register `base` points before `code` runs. */
struct description naming_pointee(const struct module *module, uint64_t code, unsigned base,
                                  uint64_t offset, uint64_t size);
