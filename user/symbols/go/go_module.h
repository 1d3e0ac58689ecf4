/*
 * Finds the runtime's `moduledata`, and through it the tables that make up pclntab.
 *
 * pclntab alone is not enough: it may have no section, and it may not say where the text starts.
 * Nor is a search for its magic number safe, since a program may embed another Go program.
 */
#pragma once

#include "symbols/go/go_memory.h"

enum go_format {
    GO_FORMAT_16 = 16, /* holds pointers, where the later ones hold 32-bit offsets */
    GO_FORMAT_18 = 18,
    GO_FORMAT_20 = 20,
};

/* In the order in which both pclntab's header and moduledata list them. */
enum go_table_id {
    GO_NAMES,     /* of functions, each ending in NUL */
    GO_UNITS,     /* for each compilation unit, offsets into GO_FILES */
    GO_FILES,     /* paths, each ending in NUL */
    GO_PC_VALUES, /* run-length tables from an offset in a function to a number */
    GO_FUNCS,     /* an index of (start, offset of record) pairs, then the records */
    GO_TABLE_COUNT,
};

struct go_table {
    uint64_t address;
    const uint8_t *bytes;
    uint64_t size;
};

struct go_module {
    struct go_memory memory;
    uint64_t address; /* of moduledata */
    enum go_format format;
    struct go_table tables[GO_TABLE_COUNT];
    size_t function_count;
    uint64_t text;           /* what the offsets of functions count from */
    uint64_t min_pc, max_pc; /* the code that the functions cover, all of it in the file */
};

/* The module must be closed whether or not this succeeds. */
bool go_module_open(struct go_module *module, const struct go_source *source);
void go_module_close(struct go_module *module);

/* The word at `index` in moduledata. */
uint64_t go_module_word(const struct go_module *module, size_t index);

void go_module_coverage_counters(const struct go_module *module, uint64_t *start, uint64_t *end);

/* These never decrease. Index `function_count` gives the end of the last function. */
uint64_t go_module_function_start(const struct go_module *module, size_t index);
/* The offset of a function's record in GO_FUNCS, unchecked. */
uint64_t go_module_function_record(const struct go_module *module, size_t index);
/* Reads a function's start, as the index and the records hold it, at `offset` in GO_FUNCS. */
uint64_t go_module_pc(const struct go_module *module, uint64_t offset);

/* The size of a function's start, and of a reference to its data. */
static inline size_t go_module_field_size(const struct go_module *module)
{
    return module->format == GO_FORMAT_16 ? GO_WORD : sizeof(uint32_t);
}

/* NULL unless all `size` bytes are in the table. */
static inline const uint8_t *go_table_bytes(const struct go_table *table, uint64_t offset,
                                            uint64_t size)
{
    return offset <= table->size && size <= table->size - offset ? table->bytes + offset : NULL;
}
