/* One function's record in pclntab, and the tables that it leads to. */
#pragma once

#include "symbols/go/go_module.h"

enum {
    GO_FUNC_WRITES_SP = 1 << 1, /* from Go 1.17 on */
    GO_FUNC_ASSEMBLY = 1 << 2,  /* from Go 1.18 on */
};

struct go_func {
    const struct go_module *module;
    uint64_t start;
    uint32_t size; /* without the padding */
    const char *name;
    uint8_t id; /* the runtime's funcID: 0 unless tracebacks treat the function specially */
    uint8_t flags;
    uint32_t unit; /* where its files begin in GO_UNITS */
    /* Offsets in GO_PC_VALUES; 0 for none. */
    uint32_t sp_table, file_table, line_table, inline_table;
    /* Of its inlined calls: an address in format 1.16, later an offset from moduledata.gofunc. */
    uint64_t inline_tree;
};

/* False for a record that is damaged, or that describes no Go code. */
bool go_func_read(const struct go_module *module, size_t index, struct go_func *func);
bool go_func_at(const struct go_module *module, uint64_t address, struct go_func *func);
/* The `id` alone, which is cheaper; 0 for a damaged record. */
uint8_t go_func_id(const struct go_module *module, size_t index);

/* What one of the function's tables says of the code at `offset` in it; -1 if nothing. */
int32_t go_func_value(const struct go_func *func, uint32_t table, uint32_t offset);
/* The source file of the code at `offset`, or NULL. */
const char *go_func_file(const struct go_func *func, uint32_t offset);

/* The name that begins at `offset` in GO_NAMES, or NULL if none does. */
const char *go_func_name(const struct go_module *module, uint32_t offset);
