#include "proc/follow/code_mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/procfs.h"

void layout_init(struct layout *layout, const struct process *process)
{
    *layout = (struct layout){
        .process = process,
        .memory = openat(process_directory(process), "mem", O_RDONLY | O_CLOEXEC),
    };
}

void layout_free(struct layout *layout)
{
    cleanup_close(&layout->memory);
    vec_free(&layout->mappings);
    vec_free(&layout->files);
}

bool layout_is_abandoned(const struct layout *layout)
{
    char byte;
    return layout->memory < 0 || pread(layout->memory, &byte, 1, 0) == 0;
}

static ino_t file_at(const struct layout *layout, const struct mapping *mapping)
{
    AUTO_FREE char *name =
        xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    struct statx file;
    int flags = AT_STATX_DONT_SYNC; /* or a file server that is down would keep us waiting */
    return statx(process_directory(layout->process), name, flags, STATX_INO, &file) ? 0
                                                                                    : file.stx_ino;
}

bool layout_is_intact(const struct layout *layout)
{
    for (size_t i = 0; i < layout->mappings.count; i++) {
        if (file_at(layout, &layout->mappings.items[i]) != layout->files.items[i])
            return false;
    }
    return true;
}

static bool are_same(const mapping_vec *these, const mapping_vec *those)
{
    if (these->count != those->count)
        return false;
    for (size_t i = 0; i < these->count; i++) {
        if (!mapping_equals(&these->items[i], &those->items[i]))
            return false;
    }
    return true;
}

bool layout_update(struct layout *layout, uint64_t code_size, bool in_doubt)
{
    if (code_size == layout->code_size && !in_doubt)
        return false;
    mapping_vec mappings = {0};
    error_free(maps_read_code(layout->process, &mappings));
    bool changed = !are_same(&mappings, &layout->mappings); /* a JIT changes only the size */
    vec_free(&layout->mappings);
    layout->mappings = mappings;
    layout->code_size = code_size;
    layout->files.count = 0;
    vec_for_each (mapping, &mappings)
        vec_push(&layout->files, file_at(layout, mapping));
    return changed;
}
