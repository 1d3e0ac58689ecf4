/* A set of numbers that processes share through memory. It starts zeroed. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shared_set {
    _Atomic uint64_t keys[8192];
};

bool shared_set_has(struct shared_set *set, uint64_t key);
/* Whether the key is new. One for which there is no room stays new. */
bool shared_set_add(struct shared_set *set, uint64_t key);

/* Zeroed memory that forks go on sharing, or NULL. */
void *shared_memory_create(size_t size);
