#include "cache.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct cache {
    pthread_mutex_t mutex;
    bool is_fixed;
    int size;
    long hits;
    long values[];
};

struct cache *cache_create(int size)
{
    struct cache *cache = calloc(1, sizeof(*cache) + size * sizeof(long));
    if (!cache)
        abort();
    cache->is_fixed = getenv("FIXED");
    cache->size = size;
    for (long key = 0; key < size; key++)
        cache->values[key] = key * key;
    return cache;
}

long cache_get(struct cache *cache, int key)
{
    pthread_mutex_lock(&cache->mutex);
    long value = cache->values[key % cache->size];
    if (!cache->is_fixed)
        pthread_mutex_unlock(&cache->mutex);
    cache->hits++; /* race: write */
    if (cache->is_fixed)
        pthread_mutex_unlock(&cache->mutex);
    return value;
}

long cache_destroy(struct cache *cache)
{
    long hits = cache->hits;
    free(cache);
    return hits;
}
