/* How the tables of library calls are written and searched. */
#pragma once

#include "runtime/library_calls.h"

#define NAMES(...) .names = ((const char *const[]){__VA_ARGS__, NULL})
/* So many bytes at an offset from a register; then, if it has one, its rule and its count. */
#define AT(pointer, offset, bytes, ...)  \
    .extent = {.displacement = (offset), \
               .size = (bytes),          \
               .base = (pointer),        \
               .index = RW_ZERO,         \
               __VA_ARGS__}

/* The first row that has the name, or NULL. The table ends in a row without names. */
const struct library_call *call_table_find(const struct library_call *table, const char *name);
