/* How a user picks out a race that has no names: by its id, or by `module+0xoffset`. */
#pragma once

#include "model/race.h"

#define ID_DIGITS 16

/* The first few digits of an id. */
struct id_prefix {
    uint64_t bits, mask;
};

/* False unless the text is 1 to ID_DIGITS hex digits. */
bool id_prefix_parse(const char *text, struct id_prefix *prefix);

/* Former ids count. */
bool has_id_with_prefix(const key_vec *keys, struct id_prefix prefix);

/* A zeroed one selects nothing. */
struct selector {
    struct id_prefix id;
    const char *module; /* interned; a path, or a file's name alone */
    uint64_t module_address;
};

/* Text of neither form, such as a function's name, selects nothing. */
struct selector selector_parse(const char *text);

bool selects_race(const struct selector *selector, const key_vec *keys);
bool selects_frame(const struct selector *selector, const struct frame *frame);
bool selects_global(const struct selector *selector, const struct global *global);
