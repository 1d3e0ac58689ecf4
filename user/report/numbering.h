/* Numbers distinct keys 0, 1, 2… in the order in which they come. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Integers, or the addresses of interned strings. */
struct key {
    uint64_t words[3];
};

#define KEY(...) ((struct key){{__VA_ARGS__}})

struct numbering {
    void *tree;
    size_t count;
};

/* Sets the key's number, and returns whether the key is new. */
bool numbering_add(struct numbering *numbering, struct key key, size_t *number);
bool numbering_has(const struct numbering *numbering, struct key key);
void numbering_free(struct numbering *numbering);
