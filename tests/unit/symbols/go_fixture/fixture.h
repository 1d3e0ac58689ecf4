/* Builds the Go program in this folder, and loads ELF files the way go_image wants them. */
#pragma once

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbols/go/go_image.h"
#include "unit/unit.h"

struct link_mode {
    const char *flags;
    bool cgo;
};

/* Each segment is an allocation of its own, so that ASan sees a read beyond it. */
struct binary {
    struct segment segments[16];
    struct go_source source;
    uint64_t entry;
};

/* NULL if there is none, which fails the test in CI. */
static inline const char *current_go(void)
{
    const char *path = getenv("GO_CURRENT");
    if (!path)
        path = "build/go-current/bin/go";
    if (access(path, X_OK) == 0)
        return path;
    print_error("NOT TESTED WITH A CURRENT GO: run make deps, or set GO_CURRENT\n");
    assert_string_not_equal(getenv("CI") ?: "", "true");
    return NULL;
}

/* Returns the program's path; the caller removes the file. */
static inline char *fixture_build(const char *go, const struct link_mode *mode)
{
    const char *folder = "tests/unit/symbols/go_fixture";
    char *path = xstrdup("/tmp/racewatch-go-fixture-XXXXXX");
    AUTO_CLOSE int fd = mkstemp(path);
    assert_true(fd >= 0);
    AUTO_FREE char *cgo_file = mode->cgo ? xasprintf("%s/cgo.go", folder) : xstrdup("");
    AUTO_FREE char *command =
        xasprintf("CGO_ENABLED=%d CC=gcc '%s' build %s -o %s %s/main.go %s/generic.go %s",
                  mode->cgo, go, mode->flags, path, folder, folder, cgo_file);
    if (system(command) != 0)
        fail_msg("failed: %s", command);
    return path;
}

static inline void *read_part(int fd, uint64_t offset, size_t size)
{
    void *bytes = xcalloc(size, 1);
    assert_int_equal(pread(fd, bytes, size, offset), size);
    return bytes;
}

static inline void load_segments(struct binary *binary, Elf *elf, int fd)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        assert_true(binary->source.segment_count < ARRAY_SIZE(binary->segments));
        binary->segments[binary->source.segment_count++] = (struct segment){
            .address = header.p_vaddr,
            .bytes = read_part(fd, header.p_offset, header.p_filesz),
            .size = header.p_filesz,
            .writable = header.p_flags & PF_W,
            .executable = header.p_flags & PF_X,
        };
    }
}

static inline void load_sections(struct go_source *source, Elf *elf, int fd, size_t names)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        assert_non_null(gelf_getshdr(section, &header));
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (ends_with(name, ".gopclntab"))
            source->pclntab = header.sh_addr;
        if (strcmp(name, ".rela") == 0 || strcmp(name, ".rela.dyn") == 0) {
            source->relocations = read_part(fd, header.sh_offset, header.sh_size);
            source->relocation_count = header.sh_size / sizeof(Elf64_Rela);
        }
    }
}

static inline void binary_load(struct binary *binary, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    if (fd < 0)
        fail_msg("cannot open %s", path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(elf, &header));
    *binary = (struct binary){.source.segments = binary->segments, .entry = header.e_entry};
    load_segments(binary, elf, fd);
    load_sections(&binary->source, elf, fd, header.e_shstrndx);
    elf_end(elf);
}

static inline void binary_free(struct binary *binary)
{
    for (size_t i = 0; i < binary->source.segment_count; i++)
        free((void *)binary->segments[i].bytes);
    free((void *)binary->source.relocations);
}

/* NULL unless all `size` bytes are in the file. */
static inline uint8_t *binary_bytes(const struct binary *binary, uint64_t address, size_t size)
{
    for (size_t i = 0; i < binary->source.segment_count; i++) {
        const struct segment *segment = &binary->segments[i];
        uint64_t offset = address - segment->address;
        if (offset < segment->size && size <= segment->size - offset)
            return (uint8_t *)segment->bytes + offset;
    }
    return NULL;
}
