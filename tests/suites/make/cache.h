/* A cache that counts its hits after it has let go of its lock, unless FIXED is set. */
#pragma once

struct cache;

struct cache *cache_create(int size);
long cache_get(struct cache *cache, int key);
/* Returns its hits. */
long cache_destroy(struct cache *cache);
