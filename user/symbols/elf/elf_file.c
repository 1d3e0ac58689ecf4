#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/util.h"
#include "symbols/elf/truncation.h"

#define MAX_SEGMENTS 256
#define MAX_SECTIONS 4096
#define MAX_FILE_GIB 16
#define MAX_TABLE_MIB 512
/* User space ends here, so that no sum of an address and a size in a segment can wrap. */
#define ADDRESS_LIMIT (UINT64_C(1) << 56)

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static bool read_segments(struct elf_file *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0 || count > MAX_SEGMENTS)
        return false;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(file->elf, i, &header))
            return false;
        if (header.p_type != PT_LOAD || header.p_filesz == 0)
            continue;
        if (header.p_vaddr < end || !fits(header.p_vaddr, header.p_filesz, ADDRESS_LIMIT) ||
            !fits(header.p_offset, header.p_filesz, file->size))
            return false;
        end = header.p_vaddr + header.p_filesz;
        vec_push(&file->segments, (struct segment){
                                      .address = header.p_vaddr,
                                      .bytes = file->bytes + header.p_offset,
                                      .size = header.p_filesz,
                                      .writable = header.p_flags & PF_W,
                                      .executable = header.p_flags & PF_X,
                                  });
    }
    return file->segments.count > 0;
}

/* Not elf_strptr(), which would inflate a compressed table to whatever size it claims. */
static const char *string_at(const struct elf_file *file, size_t table, uint64_t offset)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(file->elf, table), &header) || header.sh_type != SHT_STRTAB ||
        (header.sh_flags & SHF_COMPRESSED) || offset >= header.sh_size ||
        !fits(header.sh_offset, header.sh_size, file->size))
        return NULL;
    const char *strings = (const char *)file->bytes + header.sh_offset;
    return strings[header.sh_size - 1] == '\0' ? strings + offset : NULL;
}

/* A program runs without its sections, so a damaged one is left out and is no error. */
static void read_sections(struct elf_file *file)
{
    size_t count, names;
    if (elf_getshdrnum(file->elf, &count) != 0 || count > MAX_SECTIONS ||
        elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));) {
        struct section section = {.handle = handle};
        if (!gelf_getshdr(handle, &section.header) || section.header.sh_type == SHT_NOBITS ||
            !fits(section.header.sh_offset, section.header.sh_size, file->size))
            continue;
        section.name = string_at(file, names, section.header.sh_name);
        section.bytes = file->bytes + section.header.sh_offset;
        if (section.name)
            vec_push(&file->sections, section);
    }
}

/* These are read from end to end while attaching, and a sparse file makes any size cheap. */
static bool has_oversized_tables(const struct elf_file *file)
{
    uint64_t total = 0;
    vec_for_each (section, &file->sections) {
        uint32_t type = section->header.sh_type;
        if (type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_RELA || type == SHT_NOTE ||
            type == SHT_DYNAMIC || strcmp(section->name, ".eh_frame") == 0)
            total += section->header.sh_size;
    }
    return total > (uint64_t)MAX_TABLE_MIB << 20;
}

/*
 * Past 65,279 sections the count is in the first one's header, and libelf allocates for them all.
 */
static bool claims_countless_sections(int fd)
{
    Elf64_Ehdr header;
    Elf64_Shdr first;
    return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shnum == 0 &&
           header.e_shoff != 0 &&
           pread(fd, &first, sizeof(first), header.e_shoff) == sizeof(first) &&
           first.sh_size > UINT16_MAX;
}

static struct error *map_file(struct elf_file *file, int fd, const char *path, GElf_Ehdr *header)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno("cannot read %s", path);
    if (status.st_size > (off_t)MAX_FILE_GIB << 30)
        return error_new("%s is larger than %d GiB; strip it", path, MAX_FILE_GIB);
    if (S_ISREG(status.st_mode) && claims_countless_sections(fd))
        return error_new("%s has damaged section headers; reinstall it", path);
    elf_version(EV_CURRENT);
    if (S_ISREG(status.st_mode))
        file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (file->elf && (file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size)))
        truncation_cover(file->bytes, file->size);

    if (!file->bytes || !gelf_getehdr(file->elf, header))
        return error_new("%s is not an ELF file; only compiled programs can be sampled", path);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_X86_64)
        return error_new("%s is not an x86-64 program or library; build it for x86-64", path);
    read_sections(file);
    if (has_oversized_tables(file))
        return error_new("%s has over %d MiB of symbols and other tables; strip or reinstall it",
                         path, MAX_TABLE_MIB);
    return NULL;
}

struct error *elf_file_open(struct elf_file *file, int fd, const char *path)
{
    GElf_Ehdr header = {0};
    TRY(map_file(file, fd, path, &header));
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return error_new("%s is not an x86-64 program or library; build it for x86-64", path);
    if (!read_segments(file))
        return error_new("%s is cut off or has damaged program headers; reinstall it", path);
    return NULL;
}

bool elf_file_open_debug(struct elf_file *file, int fd)
{
    GElf_Ehdr header;
    struct error *error = map_file(file, fd, "", &header);
    if (error) {
        error_free(error);
        return false;
    }
    GElf_Shdr code;
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));)
        if (file->segments.count < MAX_SEGMENTS && gelf_getshdr(handle, &code) &&
            (code.sh_flags & SHF_EXECINSTR) && fits(code.sh_addr, code.sh_size, ADDRESS_LIMIT))
            vec_push(&file->segments, (struct segment){.address = code.sh_addr,
                                                       .size = code.sh_size,
                                                       .executable = true});
    return true;
}

void elf_file_close(struct elf_file *file)
{
    vec_free(&file->segments);
    vec_free(&file->sections);
    truncation_uncover(file->bytes);
    elf_end(file->elf);
}

const struct segment *elf_file_segment(const struct elf_file *file, uint64_t address, uint64_t size)
{
    vec_for_each (segment, &file->segments)
        if (address >= segment->address && fits(address - segment->address, size, segment->size))
            return segment;
    return NULL;
}

bool elf_file_occupies(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr header;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_memsz)
            return true;
    return false;
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address, uint64_t size)
{
    const struct segment *segment = elf_file_segment(file, address, size);
    return segment && segment->executable;
}

const struct section *elf_file_section(const struct elf_file *file, const char *name)
{
    vec_for_each (section, &file->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct section *elf_file_section_at(const struct elf_file *file, uint64_t address)
{
    vec_for_each (section, &file->sections)
        if ((section->header.sh_flags & SHF_ALLOC) &&
            address - section->header.sh_addr < section->header.sh_size)
            return section;
    return NULL;
}

const char *elf_file_place_in_section(const struct elf_file *file, uint64_t address,
                                      uint64_t *offset)
{
    size_t names;
    if (!file->sections.count || elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    GElf_Shdr header;
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));) {
        /* .tbss claims the addresses of what follows it. */
        if (gelf_getshdr(handle, &header) &&
            (header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            address - header.sh_addr < header.sh_size) {
            *offset = address - header.sh_addr;
            return string_at(file, names, header.sh_name);
        }
    }
    return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

bool section_is_plt(const struct section *section)
{
    return starts_with(section->name, ".plt") || starts_with(section->name, ".iplt");
}

const char *elf_file_soname(const struct elf_file *file)
{
    const struct section *dynamic = elf_file_section(file, ".dynamic");
    Elf_Data *data = dynamic ? elf_getdata(dynamic->handle, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_SONAME)
            return string_at(file, dynamic->header.sh_link, entry.d_un.d_val);
    return NULL;
}

const char *build_id_in_hex(const uint8_t *id, size_t size)
{
    if (size == 0 || size > MAX_BUILD_ID_BYTES)
        return NULL;
    char hex[2 * MAX_BUILD_ID_BYTES + 1];
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", id[i]);
    return intern(hex);
}

const char *elf_file_build_id(const struct elf_file *file)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    return size > 0 ? build_id_in_hex(id, size) : NULL;
}

/* Copies the next entry, as it may be misaligned, and returns the table that it came from. */
static const struct section *next_entry(const struct elf_file *file, struct elf_cursor *cursor,
                                        bool (*is_table)(const GElf_Shdr *), void *entry,
                                        size_t size)
{
    for (; cursor->section < file->sections.count; cursor->section++, cursor->entry = 0) {
        const struct section *table = &file->sections.items[cursor->section];
        if (is_table(&table->header) && cursor->entry < table->header.sh_size / size) {
            memcpy(entry, table->bytes + cursor->entry++ * size, size);
            return table;
        }
    }
    return NULL;
}

static bool holds_symbols(const GElf_Shdr *header)
{
    return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM;
}

static bool holds_relocations(const GElf_Shdr *header)
{
    return header->sh_type == SHT_RELA && (header->sh_flags & SHF_ALLOC);
}

static struct symbol make_symbol(const struct elf_file *file, size_t strings, const GElf_Sym *raw)
{
    return (struct symbol){
        .name = string_at(file, strings, raw->st_name),
        .address = raw->st_value,
        .size = raw->st_size,
        .type = GELF_ST_TYPE(raw->st_info),
        .is_defined = raw->st_shndx != SHN_UNDEF && raw->st_shndx != SHN_ABS,
        .is_local = GELF_ST_BIND(raw->st_info) == STB_LOCAL,
        .is_hidden = GELF_ST_VISIBILITY(raw->st_other) == STV_HIDDEN,
    };
}

bool elf_file_next_symbol(const struct elf_file *file, struct elf_cursor *cursor,
                          struct symbol *symbol)
{
    const struct section *table;
    Elf64_Sym raw;
    while ((table = next_entry(file, cursor, holds_symbols, &raw, sizeof(raw)))) {
        *symbol = make_symbol(file, table->header.sh_link, &raw);
        if (symbol->name && symbol->name[0])
            return true;
    }
    return false;
}

static struct symbol symbol_in(const struct elf_file *file, size_t table, size_t index)
{
    Elf_Scn *handle = index ? elf_getscn(file->elf, table) : NULL;
    GElf_Shdr header;
    GElf_Sym raw;
    if (!handle || !gelf_getshdr(handle, &header) ||
        !gelf_getsym(elf_getdata(handle, NULL), index, &raw))
        return (struct symbol){0};
    return make_symbol(file, header.sh_link, &raw);
}

bool elf_file_next_relocation(const struct elf_file *file, struct elf_cursor *cursor,
                              struct relocation *relocation)
{
    Elf64_Rela raw;
    const struct section *table = next_entry(file, cursor, holds_relocations, &raw, sizeof(raw));
    if (!table)
        return false;
    *relocation = (struct relocation){
        .address = raw.r_offset,
        .type = ELF64_R_TYPE(raw.r_info),
        .symbol = symbol_in(file, table->header.sh_link, ELF64_R_SYM(raw.r_info)),
        .addend = raw.r_addend,
    };
    return true;
}
