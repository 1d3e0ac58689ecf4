#include "symbols/identity.h"

#include <zlib.h>

#include "base/intern.h"
#include "base/util.h"
#include "symbols/elf/elf_file.h"

/* The go command's ids are hashes joined by slashes. Other builders write one word in them all. */
static const struct section *go_build_id(const struct elf_file *file)
{
    const struct section *note = elf_file_section(file, ".note.go.buildid");
    return note && memchr(note->bytes, '/', note->header.sh_size) ? note : NULL;
}

static const char *identity_of(const struct elf_file *file)
{
    const char *gnu = elf_file_build_id(file);
    if (gnu)
        return gnu;

    const struct section *note = go_build_id(file);
    uint32_t sum = note ? crc32_z(0, note->bytes, note->header.sh_size) : 0;
    size_t code_size = 0;
    vec_for_each (segment, &file->segments) {
        /* Segments that overlap must not make a small file take long. */
        if (!segment->executable || code_size + segment->size > file->size)
            continue;
        code_size += segment->size;
        if (!note)
            sum = crc32_z(sum, segment->bytes, segment->size);
    }
    AUTO_FREE char *hex = xasprintf("%08x%08x", sum, (uint32_t)code_size);
    return intern(hex);
}

const char *image_identity(const struct image *image)
{
    return identity_of(image_file(image));
}

const char *identity_of_file(int fd)
{
    struct elf_file file = {0};
    struct error *error = elf_file_open(&file, fd, "the file");
    const char *identity = error ? NULL : identity_of(&file);
    error_free(error);
    elf_file_close(&file);
    return identity;
}
