/* What one compilation unit declares, and which of it is atomic. */
#pragma once

#include <elfutils/libdw.h>

#include "source/statement_query.h"
#include "symbols/image.h"

struct declaration {
    const char *name;
    Dwarf_Die die;
};

typedef VEC(struct declaration) declaration_vec;

/* Everything with a name, in any scope. */
declaration_vec declarations_of(Dwarf_Die *unit);

enum name_kind declarations_look_up(const declaration_vec *declarations, const struct token *name);

/* Whether the byte at `offset` in a global variable belongs to an atomic. */
bool declarations_show_atomic(const declaration_vec *declarations, const struct variable *variable,
                              uint64_t offset);
