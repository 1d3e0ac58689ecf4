/* Names the function behind a PLT stub: the stub jumps through a slot that a relocation fills. */
#include "base/util.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"

typedef VEC(struct symbol) symbol_vec;

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct import *)a)->slot, ((const struct import *)b)->slot);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* A static program reaches memcpy through a stub too, whose relocation names only a resolver. */
static symbol_vec read_resolvers(const struct elf_file *file)
{
    symbol_vec resolvers = {0};
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(file, &at, &symbol);)
        if (symbol.type == STT_GNU_IFUNC && symbol.is_defined &&
            (symbol.name[0] != '_' || ends_with(symbol.name, "_chk")))
            vec_push(&resolvers, symbol);
    vec_sort(&resolvers, compare_addresses);
    return resolvers;
}

static const char *imported_name(const struct relocation *relocation, const symbol_vec *resolvers)
{
    if (relocation->type == R_X86_64_JUMP_SLOT || relocation->type == R_X86_64_GLOB_DAT)
        return relocation->symbol.name;
    if (relocation->type != R_X86_64_IRELATIVE || resolvers->count == 0)
        return NULL;
    struct symbol key = {.address = relocation->addend};
    const struct symbol *resolver =
        bsearch(&key, resolvers->items, resolvers->count, sizeof(key), compare_addresses);
    return resolver ? resolver->name : NULL;
}

void image_read_imports(struct image *image)
{
    symbol_vec resolvers = read_resolvers(&image->file);
    struct relocation relocation;
    for (struct elf_cursor at = {0}; elf_file_next_relocation(&image->file, &at, &relocation);) {
        const char *name = imported_name(&relocation, &resolvers);
        if (name)
            vec_push(&image->imports, (struct import){relocation.address, name,
                                                      relocation.type == R_X86_64_JUMP_SLOT});
    }
    vec_sort(&image->imports, compare_slots);
    vec_free(&resolvers);
}

const char *image_import_in_slot(const struct image *image, uint64_t slot)
{
    if (image->imports.count == 0)
        return NULL;
    struct import key = {.slot = slot};
    const struct import *import =
        bsearch(&key, image->imports.items, image->imports.count, sizeof(key), compare_slots);
    return import ? import->name : NULL;
}

bool image_imports(const struct image *image, const char *name)
{
    vec_for_each (import, &image->imports) {
        if (strcmp(import->name, name) == 0)
            return true;
    }
    return false;
}

uint64_t image_slot_of_import(const struct image *image, const char *name)
{
    vec_for_each (import, &image->imports) {
        if (!import->only_for_stub && strcmp(import->name, name) == 0)
            return import->slot;
    }
    return 0;
}

uint64_t image_slot_of_function(const struct image *image, uint64_t start)
{
    const struct section *got = elf_file_section(&image->file, ".got");
    size_t size = got ? got->header.sh_size : 0;
    for (size_t at = 0; at + sizeof(start) <= size; at += sizeof(start)) {
        if (memcmp(got->bytes + at, &start, sizeof(start)) == 0)
            return got->header.sh_addr + at;
    }
    /* Some linkers leave a pointer zero in the file, and its value only in the relocation. */
    struct relocation relocation;
    for (struct elf_cursor at = {0};
         size && elf_file_next_relocation(&image->file, &at, &relocation);) {
        if (relocation.type == R_X86_64_RELATIVE && relocation.addend == start &&
            relocation.address - got->header.sh_addr < size)
            return relocation.address;
    }
    return 0;
}

/* Steps over the `size` bytes at `address` if they start with `opcode`. */
static bool skip(const struct image *image, uint64_t *address, const char *opcode, size_t size)
{
    const uint8_t *bytes = image_bytes(image, *address, size);
    if (!bytes || memcmp(bytes, opcode, strlen(opcode)) != 0)
        return false;
    *address += size;
    return true;
}

const char *image_import_at(const struct image *image, uint64_t address)
{
    const struct section *section = elf_file_section_at(&image->file, address);
    if (!section || !section_is_plt(section))
        return NULL;
    skip(image, &address, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
    skip(image, &address, "\x41\xbb", 6);         /* mov $index, %r11d, from the mold linker */
    skip(image, &address, "\xf2", 1);             /* bnd */
    if (!skip(image, &address, "\xff\x25", 6))    /* jmp *distance(%rip) */
        return NULL;
    int32_t distance;
    memcpy(&distance, image_bytes(image, address - 4, 4), 4);
    return image_import_in_slot(image, address + distance);
}

uint64_t image_stub_of_import(const struct image *image, const char *name)
{
    const size_t smallest_stub = 8;
    vec_for_each (section, &image->file.sections) {
        for (size_t at = 0; section_is_plt(section) && at < section->header.sh_size;
             at += smallest_stub) {
            const char *reached = image_import_at(image, section->header.sh_addr + at);
            if (reached && strcmp(reached, name) == 0)
                return section->header.sh_addr + at;
        }
    }
    return 0;
}
