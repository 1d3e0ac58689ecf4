/* What the files of the perf export share. perf.c gives the design. */
#pragma once

#include "base/error.h"
#include "report/bytes.h"
#include "report/profile.h"

/* In the symbol folder. It marks the folder as ours, and holds the binaries that were renamed. */
#define PERF_OWN_FOLDER ".racewatch"

/* What the export adds to the binary of the same number in the profile. */
struct perf_module {
    const struct binary *binary;
    char *path; /* in perf.data and under the symbol folder; NULL if it is left out */
    byte_vec build_id;
    uint64_t shift; /* the binary's, or else the installed file's */
    /* For each of the binary's symbols, or none at all if the file is not on this machine. */
    VEC(byte_vec) code;
};

typedef VEC(struct perf_module) perf_module_vec;

/* Gives each module with code a path that is absolute, plain, and in no other's way. */
void perf_choose_paths(perf_module_vec *modules);

/* Sets `code` and `shift`, if the very file that was recorded is still at its path. */
void perf_read_installed(struct perf_module *module);

void perf_data_write(FILE *out, const struct profile *profile, const perf_module_vec *modules,
                     bool has_folder);

struct perf_dwarf {
    byte_vec abbreviations, info, lines;
};

/* Describes the binary's places, and nothing between them. */
struct perf_dwarf perf_dwarf_of(const struct profile *profile, const struct binary *binary);

/* Sets errno on failure. */
bool perf_elf_write(int fd, const struct profile *profile, const struct perf_module *module);

/* Whole or not at all. It replaces nothing but an earlier folder of ours. */
struct error *perf_folder_write(const char *path, const struct profile *profile,
                                const perf_module_vec *modules);
