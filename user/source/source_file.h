/* Reads a source file, and tells whether it is the one that was built. */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/image.h"

/* Opens a path that debug information gives. Returns a descriptor, or -1. */
typedef int source_opener(void *context, const char *path);

/* NULL unless `fd` is a regular file of text, of a sane size. Free it. */
char *source_file_read(int fd);

/* Whether the file has changed since the image's was made. False for an image without a file. */
bool source_file_is_newer(int fd, const struct image *image);
/* The same for a copy, whose time says nothing: whether the unit's rows miss the tokens near `at`.
 */
bool source_misses_rows(const char *source, Dwarf_Die *unit, struct position at);

/* One line, without the white space around it, and cut if it is long. Interned, or NULL. */
const char *source_quote(const char *source, uint32_t line);
