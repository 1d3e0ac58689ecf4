/*
 * Finds the sides of known races in a module, which may be of a later build. A side is the first of
 * the program's own frames on its stack. Its function is told by name, wherever it has been
 * inlined, and its statement by its text if that was recorded, and otherwise by its line and by
 * the field that the other side touches.
 */
#pragma once

#include "program/function_scan.h"

struct known_site {
    struct site *site; /* NULL for a statement that is there, and has no witness either */
    uint32_t race, side;
    uint32_t line;          /* of the side's statement, or 0 if that was not found */
    enum code_class weight; /* by how likely it is to be the very access */
    enum {
        ROLE_NONE,
        ROLE_SIDE,    /* its runs and holds are the side's */
        ROLE_WITNESS, /* only its runs are */
    } role;
    bool is_in_library; /* which other callers run too */
};

typedef VEC(struct known_site) known_site_vec;

/* Appends them in the order of the races and their sides. A site may be there for several. */
void known_sites_find(const race_vec *known, struct function_scanner *scanner,
                      struct module *module, known_site_vec *found);
