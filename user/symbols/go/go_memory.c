#include "symbols/go/go_memory.h"

#include <elf.h>

#include "base/util.h"

static int compare_fixups(const void *left, const void *right)
{
    const struct go_fixup *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

/* Most linkers also write each pointer in place, and then there is nothing to keep or to sort. */
static void collect_fixups(struct go_memory *memory, const uint8_t *relocations, size_t count)
{
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        Elf64_Rela entry;
        memcpy(&entry, relocations + i * sizeof(entry), sizeof(entry));
        if (ELF64_R_TYPE(entry.r_info) != R_X86_64_RELATIVE)
            continue;
        const uint8_t *in_place = go_memory_bytes(memory, entry.r_offset, GO_WORD);
        if (!in_place || go_load64(in_place) == (uint64_t)entry.r_addend)
            continue;
        if (memory->fixups.count && vec_last(&memory->fixups)->address > entry.r_offset)
            sorted = false;
        vec_push(&memory->fixups, (struct go_fixup){entry.r_offset, entry.r_addend});
    }
    if (!sorted)
        vec_sort(&memory->fixups, compare_fixups);
}

void go_memory_init(struct go_memory *memory, const struct go_source *source)
{
    /* Linkers write a handful. Every read walks them, so a file may not bring thousands. */
    const size_t max_segments = 64;

    *memory = (struct go_memory){0};
    for (size_t i = 0; i < MIN(source->segment_count, max_segments); i++) {
        const struct segment *segment = &source->segments[i];
        if (segment->size <= UINT64_MAX - segment->address)
            vec_push(&memory->segments, *segment);
    }
    collect_fixups(memory, source->relocations, source->relocation_count);
}

void go_memory_free(struct go_memory *memory)
{
    vec_free(&memory->segments);
    vec_free(&memory->fixups);
}

static const struct segment *segment_of(const struct go_memory *memory, uint64_t address,
                                        uint64_t size)
{
    vec_for_each (segment, &memory->segments) {
        uint64_t offset = address - segment->address;
        if (offset < segment->size && size <= segment->size - offset)
            return segment;
    }
    return NULL;
}

const uint8_t *go_memory_bytes(const struct go_memory *memory, uint64_t address, uint64_t size)
{
    const struct segment *segment = segment_of(memory, address, size);
    return segment ? segment->bytes + (address - segment->address) : NULL;
}

bool go_memory_is_code(const struct go_memory *memory, uint64_t address, uint64_t size)
{
    const struct segment *segment = segment_of(memory, address, size);
    return segment && segment->executable;
}

uint64_t go_memory_word(const struct go_memory *memory, uint64_t address)
{
    if (memory->fixups.count) {
        const struct go_fixup key = {.address = address};
        const struct go_fixup *fixup =
            bsearch(&key, memory->fixups.items, memory->fixups.count, sizeof(key), compare_fixups);
        if (fixup)
            return fixup->value;
    }
    const uint8_t *bytes = go_memory_bytes(memory, address, GO_WORD);
    return bytes ? go_load64(bytes) : 0;
}
