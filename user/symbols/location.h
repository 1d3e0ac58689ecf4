/* Which variables DWARF puts in a register, on the stack or at an address. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/image.h"

/* A variable, or the piece of one, that is in the place asked about. */
struct occupant {
    const char *name;
    Dwarf_Off die;
    Dwarf_Die type;
    uint64_t offset; /* of the place in the variable */
    int64_t addend;  /* what to add to a register to get the variable's value */
};

typedef VEC(struct occupant) occupant_vec;

/*
 * These two look at the moment before the instruction at `address` runs, and list outer scopes
 * first. Registers have DWARF's numbers. A slot may lie past the end of a variable that is listed.
 */
occupant_vec location_of_register(struct image *image, uint64_t address, unsigned number);
occupant_vec location_of_slot(struct image *image, uint64_t address, unsigned base,
                              int64_t displacement);

/*
 * These two find the static variable that starts at `data`. The first search for it may read a
 * great deal, and begins with the unit of the instruction at `code`.
 */
bool location_find_static(struct image *image, uint64_t data, uint64_t code, Dwarf_Die *variable);
bool location_of_static(struct image *image, uint64_t data, uint64_t code,
                        struct occupant *occupant);
