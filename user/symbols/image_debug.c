/* An image's DWARF and full symbols, from its own file or a separate one, read on first use. */
#include <string.h>

#include "base/intern.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"

void image_set_debug_search(struct image *image, const struct debug_search *search)
{
    image->search = *search;
}

static const struct debug_file *separate_file(struct image *image)
{
    if (image->tried_separate || elf_file_has_dwarf(&image->file))
        return image->separate;
    image->tried_separate = true;
    image->separate = debug_file_find(&image->search, image->build_id, &image->file, image->path);
    if (image->separate)
        image_name_functions(image, &image->separate->contents);
    return image->separate;
}

const struct elf_file *image_symbol_file(struct image *image)
{
    const struct debug_file *separate =
        elf_file_section(&image->file, ".symtab") ? NULL : separate_file(image);
    bool has_symbols = separate && elf_file_section(&separate->contents, ".symtab");
    return has_symbols ? &separate->contents : &image->file;
}

struct debug_info *image_debug_info(struct image *image)
{
    if (image->tried_debug)
        return image->debug;
    image->tried_debug = true;
    const struct debug_file *separate = separate_file(image);
    const struct elf_file *file = separate ? &separate->contents : &image->file;
    image->supplement = debug_file_find_supplement(&image->search, file,
                                                   separate ? separate->target_path : image->path);
    image->debug = debug_info_open(file, image->supplement ? &image->supplement->contents : NULL);
    return image->debug;
}

/* A recording may hold any text, and this goes into paths and addresses. */
static bool is_build_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return digits >= 2 && digits <= 2 * MAX_BUILD_ID_BYTES && text[digits] == '\0';
}

struct image *image_open_by_build_id(const char *build_id, const struct debug_search *search)
{
    if (!is_build_id(build_id))
        return NULL;
    struct image *image = xcalloc(1, sizeof(*image));
    *image = (struct image){.fd = -1, .build_id = intern(build_id), .search = *search};
    if (separate_file(image))
        return image;
    image_close(image);
    return NULL;
}

void image_lend_code(struct image *image, const struct segment *pieces, size_t count)
{
    image->file.segments.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&image->file.segments, pieces[i]);
}

const struct elf_file *image_headers(const struct image *image)
{
    return image->file.elf ? &image->file : &image->separate->contents;
}
