/* Names memory by the symbol that holds it. Addresses are link-time ones. */
#pragma once

#include "symbols/dwarf/type_path.h"
#include "symbols/image.h"

/* Some bytes, as far as they are understood. */
struct named {
    const char *text; /* interned; NULL where only their type is known */
    struct type_path path;
    const struct variable *symbol; /* if they are a global's own */
};

/* What is kept of a `struct named`. Strings are interned, or NULL. */
struct description {
    const char *name;
    /* The same by whatever pointer it is reached: a global's name, or a type's, and
     * fields. */
    const char *object;
    const char *whole; /* the same without the fields */
    bool is_global;
    bool is_static; /* another file may have a global of that name */
    bool is_scalar, is_atomic, is_volatile;
};

struct description naming_describe(const struct named *named);

/* The bytes at `data`, if a symbol holds them. `code` is an instruction that uses them, or 0. */
bool naming_global(struct image *image, uint64_t data, uint64_t size, uint64_t code,
                   struct named *named);
