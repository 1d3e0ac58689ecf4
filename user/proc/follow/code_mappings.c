#include "proc/follow/code_mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/procfs.h"

void code_mappings_init(struct code_mappings *code, const struct process *process)
{
    *code = (struct code_mappings){
        .process = process,
        .memory = openat(process_directory(process), "mem", O_RDONLY | O_CLOEXEC),
    };
}

void code_mappings_free(struct code_mappings *code)
{
    cleanup_close(&code->memory);
    vec_free(&code->mappings);
    vec_free(&code->files);
}

bool code_mappings_is_abandoned(const struct code_mappings *code)
{
    char byte;
    return code->memory < 0 || pread(code->memory, &byte, 1, 0) == 0;
}

static ino_t file_at(const struct code_mappings *code, const struct mapping *mapping)
{
    AUTO_FREE char *name =
        xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    struct statx file;
    int flags = AT_STATX_DONT_SYNC; /* or a file server that is down would keep us waiting */
    return statx(process_directory(code->process), name, flags, STATX_INO, &file) ? 0
                                                                                  : file.stx_ino;
}

bool code_mappings_is_intact(const struct code_mappings *code)
{
    for (size_t i = 0; i < code->mappings.count; i++) {
        if (file_at(code, &code->mappings.items[i]) != code->files.items[i])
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

bool code_mappings_update(struct code_mappings *code, uint64_t code_size, bool in_doubt)
{
    if (code_size == code->code_size && !in_doubt)
        return false;
    mapping_vec mappings = {0};
    error_free(maps_read_code(code->process, &mappings));
    bool changed = !are_same(&mappings, &code->mappings); /* a JIT changes only the size */
    vec_free(&code->mappings);
    code->mappings = mappings;
    code->code_size = code_size;
    code->files.count = 0;
    vec_for_each (mapping, &mappings)
        vec_push(&code->files, file_at(code, mapping));
    return changed;
}
