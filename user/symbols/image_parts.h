/* The inside of an image, for the files of this folder that implement image.h. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf/debug_file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/function.h"

struct import {
    uint64_t slot; /* in the GOT */
    const char *name;
    bool only_for_stub;
};

struct code_range {
    uint64_t start;
    uint64_t size;
};

struct static_entry {
    uint64_t address;
    Dwarf_Die die; /* `addr` is NULL if there is none */
};

struct image {
    unsigned sharers; /* beside whoever opened it */
    int fd;
    const char *path;
    const char *build_id;
    struct elf_file file;
    struct go_image *go;
    function_vec functions;
    VEC(struct import) imports; /* in order of slot */
    VEC(struct code_range) rseqs;
    struct debug_search search;

    /* Read on first use. */
    VEC(struct variable) variables;
    VEC(struct static_entry) static_entries; /* those that were looked for */
    struct debug_file *separate, *supplement;
    struct debug_info *debug;
    Dwarf_CFI *cfi;
    bool tried_variables, tried_separate, tried_debug, tried_cfi;
};

/* The image's own file if it has one. A debug file keeps its program headers and its notes. */
const struct elf_file *image_headers(const struct image *image);

void image_read_functions(struct image *image);
/* Gives the nameless functions their names from a debug file. */
void image_name_functions(struct image *image, const struct elf_file *symbols);
void image_read_imports(struct image *image);
void image_read_rseqs(struct image *image);
