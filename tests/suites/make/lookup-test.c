/* It has one thread. */
#include "cache.h"

int main(void)
{
    struct cache *cache = cache_create(100000);
    long value = cache_get(cache, 12);
    return cache_destroy(cache) != 1 || value != 144;
}
