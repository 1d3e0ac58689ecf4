/* Reads a file by link-time address, as the loader would leave it, and never outside the file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"
#include "symbols/elf/segment.h"

enum {
    GO_WORD = 8
};

/* The parts of an ELF file that are read here; the memory outlives the go_image. */
struct go_source {
    const struct segment *segments;
    size_t segment_count;
    uint64_t pclntab; /* the address of its section, or 0 to search for it */
    /* The Elf64_Rela entries of a PIE, whose pointers some linkers leave zero in the file. */
    const void *relocations;
    size_t relocation_count;
};

/* A pointer that only a relocation holds. */
struct go_fixup {
    uint64_t address, value;
};

struct go_memory {
    VEC(struct segment) segments;
    VEC(struct go_fixup) fixups; /* in order of address */
};

void go_memory_init(struct go_memory *memory, const struct go_source *source);
void go_memory_free(struct go_memory *memory);

/* NULL unless all `size` bytes are in one segment. */
const uint8_t *go_memory_bytes(const struct go_memory *memory, uint64_t address, uint64_t size);
bool go_memory_is_code(const struct go_memory *memory, uint64_t address, uint64_t size);

/* A pointer or a 64-bit integer; 0 if it is not in the file. */
uint64_t go_memory_word(const struct go_memory *memory, uint64_t address);

/* The offset of a segment's first aligned word. */
static inline size_t go_first_word(const struct segment *segment)
{
    return -segment->address % GO_WORD;
}

static inline uint32_t go_load32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

static inline uint64_t go_load64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}
