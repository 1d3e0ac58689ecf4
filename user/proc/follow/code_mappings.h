/*
 * Notices when the files that a process has mapped as code change. It seldom reads the list of
 * mappings, which a server with many threads has by the thousand.
 */
#pragma once

#include "proc/maps.h"

struct layout {
    const struct process *process;
    int memory; /* /proc/PID/mem, which stays with the address space that it was opened on */
    mapping_vec mappings;
    VEC(ino_t) files;   /* for each mapping, as stat() numbers it; 0 if it would not say */
    uint64_t code_size; /* when they were read */
};

/* For the program that runs now. Its first update is a change. */
void layout_init(struct layout *layout, const struct process *process);
void layout_free(struct layout *layout);

/* Whether that program has gone, by exec or by exit. */
bool layout_is_abandoned(const struct layout *layout);
/* Whether each file is still where it was. One can replace another and leave the size the same. */
bool layout_is_intact(const struct layout *layout);
/* Reads the mappings if `code_size` is new or `in_doubt` is set. True if they have changed. */
bool layout_update(struct layout *layout, uint64_t code_size, bool in_doubt);
