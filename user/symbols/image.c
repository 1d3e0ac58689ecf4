#include "symbols/image.h"

#include "base/intern.h"
#include "base/util.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/go/go_image.h"
#include "symbols/image_parts.h"

#define PAGE_BYTES 4096

/* Searching for pclntab reads much of a file, so it is spared those that show no sign of Go. */
static bool may_hold_go(const struct elf_file *file)
{
    return file->sections.count == 0 || elf_file_section(file, ".go.buildinfo") ||
           elf_file_section(file, ".note.go.buildid");
}

static struct go_image *open_go(const struct elf_file *file)
{
    struct go_source source = {
        .segments = file->segments.items,
        .segment_count = file->segments.count,
    };
    vec_for_each (section, &file->sections) {
        if (ends_with(section->name, ".gopclntab"))
            source.pclntab = section->header.sh_addr;
        bool relocates = !strcmp(section->name, ".rela.dyn") || !strcmp(section->name, ".rela");
        if (relocates && section->header.sh_offset % _Alignof(Elf64_Rela) == 0) {
            source.relocations = section->bytes;
            source.relocation_count = section->header.sh_size / sizeof(Elf64_Rela);
        }
    }
    return source.pclntab || may_hold_go(file) ? go_image_open(&source) : NULL;
}

struct error *image_open(int fd, const char *path, struct image **opened)
{
    struct image *image = xcalloc(1, sizeof(*image));
    image->fd = fd;
    image->path = intern(path);
    struct error *error = elf_file_open(&image->file, fd, path);
    if (error) {
        image_close(image);
        return error;
    }
    image->build_id = elf_file_build_id(&image->file);
    image->go = open_go(&image->file);
    image_read_functions(image);
    image_read_imports(image);
    image_read_rseqs(image);
    *opened = image;
    return NULL;
}

struct image *image_share(struct image *image)
{
    image->sharers++;
    return image;
}

void image_close(struct image *image)
{
    if (!image || image->sharers--)
        return;
    if (image->cfi)
        dwarf_cfi_end(image->cfi);
    if (image->go)
        go_image_close(image->go);
    debug_info_close(image->debug);
    debug_file_close(image->supplement);
    debug_file_close(image->separate);
    vec_free(&image->functions);
    vec_free(&image->imports);
    vec_free(&image->rseqs);
    vec_free(&image->variables);
    vec_free(&image->static_entries);
    elf_file_close(&image->file);
    cleanup_close(&image->fd);
    free(image);
}

const struct elf_file *image_file(const struct image *image)
{
    return &image->file;
}

int image_fd(const struct image *image)
{
    return image->fd;
}

const char *image_path(const struct image *image)
{
    return image->path;
}

const char *image_build_id(const struct image *image)
{
    return image->build_id;
}

const char *image_soname(const struct image *image)
{
    return elf_file_soname(&image->file);
}

struct go_image *image_go(const struct image *image)
{
    return image->go;
}

bool image_occupies(const struct image *image, uint64_t address)
{
    return elf_file_occupies(image_headers(image), address);
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t size)
{
    const struct segment *segment = elf_file_segment(&image->file, address, size);
    return segment ? segment->bytes + (address - segment->address) : NULL;
}

uint64_t image_entry_point(const struct image *image)
{
    GElf_Ehdr header;
    return gelf_getehdr(image->file.elf, &header) ? header.e_entry : 0;
}

const struct segment *image_segment(const struct image *image, size_t index)
{
    return index < image->file.segments.count ? &image->file.segments.items[index] : NULL;
}

const char *image_constants(const struct image *image, size_t *size)
{
    const struct section *section = elf_file_section(&image->file, ".rodata");
    *size = section ? section->header.sh_size : 0;
    return section ? (const char *)section->bytes : NULL;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset)
{
    const uint8_t *byte = image_bytes(image, address, 1);
    if (byte)
        *file_offset = byte - image->file.bytes;
    return byte != NULL;
}

bool image_load_bias(const struct image *image, uint64_t start, uint64_t file_offset,
                     uint64_t *bias)
{
    vec_for_each (segment, &image->file.segments) {
        /* A mapping starts on a page boundary, which may lie before the segment. */
        uint64_t offset = segment->bytes - image->file.bytes;
        if (segment->executable && file_offset >= offset - offset % PAGE_BYTES &&
            file_offset < offset + segment->size) {
            *bias = start - (segment->address - offset + file_offset);
            return true;
        }
    }
    return false;
}

static int compare_variables(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : strcmp(a->name, b->name);
}

static void read_variables(struct image *image)
{
    const struct elf_file *file = image_symbol_file(image);
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(file, &at, &symbol);)
        if (symbol.type == STT_OBJECT && symbol.is_defined && symbol.size > 0)
            vec_push(&image->variables,
                     (struct variable){symbol.name, symbol.address, symbol.size, symbol.is_local});
    vec_sort(&image->variables, compare_variables);

    /* An exported variable is in both tables. */
    size_t kept = 0;
    vec_for_each (variable, &image->variables)
        if (kept == 0 || compare_variables(variable, &image->variables.items[kept - 1]) != 0)
            image->variables.items[kept++] = *variable;
    image->variables.count = kept;
}

const struct variable *image_variables(struct image *image, size_t *count)
{
    if (!image->tried_variables)
        read_variables(image);
    image->tried_variables = true;
    *count = image->variables.count;
    return image->variables.items;
}

static int locate_in_variable(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct variable *variable = item;
    return address < variable->address ? -1 : address - variable->address >= variable->size;
}

const struct variable *image_variable_at(struct image *image, uint64_t address)
{
    /* Asking for the variables may start a search for the debug file. */
    if (!image_occupies(image, address))
        return NULL;
    size_t count;
    const struct variable *variables = image_variables(image, &count);
    return count ? bsearch(&address, variables, count, sizeof(*variables), locate_in_variable)
                 : NULL;
}
