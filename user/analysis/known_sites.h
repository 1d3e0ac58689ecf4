/*
 * Finds the sides of known races in a module, which may be of a later build. A side is the first of
 * the program's own frames on its stack. Its function is told by name, wherever it has been
 * inlined, and its statement by its text if that was recorded, and otherwise by its line.
 */
#pragma once

#include "program/function_scan.h"

#define NEAR_LINES 8

/* How likely it is to be the very access. */
enum closeness {
    CLOSENESS_FAR,  /* it is in the function, or in the library code that the side was in */
    CLOSENESS_NEAR, /* within a few lines */
    CLOSENESS_EXACT,
    CLOSENESS_ANY, /* the statement was not found, so it is as likely as the rest of its function */
};

struct known_site {
    struct site *site;
    uint32_t race, side;
    uint32_t line;
    enum closeness closeness;
};

typedef VEC(struct known_site) known_site_vec;

/* Appends them in the order of the races and their sides. A site may be there for several. */
void known_sites_find(const race_vec *known, struct function_scanner *scanner,
                      struct module *module, known_site_vec *found);
