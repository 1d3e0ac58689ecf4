/* The raw parts of an ELF file, checked against its size: segments, sections, symbols. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"
#include "symbols/elf/segment.h"

#define MAX_BUILD_ID_BYTES ((size_t)64)

struct section {
    const char *name;
    Elf_Scn *handle;
    GElf_Shdr header;
    const uint8_t *bytes; /* header.sh_size of them */
};

struct elf_file {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    VEC(struct segment) segments; /* the loaded ones, in order of address */
    VEC(struct section) sections; /* those whose contents are in the file */
};

/* Borrows `fd`. The file needs closing even if this fails. */
struct error *elf_file_open(struct elf_file *file, int fd, const char *path);
/* The same for a separate debug file. Its segments only say where code was, and have no bytes. */
bool elf_file_open_debug(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* The segment that holds the whole range, or NULL. */
const struct segment *elf_file_segment(const struct elf_file *file, uint64_t address,
                                       uint64_t size);
/* Whether a segment covers the address in memory, where it may be longer than in the file. */
bool elf_file_occupies(const struct elf_file *file, uint64_t address);
bool elf_file_is_code(const struct elf_file *file, uint64_t address, uint64_t size);

const struct section *elf_file_section(const struct elf_file *file, const char *name);
const struct section *elf_file_section_at(const struct elf_file *file, uint64_t address);
/* The name of the section at an address in memory, where .bss is too, or NULL. */
const char *elf_file_place_in_section(const struct elf_file *file, uint64_t address,
                                      uint64_t *offset);
bool elf_file_has_dwarf(const struct elf_file *file);
bool section_is_plt(const struct section *section);

const char *elf_file_soname(const struct elf_file *file);
const char *elf_file_build_id(const struct elf_file *file);  /* interned hex, or NULL */
const char *build_id_in_hex(const uint8_t *id, size_t size); /* the same */

/* A place in the tables of one kind. A zeroed one is at the start. */
struct elf_cursor {
    size_t section;
    size_t entry;
};

struct symbol {
    const char *name;
    uint64_t address;
    uint64_t size;
    int type; /* STT_* */
    bool is_defined;
    bool is_local, is_hidden;
};

struct relocation {
    uint64_t address;
    uint32_t type;        /* R_X86_64_* */
    struct symbol symbol; /* zeroed if there is none */
    uint64_t addend;
};

/* Goes through the named symbols of .symtab and .dynsym. */
bool elf_file_next_symbol(const struct elf_file *file, struct elf_cursor *cursor,
                          struct symbol *symbol);

/* Goes through the relocations that the dynamic linker applies. */
bool elf_file_next_relocation(const struct elf_file *file, struct elf_cursor *cursor,
                              struct relocation *relocation);
