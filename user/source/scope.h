/* The types of the names that a C++ or Rust statement can see. */
#pragma once

#include "source/tokens.h"
#include "symbols/dwarf/debug_info.h"

/*
 * The type of a value, without typedefs, qualifiers or C++'s references. A zeroed one is unknown.
 */
struct type {
    enum {
        TYPE_UNKNOWN,
        TYPE_SCALAR, /* a number, or anything else that leads no further */
        TYPE_ENUM,
        TYPE_POINTER, /* or an array */
        TYPE_CLASS,
    } kind;
    /* Of a pointer, the type that it leads to in `levels` steps; `addr` is NULL for a scalar. */
    Dwarf_Die die;
    unsigned levels;
    bool is_array;
};

struct scope {
    Dwarf_Die function; /* the innermost, which may be inlined */
    Dwarf_Die unit;     /* that declares it */
    Dwarf_Die global;   /* the variable that is written; `addr` is NULL if there is none */
    uint64_t address;
    uint32_t line;
};

/* Where a name may mean several things, the type is known only if they agree on it. */
struct type scope_value(const struct scope *scope, const char *name, bool is_qualified);
struct type scope_type(const struct scope *scope, const char *name);
/* The first argument of a generic type whose name starts with `prefix`, such as "Vec<". */
struct type scope_type_argument(const struct scope *scope, struct type generic, const char *prefix);

/* Of an operator, such as "operator[]", the type that it returns, unless that is a temporary. */
struct type type_member(struct type owner, const char *name);
struct type type_pointee(struct type pointer);
struct type type_pointer_to(struct type type);
