/* The DWARF inside one file: which functions and which source line an address belongs to. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_file.h"

#define DEBUG_MAX_SCOPES 64

struct debug_info;

/*
 * NULL if there is none, or it is too large, or it needs a `supplement` from dwz and that is NULL.
 */
struct debug_info *debug_info_open(const struct elf_file *file, const struct elf_file *supplement);
void debug_info_close(struct debug_info *debug);

struct position {
    const char *file; /* interned, or NULL */
    uint32_t line;    /* 0 when unknown */
    uint32_t column;  /* in bytes from 1; 0 when unknown */
    bool is_own;      /* the instruction begins a row, and does not just follow on from another */
};

struct debug_place {
    Dwarf_Die unit;
    struct {
        uint64_t start, end;
    } section; /* the one of the unit's ranges that holds the address */
    struct position position;
    /* The function, then each one that was inlined into the one before. */
    Dwarf_Die scopes[DEBUG_MAX_SCOPES];
    size_t scope_count;
};

/* False if no compilation unit covers the address. `debug` may be NULL. */
bool debug_info_place(struct debug_info *debug, uint64_t address, struct debug_place *place);

bool debug_info_covers(const struct debug_info *debug, uint64_t address);
/* The lines of code that the linker discarded are left at address 0, and may reach real code. */
bool debug_info_lines_are_mixed(const struct debug_info *debug, Dwarf_Die *unit, uint64_t address);
/* Whether different functions claim the address. */
bool debug_info_is_ambiguous(struct debug_info *debug, uint64_t address);

/* Interned. A relative path is taken from where the unit was compiled. */
const char *debug_full_path(Dwarf_Die *unit, const char *file);

/* The DW_AT_producer of the unit with that id in a .dwo file: interned, or NULL. */
const char *debug_split_producer(const struct elf_file *file, uint64_t id);

/* Where an inlined scope was called from. */
struct position debug_call_position(Dwarf_Die *scope);

/* NULL if it has none. */
const char *debug_linkage_name(Dwarf_Die *die);

/* Visits everything below `root`, to a bounded depth, and once each the units that it imports. */
typedef void debug_visitor(Dwarf_Die *die, void *context);
void debug_walk(Dwarf_Die *root, debug_visitor *visit, void *context);
void debug_walk_outside_functions(Dwarf_Die *root, debug_visitor *visit, void *context);
