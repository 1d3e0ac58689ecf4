/*
 * Which compiler made a unit's code. Only the unit itself can say: the file's .comment names gcc
 * for the C library's start-up code, whatever built the rest, and other compilers may leave no
 * mark.
 */
#pragma once

#include <elfutils/libdw.h>

#include "source/source.h"

struct producer {
    bool is_gcc;
    bool may_invent_stores;
};

/* The query opens the .dwo file of a unit that is split. */
struct producer producer_of(Dwarf_Die *unit, const struct source_query *query);
