/* From a binary's functions to their instructions. */
#pragma once

#include "symbols/image.h"
#include "x86/listing.h"

/* At link-time addresses. Empty if the file lacks those bytes. */
static inline struct listing code_at(const struct image *image, uint64_t start, size_t size)
{
    const uint8_t *bytes = image_bytes(image, start, size);
    return (struct listing){bytes, start, bytes ? size : 0};
}

/* Empty for no function. */
static inline struct listing code_of(const struct image *image, const struct function *function)
{
    return function ? code_at(image, function->start, function->size) : (struct listing){0};
}
