/*
 * Which compiler made a unit's code. Only the unit itself can say: the file's .comment names gcc
 * for the C library's start-up code, whatever built the rest, and other compilers may leave no
 * mark.
 */
#pragma once

#include <elfutils/libdw.h>

#include "source/source_file.h"

struct producer {
    bool is_gcc, is_llvm;
    bool may_invent_stores;
};

/* `open` opens the .dwo file of a unit that is split. */
struct producer producer_of(Dwarf_Die *unit, source_opener *open, void *context);
