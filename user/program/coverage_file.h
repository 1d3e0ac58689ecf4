/*
 * The folder of --coverage, with a file of marks for each build. Anyone may have written a file,
 * so a mark is only ever a key to look up, never an address to use.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

#define MOST_MARKS 65000 /* a file stays under 1 MiB */
#define MOST_COVERAGE_FILES 1024

/* The numbers are part of the format. A kind that is not known is kept and ignored. */
enum mark_kind {
    MARK_SWEEP = 1,         /* plus a code class: the last function that was swept, and when */
    MARK_RAN = 16,          /* a function that was seen to run, and when it was last surveyed */
    MARK_HOLDS = 17,        /* a store, and how often it was held */
    MARK_STORE_RAN = 18,    /* a store, and when it was last seen to run */
    MARK_STORE_SHARED = 19, /* a store, and when its address was last seen to be shared */
    MARK_ODDS = 20,         /* a store or a load, and what its holds showed: see coverage.c */
};

struct mark {
    uint64_t address; /* as linked */
    uint32_t kind;
    uint32_t value; /* a count, or seconds since 1970 */
};

typedef VEC(struct mark) mark_vec;

/* By kind, and then by address. */
int mark_compare(const void *a, const void *b);

/* Start with `path` set, and the rest zero. */
struct coverage_folder {
    const char *path;
    struct error *error; /* the first failure to save, which must not fail the run */
};

/* Makes the folder if it is missing. A full or read-only disk is left for the saving to report. */
struct error *coverage_folder_prepare(const struct coverage_folder *folder);

/* Sorted. Empty if the file is missing, damaged, of another version or of another build. */
mark_vec coverage_file_read(const struct coverage_folder *folder, const char *build_id);

/*
 * Replaces the file in one step, with the first MOST_MARKS marks. Beyond MOST_COVERAGE_FILES, the
 * files that were written longest ago are removed.
 */
void coverage_file_write(struct coverage_folder *folder, const char *build_id,
                         const mark_vec *marks);
