/* From a data trap back to the access that caused it. */
#pragma once

#include "x86/decode.h"

struct trap {
    const uint8_t *function; /* the code around registers[RW_IP] */
    uint64_t function_start;
    size_t function_size;
    const __u64 *registers; /* as the access left them */
    bool stepped;           /* RW_IP is the instruction itself, not the one after it */
    uint64_t watched, watched_size;
};

struct trapped_access {
    struct instruction instruction;
    bool is_write;
    uint64_t address, size;
    bool is_vague; /* those are the watched bytes, as the registers no longer tell more */
};

/* False if no instruction can be shown to have touched the watched bytes. */
bool trap_explain(const struct trap *trap, struct trapped_access *access);
