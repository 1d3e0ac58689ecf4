/* Two clients, for 50 ms, once each has warmed a cache of its own. */
#include <pthread.h>
#include <unistd.h>

#include "cache.h"

static void *run_client(void *shared)
{
    struct cache *own = cache_create(100000);
    for (int key = 0; key < 1000; key++)
        cache_get(own, key);
    cache_destroy(own);
    for (int key = 0; key < 50; key++) {
        cache_get(shared, key);
        usleep(1000);
    }
    return NULL;
}

int main(void)
{
    struct cache *cache = cache_create(100000);
    pthread_t clients[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&clients[i], NULL, run_client, cache);
    for (int i = 0; i < 2; i++)
        pthread_join(clients[i], NULL);
    return cache_destroy(cache) == 0;
}
