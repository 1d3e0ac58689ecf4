#include "tree/shared_set.h"

#include <sys/mman.h>

#include "base/util.h"

#define MOST_TRIES 64

static bool find(struct shared_set *set, uint64_t key, bool adds)
{
    uint64_t hash = random_next(&key) ?: 1;
    for (size_t try = 0; try < MOST_TRIES; try++) {
        _Atomic uint64_t *place = &set->keys[(hash + try) % ARRAY_SIZE(set->keys)];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(place, &found, adds ? hash : 0))
            return false;
        if (found == hash)
            return true;
    }
    return false;
}

bool shared_set_has(struct shared_set *set, uint64_t key)
{
    return find(set, key, false);
}

bool shared_set_add(struct shared_set *set, uint64_t key)
{
    return !find(set, key, true);
}

void *shared_memory_create(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
