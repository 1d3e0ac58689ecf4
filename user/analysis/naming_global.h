/* Names memory by the symbol that holds it. Addresses are link-time ones. */
#pragma once

#include "program/modules.h"
#include "symbols/dwarf/type_path.h"

/* Some bytes, as far as they are understood. */
struct named {
    const char *text; /* interned; NULL where only their type is known */
    struct type_path path;
};

/* The bytes at `data`, if a symbol holds them. `code` is an instruction that uses them, or 0. */
bool naming_global(const struct module *module, uint64_t data, uint64_t size, uint64_t code,
                   struct named *named);
