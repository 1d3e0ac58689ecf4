/*
 * Whether a native instruction is an atomic access in the source. On x86 an atomic load or a
 * release store is a plain MOV, so only debug information and the source line can tell.
 */
#pragma once

#include <stdint.h>

#include "model/evidence.h"
#include "source/source_file.h"

struct source_query {
    uint64_t instruction; /* link-time address */
    uint64_t data;        /* link-time address if the access is to this image's data, else 0 */
    uint64_t caller;      /* link-time address if the function returns to this image, else 0 */
    const char *variable; /* as a report names it; without it, a read is never plain */
    bool is_write;
    bool is_update; /* the one instruction reads as well */
    source_opener *open;
    void *context;
};

struct source_finding {
    enum atomicity atomicity;
    enum doubt doubt;     /* if that is unknown */
    bool may_be_invented; /* the source may not make it just now, or not as a plain one */
};

struct source_finding source_examine(struct image *image, const struct source_query *query);
