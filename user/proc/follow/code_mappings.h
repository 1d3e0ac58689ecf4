/*
 * Notices when the files that a process has mapped as code change. It seldom reads the list of
 * mappings, which a server with many threads has by the thousand.
 */
#pragma once

#include "proc/maps.h"

struct code_mappings {
    const struct process *process;
    int memory; /* /proc/PID/mem, which stays with the address space that it was opened on */
    mapping_vec mappings;
    VEC(ino_t) files;   /* for each mapping, as stat() numbers it; 0 if it would not say */
    uint64_t code_size; /* when they were read */
};

/* For the program that runs now. Its first update is a change. */
void code_mappings_init(struct code_mappings *code, const struct process *process);
void code_mappings_free(struct code_mappings *code);

/* Whether that program has gone, by exec or by exit. */
bool code_mappings_is_abandoned(const struct code_mappings *code);
/* Whether each file is still where it was. One can replace another and leave the size the same. */
bool code_mappings_is_intact(const struct code_mappings *code);
/* Reads the mappings if `code_size` is new or `in_doubt` is set. True if they have changed. */
bool code_mappings_update(struct code_mappings *code, uint64_t code_size, bool in_doubt);
