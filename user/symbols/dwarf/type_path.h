/* From an offset in a DWARF type to the fields and elements that lead there. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#define TYPE_PATH_MAX 200

/* The way to the smallest part of a type that surely holds all of a range. */
struct type_path {
    char text[TYPE_PATH_MAX]; /* such as ".slots[3].count"; empty for the type itself */
    const char *owner;        /* the name of the struct that the first field is in, or NULL */
    uint64_t excess;          /* where the range starts in the part that `text` names */
    bool is_exact;            /* the range is just that part, or a word of a Go string or slice */
    bool is_scalar;           /* and that is a number, an enum or a pointer */
    bool is_atomic;           /* the range lies in a C _Atomic */
    bool is_volatile;         /* or in something volatile */
    bool is_pointer;          /* and so it has a `pointee` */
    Dwarf_Die pointee;
};

/* False unless the range lies inside the type. A union is never entered. */
bool type_path_find(Dwarf_Die type, uint64_t offset, uint64_t size, struct type_path *path);

/* The type of a variable, a member, a pointer's target or an array's elements. */
bool type_of(Dwarf_Die *die, Dwarf_Die *type);
