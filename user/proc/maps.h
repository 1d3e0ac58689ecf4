/* Where a process has files mapped as code, and where it has memory of its own. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proc/process.h"

struct mapping {
    uint64_t start, end, file_offset;
    dev_t device;
    ino_t inode;
    const char *path; /* interned; as the process sees it, without " (deleted)" */
    bool patchable;   /* private and read-only, as compiled code is and a JIT's is not */
};

typedef VEC(struct mapping) mapping_vec;

/* Replaces the contents of `mappings` with the executable file mappings, in order of address. */
struct error *maps_read_code(const struct process *process, mapping_vec *mappings);

/* The private mappings of no file, in order of address, with no paths. None if it has gone. */
mapping_vec maps_read_anonymous(const struct process *process);

bool maps_have_file(const mapping_vec *mappings, const struct mapping *file);

/* Opens the very file that is mapped, even if it has been deleted or replaced. */
struct error *maps_open_file(const struct process *process, const struct mapping *mapping, int *fd);

static inline bool mapping_shares_file(const struct mapping *a, const struct mapping *b)
{
    return a->device == b->device && a->inode == b->inode;
}

static inline bool mapping_equals(const struct mapping *a, const struct mapping *b)
{
    return a->start == b->start && a->end == b->end && a->file_offset == b->file_offset &&
           mapping_shares_file(a, b) && a->patchable == b->patchable;
}
