/* Finds the files that hold what was stripped from a module, or what dwz moved out of its DWARF. */
#pragma once

#include "symbols/dwarf/debug_search.h"
#include "symbols/elf/elf_file.h"

struct debug_file {
    int fd;
    const char *target_path; /* interned; NULL unless it was found inside the target's root */
    struct elf_file contents;
};

/*
 * For a module at `path` in the target, or with `module` zeroed, for a build id alone. A file with
 * DWARF goes before one that has only symbols. NULL if there is neither.
 */
struct debug_file *debug_file_find(const struct debug_search *search, const char *build_id,
                                   const struct elf_file *module, const char *path);

/* The file that .gnu_debugaltlink names in `file`, whose `target_path` may be NULL. */
struct debug_file *debug_file_find_supplement(const struct debug_search *search,
                                              const struct elf_file *file, const char *target_path);

void debug_file_close(struct debug_file *file);
