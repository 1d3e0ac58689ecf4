/*
 * Whether a native instruction is an atomic access in the source. On x86 an atomic load or a
 * release store is a plain MOV, so only debug information and the source line can tell.
 */
#pragma once

#include <stdint.h>

#include "symbols/image.h"

enum source_evidence {
    SOURCE_UNKNOWN,
    SOURCE_ATOMIC,
    SOURCE_PLAIN, /* only ever said of a write */
};

/* Opens a source file as the target would, or returns -1. */
typedef int source_opener(void *context, const char *path);

struct source_query {
    uint64_t instruction; /* link-time address */
    uint64_t data;        /* link-time address if the access is to this image's data, else 0 */
    bool is_write;
    source_opener *open;
    void *context;
};

enum source_evidence source_evidence_at(struct image *image, const struct source_query *query);
