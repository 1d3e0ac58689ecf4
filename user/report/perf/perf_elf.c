#include "report/perf/perf_elf.h"

#include <elf.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/perf/perf_dwarf.h"

#define NOTE_ALIGNMENT 4
#define SECTION_ALIGNMENT 8

enum section {
    NO_SECTION,
    TEXT,
    NOTE,
    SYMBOLS,
    ABBREVIATIONS,
    INFO,
    LINES,
    NAMES,
    SECTION_COUNT
};

struct file_start {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
};

/* All that follows the code. */
struct tables {
    uint64_t offset;
    byte_vec bytes;
    byte_vec names; /* of sections and of symbols */
    Elf64_Shdr sections[SECTION_COUNT];
};

static uint32_t add_name(struct tables *tables, const char *name)
{
    uint32_t offset = tables->names.count;
    AUTO_FREE char *escaped = escape_text(name);
    bytes_put_string(&tables->names, escaped);
    return offset;
}

/* Frees the contents. */
static void add_section(struct tables *tables, enum section number, const char *name, uint32_t type,
                        byte_vec *contents)
{
    Elf64_Shdr *section = &tables->sections[number];
    section->sh_name = add_name(tables, name); /* before the size is taken: NAMES holds its own */
    section->sh_type = type;
    section->sh_offset = tables->offset + tables->bytes.count;
    section->sh_size = contents->count;
    bytes_put(&tables->bytes, contents->items, contents->count);
    bytes_align(&tables->bytes, SECTION_ALIGNMENT);
    vec_free(contents);
}

static void add_build_id(struct tables *tables, const byte_vec *id)
{
    byte_vec note = {0};
    if (id->count) {
        bytes_put_as(&note, Elf64_Nhdr, sizeof(ELF_NOTE_GNU), id->count, NT_GNU_BUILD_ID);
        bytes_put_string(&note, ELF_NOTE_GNU);
        bytes_put(&note, id->items, id->count);
        bytes_align(&note, NOTE_ALIGNMENT);
    }
    tables->sections[NOTE].sh_addralign = NOTE_ALIGNMENT;
    add_section(tables, NOTE, ".note.gnu.build-id", SHT_NOTE, &note);
}

static void add_symbols(struct tables *tables, const struct binary *binary)
{
    byte_vec symbols = {0};
    bytes_put_as(&symbols, Elf64_Sym, 0);
    vec_for_each (symbol, &binary->symbols) {
        Elf64_Sym entry = {
            .st_name = add_name(tables, symbol->name),
            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
            .st_shndx = TEXT,
            .st_value = symbol->start,
            .st_size = symbol->end - symbol->start,
        };
        bytes_put(&symbols, &entry, sizeof(entry));
    }
    tables->sections[SYMBOLS] = (Elf64_Shdr){
        .sh_link = NAMES,
        .sh_info = 1, /* the first that is global */
        .sh_addralign = SECTION_ALIGNMENT,
        .sh_entsize = sizeof(Elf64_Sym),
    };
    add_section(tables, SYMBOLS, ".symtab", SHT_SYMTAB, &symbols);
}

static struct tables tables_of(const struct profile *profile, const struct perf_module *module)
{
    const struct binary *binary = module->binary;
    bool has_code = module->code.count > 0;
    struct tables tables = {
        .offset = has_code ? binary->end - module->shift : sizeof(struct file_start),
    };
    add_name(&tables, "");
    tables.sections[TEXT] = (Elf64_Shdr){
        .sh_name = add_name(&tables, ".text"),
        .sh_type = has_code ? SHT_PROGBITS : SHT_NOBITS,
        .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
        .sh_addr = binary->start,
        .sh_offset = binary->start - module->shift,
        .sh_size = binary->end - binary->start,
    };
    add_build_id(&tables, &module->build_id);
    add_symbols(&tables, binary);
    struct perf_dwarf dwarf = perf_dwarf_of(profile, binary);
    add_section(&tables, ABBREVIATIONS, ".debug_abbrev", SHT_PROGBITS, &dwarf.abbreviations);
    add_section(&tables, INFO, ".debug_info", SHT_PROGBITS, &dwarf.info);
    add_section(&tables, LINES, ".debug_line", SHT_PROGBITS, &dwarf.lines);
    add_section(&tables, NAMES, ".strtab", SHT_STRTAB, &tables.names);
    return tables;
}

static struct file_start start_of(const Elf64_Shdr *text, uint64_t sections_offset)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(struct file_start, segment),
        .e_shoff = sections_offset,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES,
    };
    Elf64_Phdr segment = {
        .p_type = PT_LOAD,
        .p_flags = PF_R | PF_X,
        .p_offset = text->sh_offset,
        .p_vaddr = text->sh_addr,
        .p_paddr = text->sh_addr,
        .p_filesz = text->sh_type == SHT_NOBITS ? 0 : text->sh_size,
        .p_memsz = text->sh_size,
    };
    return (struct file_start){header, segment};
}

static bool write_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, (const char *)bytes + done, size - done, offset + done);
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

static bool write_code(int fd, const struct perf_module *module)
{
    for (size_t i = 0; i < module->code.count; i++) {
        const byte_vec *code = &module->code.items[i];
        uint64_t offset = module->binary->symbols.items[i].start - module->shift;
        if (!write_at(fd, offset, code->items, code->count))
            return false;
    }
    return true;
}

bool perf_elf_write(int fd, const struct profile *profile, const struct perf_module *module)
{
    struct tables tables = tables_of(profile, module);
    AUTO_BYTES byte_vec end = tables.bytes;
    struct file_start start = start_of(&tables.sections[TEXT], tables.offset + end.count);
    bytes_put(&end, tables.sections, sizeof(tables.sections));
    return write_code(fd, module) && write_at(fd, 0, &start, sizeof(start)) &&
           write_at(fd, tables.offset, end.items, end.count);
}
